#include "report/export.hpp"

#include <unistd.h>

#include <algorithm>
#include <memory>

#include "analysis/study.hpp"
#include "apply/codex_check.hpp"
#include "apply/decisions.hpp"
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
  bool auto_allow = false;
  std::string image;
  bool gvisor = false;
};

targets::Rendering portable_policy(const analysis::Study& study) {
  const auto& stored = study.project_policy();
  policy::PolicyFile file = stored ? stored->file : policy::PolicyFile{};
  if (stored && !stored->trusted) apply::drop_claims(file);
  const std::string content =
      policy::format_policy_file(apply::record(study.proposal(), std::move(file), study.site()).file);
  return {.files = {{path::join(study.site().project(), policy::policy_file_name), content, "the portable policy"}}};
}

targets::Rendering config_of(const targets::Target& target, const analysis::Study& study) {
  const Policy& policy = study.proposal().policy;
  const targets::Options& options = study.options().rendering;
  targets::Rendering rendering = target.render(policy, study.site(), study.disk(), options);
  rendering.gaps = target.read_back(policy, study.site(), study.disk(), options).gaps;
  return rendering;
}

int run_export(const ExportOptions& given) {
  analysis::Options options = given.shared.resolve();
  options.rendering.scope = scope_named(given.scope);
  options.rendering.exported = true;
  options.rendering.image = given.image;
  options.rendering.gvisor = given.gvisor;
  if (!given.auto_allow) options.rendering.withheld.push_back(targets::Consent::auto_allow);
  const analysis::Study study(options);
  const auto used = study.targets();
  const targets::Target& target = *used.front();

  report::ExportSummary summary{
      .title = target.title(),
      .rendering = target.name() == "sandcast" ? portable_policy(study) : config_of(target, study),
      .has_history = !study.ran().empty(),
      .ignores_policy_file = study.project_policy() && !study.project_policy()->trusted};
  for (const auto* other : used) {
    if (other != &target) summary.other_targets.emplace_back(other->name());
  }
  for (const auto& item : study.proposal().items)
    summary.pending += item.standing == policy::Item::Standing::pending ? 1 : 0;

  const auto& consents = summary.rendering.consents;
  if (std::find(consents.begin(), consents.end(), targets::Consent::open_network) != consents.end()) {
    const std::string problem = apply::check_installed_codex(study.site()).problem;
    if (!problem.empty())
      throw InputError("codex", problem, "Upgrade Codex, or use `sandcast apply`, which keeps its network closed.");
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
  print_aside(report::export_notes(summary, study.site(), {}));
  return exit_done;
}

}  // namespace

Command export_command() {
  const auto given = std::make_shared<ExportOptions>();
  return {
      .name = "export",
      .summary = "Print the policy as an enforcer's config",
      .description =
          "Prints the target's main config on standard output, merged with the one you have, and changes nothing. "
          "Its other files, and what it cannot enforce, are listed on standard error.",
      .options = given->shared.after({
          {"--output", &given->output, "DIR", "Save all of the target's files in this folder instead"},
          {"--force", &given->force, "", "Let --output replace files that differ"},
          scope_option(given->scope),
          {"--auto-allow", &given->auto_allow, "", "Let sandboxed commands run with no prompt"},
          {"--image", &given->image, "IMAGE", "The container image for docker and openhands, best with @sha256:DIGEST"},
          {"--gvisor", &given->gvisor, "", "Run that container under gVisor"},
      }),
      .examples = {"sandcast export --target srt > srt.json  # for `srt -s srt.json`",
                   "sandcast export --target sandcast  # the portable sandcast.toml",
                   "sandcast export --target docker --image node@sha256:DIGEST > sandbox.sh  # a hardened launch",
                   "sandcast export --target gemini --output gemini-files  # settings, rules and profile"},
      .run = [given] { return run_export(*given); }};
}

}  // namespace sandcast::cli
