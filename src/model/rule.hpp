// One rule of a policy: a grant or a guard, on a parsed target.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "model/host.hpp"
#include "model/site.hpp"

namespace sandcast {

enum class RuleKind : std::uint8_t {
  host,
  write,
  listen,
  connect,
  socket,
  outside,
  deny_read,
  deny_write,
  deny_env,
  dotenv,
  forge,
  companion
};

// A grant counts only from a file that the user has accepted; a guard counts from any.
enum class Effect : std::uint8_t { grant, guard };

enum class TargetForm : std::uint8_t {
  host,      // "name" or "name:port"
  path,      // a portable path (see Site::absolute), with all below it; only a guard's may hold wildcards
  port,      // on loopback; "0" is any
  command,   // exact, or a prefix when it ends in " *"
  variable,  // a name, which may hold `*`
  forge,     // see ForgeAccess
  service,   // see Service
};

struct KindTraits {
  RuleKind kind;
  std::string_view name;  // "host", as in ids
  std::string_view list;  // "hosts", as in JSON and sandcast.toml
  Effect effect;
  TargetForm form;
  std::string_view meaning;  // the comment above that list
  std::optional<RuleKind> implies;
  int since_version = 1;  // of sandcast.toml
};
std::span<const KindTraits> rule_kinds();
const KindTraits& traits_of(RuleKind kind);
std::string_view name_of(RuleKind kind);
std::optional<RuleKind> rule_kind_named(std::string_view name);

// The grant that stands for git's data folders, wherever a checkout keeps them.
inline constexpr const char* git_data = "./.git";

struct CommandPattern {
  std::string words;
  bool is_prefix = false;

  bool operator==(const CommandPattern&) const = default;
};

class Rule {
 public:
  // A target may come from a log, so a malformed one is kept as text, for the limits to refuse.
  Rule(RuleKind kind = RuleKind::host, std::string target = "", std::string why = "", bool names_file = false);
  // From "host:a.example".
  static std::optional<Rule> with_id(std::string_view id);

  RuleKind kind() const { return kind_; }
  const std::string& target() const { return target_; }
  TargetForm form() const { return traits_of(kind_).form; }
  bool is_guard() const { return traits_of(kind_).effect == Effect::guard; }
  bool has_path() const { return form() == TargetForm::path; }
  bool is_git_data() const { return kind_ == RuleKind::write && target_ == git_data; }

  // The target of a rule of that form. The host is empty, and the port is -1, when it is malformed.
  const Endpoint& endpoint() const { return std::get<Endpoint>(parsed_); }
  int port() const { return std::get<int>(parsed_); }
  const CommandPattern& command() const { return std::get<CommandPattern>(parsed_); }

  // The same rule, with its reason and marks, on another target.
  Rule on(std::string target) const;
  // With a path made absolute, or portable.
  Rule absolute(const Site& site) const { return on(absolute_target(site)); }
  Rule portable(const Site& site) const;
  std::string absolute_target(const Site& site) const { return has_path() ? site.absolute(target_) : target_; }

  // "write:~/.npm/_cacache": the same for everyone who shares the project.
  std::string portable_id() const;
  std::string id(const Site& site) const { return absolute(site).portable_id(); }

  bool operator==(const Rule&) const = default;

  std::string reason;     // one line; may quote a log, so escape it on the way out
  std::string_view cost;  // of a built-in guard: the work that it can stop, and the way round
  bool is_file = false;   // of a path: it is, or would be, a file and not a folder
  bool asks = false;      // of an exclusion: a person confirms each use

 private:
  RuleKind kind_;
  std::string target_;
  std::variant<std::monostate, Endpoint, int, CommandPattern> parsed_;
};

// Whether `wider` allows, or denies, all that `narrower` does. Paths are compared as they are spelled.
bool covers(const Rule& wider, const Rule& narrower);
// The same for bare targets, as an enforcer's config holds them.
bool covers(TargetForm form, std::string_view wider, std::string_view narrower);
// Every target of the command form that covers this command.
Strings patterns_covering(std::string_view command);
// For paths, which the judge compares millions of times.
bool path_covers(std::string_view pattern, std::string_view path);

}  // namespace sandcast
