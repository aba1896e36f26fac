// The portable policy: what should be allowed and guarded, before any enforcer's limits.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/site.hpp"

namespace sandcast {

// What a rule's target is:
//   host                  "name" or "name:port"
//   write, socket         a portable path (see Site::absolute); never a wildcard
//   listen, connect       a loopback port; "0" for any
//   outside               a command: exact, or a prefix when it ends in " *"
//   deny_read, deny_write a portable path, with all below it; may hold wildcards. deny_read denies writing too
//   deny_env              a variable's name; may hold `*`
enum class RuleKind : std::uint8_t { host, write, listen, connect, socket, outside, deny_read, deny_write, deny_env };
inline constexpr std::array all_rule_kinds{RuleKind::host,      RuleKind::write,      RuleKind::listen,
                                           RuleKind::connect,   RuleKind::socket,     RuleKind::outside,
                                           RuleKind::deny_read, RuleKind::deny_write, RuleKind::deny_env};

std::string_view name_of(RuleKind kind);    // "host", as in ids
std::string_view list_name(RuleKind kind);  // "hosts", as in JSON and sandcast.toml
std::optional<RuleKind> rule_kind_named(std::string_view name);
bool is_guard(RuleKind kind);
bool has_path_target(RuleKind kind);

struct Rule {
  RuleKind kind = RuleKind::host;
  std::string target;
  bool is_file = false;  // of a path: it is, or would be, a file and not a folder
  bool asks = false;     // of an exclusion: a person confirms each use
  std::string reason;    // one line; may quote a log, so escape it on the way out

  // "write:~/.npm/_cacache": the same for everyone who shares the project.
  std::string portable_id() const;
  // The target, and the id, with a path made absolute.
  std::string absolute_target(const Site& site) const;
  std::string id(const Site& site) const;
};

// Rules in order of kind and target, each at most once.
class Policy {
 public:
  // False when the policy has that kind and target already; the rule there then asks if either does.
  bool add(Rule rule);
  void add_all(const Policy& other);
  bool remove(RuleKind kind, std::string_view target);
  const Rule* find(RuleKind kind, std::string_view target) const;

  const std::vector<Rule>& rules() const { return rules_; }
  std::vector<Rule> of(RuleKind kind) const;

 private:
  std::vector<Rule> rules_;
};

// Something in the policy, or expected of a sandbox, that a target cannot enforce.
struct Gap {
  std::string code;  // stable, such as "linux-glob"
  std::string text;

  bool operator==(const Gap&) const = default;
};

}  // namespace sandcast
