#include "model/companion.hpp"

#include <fmt/format.h>

#include "base/rows.hpp"
#include "base/sha256.hpp"

namespace sandcast {
namespace {

constexpr std::string_view companion_rules_kind = "list of companion rules";

}  // namespace

std::string CompanionPlaces::hook_command(std::string_view enforcer) const {
  return fmt::format("exec {} {} {}", text::shell_quote(program()), hook_option, enforcer);
}

std::string CompanionPlaces::folder_of(const Site& site, const Disk& disk, std::string_view enforcer) const {
  // Short, since a socket's address lies below it.
  const std::string project =
      sha256(disk.resolve(site.repository ? site.repository->common_dir : site.workspace)).substr(0, 16);
  return fmt::format("{}/{}-{}", root, project, enforcer);
}

bool is_for_companion(const Rule& rule) {
  return rule.kind() == RuleKind::forge || rule.kind() == RuleKind::companion;
}

Policy companion_rules(const Policy& policy) {
  const bool carries_ports = policy.has(rule_for(Service::ports));
  Policy rules;
  for (const auto& rule : policy.rules()) {
    const bool lists_port =
        (rule.kind() == RuleKind::listen || rule.kind() == RuleKind::connect) && rule.target() != "0";
    if (is_for_companion(rule) || (carries_ports && lists_port)) rules.add(rule);
  }
  return rules;
}

Policy companion_rules_for_run(const Policy& policy) {
  Policy rules = policy;
  for (const auto& traits : services()) {
    if (!traits.works_under_run) rules.remove(rule_for(traits.service));
  }
  return companion_rules(rules);
}

Companion companion_with(const Policy& policy, const Origin& origin, Platform platform) {
  Companion companion;
  const Policy rules = companion_rules(policy);
  for (const auto& rule : rules.rules()) {
    companion.is_on = true;
    const auto service = rule.kind() == RuleKind::companion ? service_named(rule.target()) : Service::ports;
    if (rule.kind() == RuleKind::forge) {
      companion.forge.push_back({rule.target(), origin});
    } else if (service && (platform == Platform::linux_os || !traits_of(*service).is_linux_only)) {
      (rule.kind() == RuleKind::companion ? companion.services
       : rule.kind() == RuleKind::listen  ? companion.published
                                          : companion.connect)
          .push_back({rule.target(), origin});
    }
  }
  return companion;
}

std::string format_companion_rules(const Policy& policy) {
  Rows rows;
  const Policy rules = companion_rules(policy);
  for (const auto& rule : rules.rules()) rows.push_back({rule.portable_id()});
  return format_rows(companion_rules_kind, rows);
}

std::optional<Policy> read_companion_rules(const std::string& folder, const Disk& disk) {
  const std::string path = CompanionPlaces::rules_in(folder);
  const auto content = disk.read_config(path);
  if (!content) return std::nullopt;
  Policy policy;
  for (const auto& row : parse_rows(companion_rules_kind, *content, path)) {
    const auto rule = Rule::with_id(row[0]);
    if (!rule) fail_as_damaged(companion_rules_kind, path);
    policy.add(*rule);
  }
  return policy;
}

}  // namespace sandcast
