// The portable policy: what should be allowed and guarded, before any enforcer's limits.
#pragma once

#include <string_view>
#include <vector>

#include "model/rule.hpp"

namespace sandcast {

// Rules in order of kind and target, each at most once.
class Policy {
 public:
  // False when the policy has that kind and target already; the rule there then asks if either does.
  bool add(Rule rule);
  void add_all(const Policy& other);
  bool remove(const Rule& rule);
  const Rule* find(RuleKind kind, std::string_view target) const;
  bool has(const Rule& rule) const { return find(rule.kind(), rule.target()) != nullptr; }

  // For rules that came from ids, which may spell a path either way.
  bool names(const Rule& rule, const Site& site) const { return !empty() && (has(rule) || has(rule.absolute(site))); }
  void remove_named(const Rule& rule, const Site& site);

  bool empty() const { return rules_.empty(); }
  const std::vector<Rule>& rules() const { return rules_; }
  std::vector<Rule> of(RuleKind kind) const;
  Policy only(Effect effect) const;
  Strings portable_ids() const;

 private:
  std::vector<Rule> rules_;
};

}  // namespace sandcast
