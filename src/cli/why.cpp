#include <algorithm>
#include <map>
#include <memory>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/shared_options.hpp"
#include "model/companion.hpp"
#include "report/denials.hpp"

namespace sandcast::cli {
namespace {

using companion::JournalEntry;

constexpr std::size_t denials_listed = 10;
constexpr std::size_t calls_looked_at = 100;

// Judged by today's config, so what has been allowed since is left out.
std::vector<JournalEntry> denials_in_history(const analysis::ProjectAnalysis& analysed) {
  std::vector<JournalEntry> entries;
  std::map<const targets::Target*, std::shared_ptr<const analysis::RunPolicy>> policies;
  std::size_t looked_at = 0;
  for (auto at = analysed.ran().rbegin(); at != analysed.ran().rend() && looked_at < calls_looked_at; ++at) {
    const Call& call = analysed.history().calls[*at];
    if (call.denials.empty()) continue;
    ++looked_at;
    auto& policy = policies[&analysed.target_of(*at)];
    if (!policy)
      policy =
          std::make_shared<const analysis::RunPolicy>(analysis::policy_under(analysed.target_of(*at), analysed.site()));
    for (auto& entry : report::entries_for(analysis::denials_of(call, analysed.inference_of(*at), policy, false))) {
      entry.time = call.time;
      entry.command = call.command;
      entries.push_back(std::move(entry));
    }
  }
  return entries;
}

int why(const SharedOptions& given) {
  const analysis::ProjectAnalysis analysed(given.resolve());
  const Site& site = analysed.site();
  std::vector<JournalEntry> all = denials_in_history(analysed);
  for (const auto* target : targets::all_targets()) {
    const auto refusals = companion::refusals_in(CompanionPlaces(site).folder_of(site, real_disk(), target->name()));
    all.insert(all.end(), refusals.rbegin(), refusals.rend());
  }
  std::stable_sort(all.begin(), all.end(),
                   [](const JournalEntry& a, const JournalEntry& b) { return a.time > b.time; });
  std::vector<JournalEntry> latest;
  for (auto& entry : all) {
    const auto is_same = [&](const JournalEntry& other) {
      return other.kind == entry.kind && other.target == entry.target;
    };
    if (latest.size() < denials_listed && std::none_of(latest.begin(), latest.end(), is_same))
      latest.push_back(std::move(entry));
  }
  print(given.json ? report::why_json(latest) : report::why_text(latest, site, output_style()));
  return exit_done;
}

}  // namespace

Command why_command() {
  const auto given = std::make_shared<SharedOptions>();
  return {.name = "why",
          .summary = "List the latest denials, each with its rule and the line that allows it",
          .description =
              "Reads the agents' logs and the companion's journal, and lists the ten things that were last denied in "
              "this project.",
          .options = given->after({}, {"--project", "--home", "--history", "--json"}),
          .examples = {"sandcast why", "sandcast why --json"},
          .run = [given] { return why(*given); }};
}

}  // namespace sandcast::cli
