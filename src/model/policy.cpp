#include "model/policy.hpp"

#include <algorithm>
#include <iterator>

namespace sandcast {
namespace {

template <class Rules>
auto place_of(Rules& rules, RuleKind kind, std::string_view target) {
  return std::partition_point(rules.begin(), rules.end(), [&](const Rule& rule) {
    return rule.kind != kind ? rule.kind < kind : rule.target.compare(target) < 0;
  });
}

}  // namespace

std::string_view name_of(RuleKind kind) {
  constexpr std::array names{"host",    "write",     "listen",     "connect", "socket",
                             "outside", "deny_read", "deny_write", "deny_env"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string_view list_name(RuleKind kind) {
  switch (kind) {
    case RuleKind::host: return "hosts";
    case RuleKind::write: return "writes";
    case RuleKind::socket: return "sockets";
    default: return name_of(kind);
  }
}

std::optional<RuleKind> rule_kind_named(std::string_view name) {
  for (const auto kind : all_rule_kinds) {
    if (name_of(kind) == name) return kind;
  }
  return std::nullopt;
}

bool is_guard(RuleKind kind) {
  return kind >= RuleKind::deny_read;
}

bool has_path_target(RuleKind kind) {
  return kind == RuleKind::write || kind == RuleKind::socket || kind == RuleKind::deny_read ||
         kind == RuleKind::deny_write;
}

std::string Rule::portable_id() const {
  return std::string(name_of(kind)) + ":" + target;
}

std::string Rule::absolute_target(const Site& site) const {
  return has_path_target(kind) ? site.absolute(target) : target;
}

std::string Rule::id(const Site& site) const {
  return std::string(name_of(kind)) + ":" + absolute_target(site);
}

bool Policy::add(Rule rule) {
  const auto place = place_of(rules_, rule.kind, rule.target);
  if (place != rules_.end() && place->kind == rule.kind && place->target == rule.target) {
    place->asks = place->asks || rule.asks;
    return false;
  }
  rules_.insert(place, std::move(rule));
  return true;
}

void Policy::add_all(const Policy& other) {
  for (const auto& rule : other.rules_) add(rule);
}

bool Policy::remove(RuleKind kind, std::string_view target) {
  if (find(kind, target) == nullptr) return false;
  rules_.erase(place_of(rules_, kind, target));
  return true;
}

const Rule* Policy::find(RuleKind kind, std::string_view target) const {
  const auto place = place_of(rules_, kind, target);
  return place != rules_.end() && place->kind == kind && place->target == target ? &*place : nullptr;
}

std::vector<Rule> Policy::of(RuleKind kind) const {
  std::vector<Rule> chosen;
  std::copy_if(rules_.begin(), rules_.end(), std::back_inserter(chosen),
               [&](const Rule& rule) { return rule.kind == kind; });
  return chosen;
}

}  // namespace sandcast
