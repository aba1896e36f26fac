// Something in the policy, or expected of a sandbox, that a target cannot enforce.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace sandcast {

struct GapKind {
  enum class Nature : std::uint8_t {
    limit,            // of the enforcer or the platform
    rejected_config,  // the enforcer does not take the file
    inert_rule,       // the config has a rule that does nothing
    weakening,        // a setting takes away part of the sandbox
    unread_config,    // sandcast could not tell what a file does
    surprise,         // worth a line before each command of `run`
  };

  constexpr GapKind(const char* name, Nature what = Nature::limit, bool voids = false)
      : code(name), nature(what), voids_policy(voids) {}

  std::string_view code;  // stable, for scripts
  Nature nature;
  bool voids_policy;  // it keeps the config, or a large part of it, from counting
};

// The kinds that another part of sandcast acts on. Any other is a plain limit, written as its code where it arises.
namespace gap {
using enum GapKind::Nature;
inline constexpr GapKind config_rejected{"config-rejected", rejected_config, true};
inline constexpr GapKind files_unconfined{"files-unconfined", weakening, true};
inline constexpr GapKind own_proxy{"own-proxy", weakening};
inline constexpr GapKind managed{"managed", unread_config};
inline constexpr GapKind rules_unknown{"rules-unknown", unread_config};
inline constexpr GapKind overridden{"overridden", limit, true};
inline constexpr GapKind project_path{"project-path", limit, true};
inline constexpr GapKind subfolder_sessions{"subfolder-sessions", limit, true};
inline constexpr GapKind untrusted{"untrusted", inert_rule, true};
inline constexpr GapKind legacy_wins{"legacy-wins", inert_rule, true};
inline constexpr GapKind hosts_ignored{"hosts-ignored", inert_rule, true};
inline constexpr GapKind grants_ignored{"grants-ignored", inert_rule, true};
inline constexpr GapKind linux_glob{"linux-glob", inert_rule};
inline constexpr GapKind linux_loopback{"linux-loopback"};
inline constexpr GapKind linux_socket{"linux-socket", inert_rule};
inline constexpr GapKind missing_grant{"missing-grant", inert_rule};
inline constexpr GapKind symlink{"symlink", inert_rule};
inline constexpr GapKind write_rule{"write-rule", inert_rule};
inline constexpr GapKind rules_disabled{"rules-disabled", inert_rule};
inline constexpr GapKind companion_off{"companion-off", inert_rule, true};
inline constexpr GapKind broker_bypassed{"broker-bypassed", weakening};
inline constexpr GapKind home_as_project{"home-as-project", surprise};
inline constexpr GapKind project_in_guard{"project-in-guard", surprise};
inline constexpr GapKind guarded_grant{"guarded-grant", surprise};
inline constexpr GapKind git_unread{"git-unread", surprise};
}  // namespace gap

struct Gap {
  GapKind kind;
  std::string text;
  std::string subject;  // the first rule or fault that the text names
  Place place;          // the config that has it, where that is known

  bool operator==(const Gap& other) const { return kind.code == other.kind.code && text == other.text; }
};

}  // namespace sandcast
