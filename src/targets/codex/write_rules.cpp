// The rules file for commands that run outside.
#include "base/path.hpp"
#include "targets/codex/edit.hpp"
#include "targets/codex/rules.hpp"

namespace sandcast::targets::codex {
namespace {

void tell_no_way_out(Edit& edit, const Rule& rule) {
  edit.gaps.add("no-exclusions",
                edit.credentials() == Credentials::git_hosts
                    ? "While any secret is hidden, Codex keeps these inside: {}. gh and git over HTTPS work there if "
                      "their hosts are allowed; git over SSH does not."
                    : "While any secret is hidden, Codex keeps these from their credentials, even when approved: {}. "
                      "Run them yourself, or see --codex-credentials.",
                rule.target());
}

}  // namespace

void write_rules(Edit& edit, const Policy& policy, const FilePlan& plan) {
  const std::string path = path::parent(edit.path) + "/rules/sandcast.rules";
  const std::string old = edit.survey.disk().read_config(path).value_or("");
  const std::string line_end(line_end_of(old));
  std::string content = old;
  for (const auto& rule : edit.options.withdrawn.of(RuleKind::outside)) {
    if (!policy.has(rule) && rule.command().is_prefix)
      content = text::replace_all(content, prefix_rule(rule.command().words, "allow") + line_end, "");
  }
  const bool can_leave = plan.hidden.empty();
  for (const auto& rule : policy.of(RuleKind::outside)) {
    if (!can_leave) tell_no_way_out(edit, rule);
    if (!can_leave && (edit.credentials() == Credentials::hidden || !rule.asks)) continue;
    if (!rule.command().is_prefix) {
      edit.gaps.add("exact-exclusion", "Codex's rules match prefixes, so these exact commands stay inside: {}.",
                    rule.target());
      continue;
    }
    if (can_leave) {
      edit.gaps.add("rule-limits",
                    rule.asks
                        ? "Codex has no rule that both asks and leaves the sandbox. The agent has to request it for {}."
                        : "Outside the sandbox these keep the proxy's host list, unless the agent requests more: {}.",
                    rule.target());
    }
    const std::string line = prefix_rule(rule.command().words, rule.asks ? "prompt" : "allow");
    if (text::contains(content, line)) continue;
    if (!text::without_bom(content).empty() && !content.ends_with('\n')) content += line_end;
    content += line + line_end;
  }
  if (content.empty() && old.empty()) return;
  edit.rendering.files.push_back({path, content, "Codex's command rules"});
  if (!edit.shared) edit.private_files.push_back(path);
}

}  // namespace sandcast::targets::codex
