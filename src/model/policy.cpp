#include "model/policy.hpp"

#include <algorithm>
#include <iterator>

namespace sandcast {
namespace {

bool comes_before(const Rule& rule, RuleKind kind, std::string_view target) {
  return rule.kind() != kind ? rule.kind() < kind : rule.target().compare(target) < 0;
}

template <class Rules>
auto place_of(Rules& rules, RuleKind kind, std::string_view target) {
  return std::partition_point(rules.begin(), rules.end(),
                              [&](const Rule& rule) { return comes_before(rule, kind, target); });
}

}  // namespace

bool Policy::add(Rule rule) {
  const auto place = place_of(rules_, rule.kind(), rule.target());
  if (place != rules_.end() && place->kind() == rule.kind() && place->target() == rule.target()) {
    place->asks = place->asks || rule.asks;
    return false;
  }
  rules_.insert(place, std::move(rule));
  return true;
}

void Policy::add_all(const Policy& other) {
  std::vector<Rule> merged;
  merged.reserve(rules_.size() + other.rules_.size());
  auto own = rules_.begin();
  for (const auto& rule : other.rules_) {
    for (; own != rules_.end() && comes_before(*own, rule.kind(), rule.target()); ++own)
      merged.push_back(std::move(*own));
    if (own != rules_.end() && own->kind() == rule.kind() && own->target() == rule.target()) {
      own->asks = own->asks || rule.asks;
    } else {
      merged.push_back(rule);
    }
  }
  std::move(own, rules_.end(), std::back_inserter(merged));
  rules_ = std::move(merged);
}

bool Policy::remove(const Rule& rule) {
  if (!has(rule)) return false;
  rules_.erase(place_of(rules_, rule.kind(), rule.target()));
  return true;
}

void Policy::remove_named(const Rule& rule, const Site& site) {
  for (const Rule& spelled : {rule, rule.absolute(site), rule.portable(site)}) remove(spelled);
}

Policy Policy::only(Effect effect) const {
  Policy part = *this;
  std::erase_if(part.rules_, [&](const Rule& rule) { return traits_of(rule.kind()).effect != effect; });
  return part;
}

Strings Policy::portable_ids() const {
  Strings ids;
  for (const auto& rule : rules_) ids.push_back(rule.portable_id());
  return ids;
}

const Rule* Policy::find(RuleKind kind, std::string_view target) const {
  const auto place = place_of(rules_, kind, target);
  return place != rules_.end() && place->kind() == kind && place->target() == target ? &*place : nullptr;
}

std::vector<Rule> Policy::of(RuleKind kind) const {
  std::vector<Rule> chosen;
  std::copy_if(rules_.begin(), rules_.end(), std::back_inserter(chosen),
               [&](const Rule& rule) { return rule.kind() == kind; });
  return chosen;
}

}  // namespace sandcast
