// The rules file for commands that run outside.
#include "base/path.hpp"
#include "targets/codex/edit.hpp"
#include "targets/codex/rules.hpp"

namespace sandcast::targets::codex {
namespace {

void tell_no_way_out(Edit& edit, const Rule& rule) {
  edit.gaps.add("no-exclusions",
                edit.options.codex_credentials == CodexCredentials::git_hosts
                    ? "While any secret is hidden, Codex keeps these inside: {}. gh and git over HTTPS work there if "
                      "their hosts are allowed; git over SSH does not."
                    : "While any secret is hidden, Codex keeps these from their credentials, even when approved: {}. "
                      "Run them yourself, or see --codex-credentials.",
                rule.target);
}

}  // namespace

void write_rules(Edit& edit, const Policy& policy, const FilePlan& plan) {
  const std::string path = path::parent(edit.path) + "/rules/sandcast.rules";
  const std::string old = edit.survey.disk().read_config(path).value_or("");
  const std::string line_end(line_end_of(old));
  std::string content = old;
  const auto prefix_of = [](const std::string& target) { return target.substr(0, target.size() - 2); };
  for (const auto& target : withdrawn_targets(edit.options.withdrawn, policy, RuleKind::outside)) {
    if (target.ends_with(" *"))
      content = text::replace_all(content, prefix_rule(prefix_of(target), "allow") + line_end, "");
  }
  const bool can_leave = plan.hidden.empty();
  for (const auto& rule : policy.of(RuleKind::outside)) {
    if (!can_leave) tell_no_way_out(edit, rule);
    if (!can_leave && (edit.options.codex_credentials == CodexCredentials::hidden || !rule.asks)) continue;
    if (!rule.target.ends_with(" *")) {
      edit.gaps.add("exact-exclusion", "Codex's rules match prefixes, so these exact commands stay inside: {}.",
                    rule.target);
      continue;
    }
    if (can_leave) {
      edit.gaps.add("rule-limits",
                    rule.asks
                        ? "Codex has no rule that both asks and leaves the sandbox. The agent has to request it for {}."
                        : "Outside the sandbox these keep the proxy's host list, unless the agent requests more: {}.",
                    rule.target);
    }
    const std::string line = prefix_rule(prefix_of(rule.target), rule.asks ? "prompt" : "allow");
    if (text::contains(content, line)) continue;
    if (!text::without_bom(content).empty() && !content.ends_with('\n')) content += line_end;
    content += line + line_end;
  }
  if (content.empty() && old.empty()) return;
  edit.rendering.files.push_back({path, content, "Codex's command rules"});
  if (!edit.shared) edit.private_files.push_back(path);
}

}  // namespace sandcast::targets::codex
