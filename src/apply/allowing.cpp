#include "apply/allowing.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/path.hpp"
#include "policy/in_force.hpp"
#include "policy/limits.hpp"
#include "policy/review.hpp"

namespace sandcast::apply {

Rule grant_named(const std::string& word, const std::string& cwd, const Site& site) {
  std::optional<Rule> rule = Rule::with_id(word);
  const auto url = text::contains(word, "://") ? parse_url(word) : std::nullopt;
  const bool is_path = word.find_first_of("/~.") == 0 || (!url && text::contains(word, "/"));
  if (!rule && url)
    rule = {RuleKind::host,
            to_string(
                {url->endpoint.host, url->endpoint.port == 80 || url->endpoint.port == 443 ? 0 : url->endpoint.port})};
  if (!rule) rule = {is_path ? RuleKind::write : RuleKind::host, word};
  if (rule->is_guard())
    throw InputError(word, "is a guard, not a grant", "Add it to sandcast.toml, then run `sandcast apply`.");
  if (rule->kind() == RuleKind::host) {
    if (!is_valid_host(text::replace_all(rule->endpoint().host, "*", "x")))
      throw InputError(word, "is no id, host or path", "Give one such as host:api.example, api.example or ~/out.");
    rule = rule->on(to_string(rule->endpoint()));
  }
  // In an id "./" is the project, and in a bare path it is this folder.
  if (rule->has_path()) {
    const bool is_portable = path::is_within(rule->target(), "~") || rule->target() != word;
    const std::string place =
        is_portable ? path::join(site.project(), site.absolute(rule->target())) : path::join(cwd, word);
    rule = rule->on(site.portable(place));
    rule->is_file = rule->kind() != RuleKind::write || real_disk().is_file(place);
  }
  rule->asks = rule->kind() == RuleKind::outside;
  rule->reason = "you allowed it";
  return *rule;
}

Plan plan_allowing(const Policy& grants, const Site& site, const Disk& disk) {
  PlanInputs inputs{.site = site, .project = disk.resolve(site.project()), .accepted_now = grants, .allowed = grants};
  inputs.policy_file = policy::load_project_policy(site, disk);
  if (!inputs.policy_file || !inputs.policy_file->trusted) {
    throw InputError(site.project(),
                     inputs.policy_file ? "has a sandcast.toml that you have not accepted" : "has no policy to add to",
                     "Run `sandcast apply` first.");
  }
  const auto in_force =
      policy::policy_in_force({.file = inputs.policy_file->file, .trusted = true, .accepted = grants}, site, disk);
  inputs.proposal = {.portable = in_force.portable, .refused = in_force.refused};
  for (const auto& grant : grants.rules()) {
    if (const auto never = policy::why_never(grant, site, disk, in_force.fitted))
      throw InputError(grant.portable_id(), "is never granted: " + *never, "Run the command that needs it yourself.");
    inputs.proposal.portable.add(grant);
    inputs.proposal.items.push_back(
        {grant, policy::Item::Standing::accepted, false, "", policy::risk_of(grant), {.source = Source::command_text}});
  }
  return make_plan(inputs, disk);
}

}  // namespace sandcast::apply
