#include "model/rule.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "model/forge.hpp"

namespace sandcast {
namespace {

// In the order of RuleKind, which is also that of the lists in sandcast.toml.
constexpr std::array<KindTraits, 12> kind_table{{
    {RuleKind::host, "host", "hosts", Effect::grant, TargetForm::host, "Hosts that commands may reach."},
    {RuleKind::write, "write", "writes", Effect::grant, TargetForm::path, "Writable besides the project."},
    {RuleKind::listen, "listen", "listen", Effect::grant, TargetForm::port,
     "Loopback ports that a command may listen on; \"0\" is any."},
    {RuleKind::connect, "connect", "connect", Effect::grant, TargetForm::port,
     "Loopback ports of other servers that a command may reach."},
    {RuleKind::socket, "socket", "sockets", Effect::grant, TargetForm::path, "Unix sockets that a command may reach."},
    {RuleKind::outside, "outside", "outside", Effect::grant, TargetForm::command,
     "Commands that run outside the sandbox; with `ask`, a person confirms each use."},
    {RuleKind::deny_read, "deny_read", "deny_read", Effect::guard, TargetForm::path, "Neither readable nor writable.",
     RuleKind::deny_write},
    {RuleKind::deny_write, "deny_write", "deny_write", Effect::guard, TargetForm::path, "Read-only."},
    {RuleKind::deny_env, "deny_env", "deny_env", Effect::guard, TargetForm::variable,
     "Variables that commands do not see."},
    {RuleKind::dotenv, "dotenv", "dotenv", Effect::grant, TargetForm::path,
     "Dot-env files of the project that commands may read.", std::nullopt, 2},
    {RuleKind::forge, "forge", "forge", Effect::grant, TargetForm::forge,
     "What gh and git may do with your login, through the companion: HOST/OWNER/NAME:VERB.", std::nullopt, 2},
    {RuleKind::companion, "companion", "companion", Effect::grant, TargetForm::service,
     "What else the companion does for commands.", std::nullopt, 2},
}};
static_assert(std::all_of(kind_table.begin(), kind_table.end(), [](const KindTraits& row) {
  return &row == &kind_table.at(static_cast<std::size_t>(row.kind));
}));

constexpr int highest_port = 65'535;

std::size_t shared_length(std::string_view pattern, std::string_view path) {
  const std::size_t most = std::min(pattern.size(), path.size());
  std::size_t shared = 0;
  for (constexpr std::size_t step = 8;
       shared + step <= most && std::memcmp(&pattern[shared], &path[shared], step) == 0;)
    shared += step;
  while (shared < most && pattern[shared] == path[shared]) ++shared;
  return shared;
}

}  // namespace

std::span<const KindTraits> rule_kinds() {
  return kind_table;
}

const KindTraits& traits_of(RuleKind kind) {
  return kind_table.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(RuleKind kind) {
  return traits_of(kind).name;
}

std::optional<RuleKind> rule_kind_named(std::string_view name) {
  for (const auto& row : kind_table) {
    if (row.name == name) return row.kind;
  }
  return std::nullopt;
}

Rule::Rule(RuleKind kind, std::string target, std::string why, bool names_file)
    : reason(std::move(why)), is_file(names_file), kind_(kind), target_(std::move(target)) {
  if (form() == TargetForm::host) {
    parsed_ = parse_endpoint(target_).value_or(Endpoint());
  } else if (form() == TargetForm::port) {
    const auto number = text::to_integer(target_).value_or(-1);
    parsed_ = number < 0 || number > highest_port ? -1 : static_cast<int>(number);
  } else if (form() == TargetForm::forge) {
    if (const auto access = ForgeAccess::parse(target_)) target_ = access->target();
  } else if (form() == TargetForm::command) {
    const bool is_prefix = target_.ends_with(" *");
    parsed_ = CommandPattern{target_.substr(0, target_.size() - (is_prefix ? 2 : 0)), is_prefix};
  }
}

std::optional<Rule> Rule::with_id(std::string_view id) {
  const auto colon = id.find(':');
  const auto kind = colon == npos ? std::nullopt : rule_kind_named(id.substr(0, colon));
  return kind ? std::optional(Rule(*kind, std::string(id.substr(colon + 1)))) : std::nullopt;
}

Rule Rule::on(std::string target) const {
  Rule moved(kind_, std::move(target), reason, is_file);
  moved.cost = cost;
  moved.asks = asks;
  return moved;
}

Rule Rule::portable(const Site& site) const {
  return has_path() && path::is_absolute(target_) ? on(site.portable(target_)) : *this;
}

std::string Rule::portable_id() const {
  return std::string(name_of(kind_)) + ":" + target_;
}

bool covers(const Rule& wider, const Rule& narrower) {
  if (wider.kind() != narrower.kind() && traits_of(wider.kind()).implies != narrower.kind()) return false;
  // Codex keeps git's data read-only inside a writable folder.
  if (narrower.is_git_data()) return wider.is_git_data();
  return covers(wider.form(), wider.target(), narrower.target());
}

bool covers(TargetForm form, std::string_view wider, std::string_view narrower) {
  switch (form) {
    case TargetForm::host: {
      // No rule that names a port names the one that stands for them all.
      const Endpoint asked = parse_endpoint(narrower).value_or(Endpoint());
      return host_matches(wider, asked.host, asked.port == 0 ? highest_port + 1 : asked.port);
    }
    case TargetForm::path: return path_covers(wider, narrower);
    case TargetForm::port: return wider == "0" || wider == narrower;
    case TargetForm::variable: return glob::matches(wider, narrower);
    case TargetForm::forge:
    case TargetForm::service: return wider == narrower;
    case TargetForm::command: break;
  }
  if (!wider.ends_with(" *")) return wider == "*" || wider == narrower;
  return narrower.starts_with(wider.substr(0, wider.size() - 1)) || narrower == wider.substr(0, wider.size() - 2);
}

Strings patterns_covering(std::string_view command) {
  Strings patterns{"*", std::string(command), std::string(command) + " *"};
  for (auto space = command.find(' '); space != npos; space = command.find(' ', space + 1))
    patterns.push_back(std::string(command.substr(0, space)) + " *");
  return patterns;
}

bool path_covers(std::string_view pattern, std::string_view path) {
  // The judge asks this for every need and entry, and nearly all pairs part at an ordinary character.
  const std::size_t shared = shared_length(pattern, path);
  if (shared == pattern.size()) return path::is_within(path, pattern);
  const char parting = pattern[shared];
  const bool at_wildcard =
      parting == '*' || parting == '?' || parting == '[' || (parting == '/' && shared == path.size());
  if (!at_wildcard) return false;
  // Nor can it match unless the path holds the literal start of its last name.
  const auto name = pattern.substr(pattern.rfind('/') + 1);
  return text::contains(path, name.substr(0, name.find_first_of("*?[\\"))) && glob::has_wildcard(pattern) &&
         glob::covers_path(pattern, path);
}

}  // namespace sandcast
