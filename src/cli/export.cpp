#include "report/export.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <memory>

#include "analysis/project_analysis.hpp"
#include "apply/record.hpp"
#include "apply/saving.hpp"
#include "base/error.hpp"
#include "base/path.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/shared_options.hpp"

namespace sandcast::cli {
namespace {

struct ExportOptions {
  SharedOptions shared;
  std::string scope;
  std::string output;
  bool force = false;
  std::map<const targets::Consent*, bool> consents;  // those that an export does not assume
  std::string image;
  bool gvisor = false;
};

targets::Rendering portable_policy(const analysis::ProjectAnalysis& analysed) {
  const auto& stored = analysed.project_policy();
  policy::PolicyFile file = stored ? stored->file : policy::PolicyFile{};
  if (stored && !stored->trusted) {
    file.policy = file.policy.only(Effect::guard);
    file.accepted = {};
  }
  const std::string content =
      policy::format_policy_file(apply::record(analysed.proposal(), std::move(file), analysed.site()).file);
  return {.files = {{path::join(analysed.site().project(), policy::policy_file_name), content, "the portable policy"}}};
}

targets::Rendering config_of(const targets::Target& target, const analysis::ProjectAnalysis& analysed) {
  const Policy& policy = analysed.proposal().policy;
  const targets::Options& options = analysed.options().rendering;
  targets::Rendering rendering = target.render(policy, analysed.site(), analysed.disk(), options);
  rendering.gaps = target.read_back(policy, analysed.site(), analysed.disk(), options).gaps;
  return rendering;
}

int run_export(const ExportOptions& given) {
  analysis::Options options = given.shared.resolve();
  options.rendering.scope = scope_named(given.scope);
  options.rendering.exported = true;
  options.rendering.image = given.image;
  options.rendering.gvisor = given.gvisor;
  for (const auto& [consent, is_given] : given.consents) {
    if (!is_given) options.rendering.withheld.push_back(consent);
  }
  const analysis::ProjectAnalysis analysed(options);
  const auto used = analysed.targets();
  const targets::Target& target = *used.front();

  report::ExportSummary summary{
      .title = target.title(),
      .rendering = target.traits().is_ours ? portable_policy(analysed) : config_of(target, analysed),
      .has_history = !analysed.ran().empty(),
      .ignores_policy_file = analysed.project_policy() && !analysed.project_policy()->trusted};
  for (const auto* other : used) {
    if (other != &target) summary.other_targets.emplace_back(other->name());
  }
  for (const auto& item : analysed.proposal().items)
    summary.pending += item.standing == policy::Item::Standing::pending ? 1 : 0;

  for (const auto* consent : summary.rendering.consents) {
    const std::string problem = consent->vet != nullptr ? consent->vet(analysed.site()).problem : "";
    if (!problem.empty())
      throw InputError(target.name(), problem,
                       fmt::format("Upgrade {}, or use `sandcast apply` without {}.", target.title(), consent->flag));
  }
  if (!given.output.empty())
    summary.saved_as = apply::save_in(path::join(options.cwd, given.output), summary.rendering.files, given.force);
  if (given.shared.json) {
    print(report::export_json(summary));
    return exit_done;
  }
  if (given.output.empty()) {
    // A file or pipe gets the exact bytes, with whatever secrets the user's own config holds.
    const std::string& content = summary.rendering.files.at(0).content;
    print(::isatty(STDOUT_FILENO) != 0 ? report::printable(text::clean(content)) : content);
  }
  print_aside(report::export_notes(summary, analysed.site(), {}));
  return exit_done;
}

}  // namespace

Command export_command() {
  const auto given = std::make_shared<ExportOptions>();
  std::vector<Option> options{
      {"--output", &given->output, "DIR", "Save all of the target's files in this folder instead"},
      {"--force", &given->force, "", "Let --output replace files that differ"},
      scope_option(given->scope),

      {"--image", &given->image, "IMAGE", "The container image for docker and openhands, best with @sha256:DIGEST"},
      {"--gvisor", &given->gvisor, "", "Run that container under gVisor"},
  };
  for (const auto* consent : targets::all_consents()) {
    if (!consent->export_assumes) options.push_back(consent_option(*consent, given->consents[consent]));
  }
  return {.name = "export",
          .summary = "Print the policy as an enforcer's config",
          .description =
              "Prints the target's main config on standard output, merged with the one you have, and changes nothing. "
              "Its other files, and what it cannot enforce, are listed on standard error.",
          .options = given->shared.after(std::move(options)),
          .examples = {"sandcast export --target srt > srt.json  # for `srt -s srt.json`",
                       "sandcast export --target sandcast  # the portable sandcast.toml",
                       "sandcast export --target docker --image node@sha256:DIGEST > sandbox.sh  # a hardened launch",
                       "sandcast export --target gemini --output gemini-files  # settings, rules and profile"},
          .run = [given] { return run_export(*given); }};
}

}  // namespace sandcast::cli
