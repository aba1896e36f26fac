#include "apply/access.hpp"

#include <set>
#include <tuple>

namespace sandcast::apply {
namespace {

using Values = std::set<std::string>;

Values values_of(const Entries& entries) {
  Values values;
  for (const auto& entry : entries) values.insert(entry.value);
  return values;
}

Values switched(bool on) {
  return on ? Values{""} : Values{};
}

struct Held {
  Facet facet;
  Values values;
  Decision (FileRules::*decide)(std::string_view) const = nullptr;  // for a denial of paths
};

std::vector<Held> facets_of(const Enforced& enforced) {
  using enum Effect;
  using Form = TargetForm;
  const auto& [files, network, escapes] = std::tie(enforced.files, enforced.network, enforced.escapes);
  const bool listed = network.mode == NetworkRules::Mode::listed;
  const Strings systems = enforced.systems_granted();
  return {{{"any_host", grant, {}, "reach every host", "no longer reach every host"},
           switched(network.mode == NetworkRules::Mode::open)},
          {{"host", grant, Form::host, "reach", "no longer reach"}, listed ? values_of(network.allowed) : Values{}},
          {{"write", grant, Form::path, "write", "no longer write"}, values_of(files.writable)},
          {{"read", grant, Form::path, "read", "no longer read"}, values_of(files.readable)},
          {{"listen", grant, Form::port, "listen on", "no longer listen on"}, values_of(network.listen)},
          {{"connect", grant, Form::port, "connect to", "no longer connect to"}, values_of(network.connect)},
          {{"socket", grant, Form::path, "use socket", "no longer use"}, values_of(network.sockets)},
          {{"companion",
            grant,
            {},
            "be served by the companion, which runs outside the sandbox",
            "no longer be served by the companion"},
           switched(enforced.companion.is_on)},
          {{"forge", grant, Form::forge, "use your login for", "no longer use your login for"},
           values_of(enforced.companion.forge)},
          {{"service", grant, Form::service, "use the companion for", "no longer use the companion for"},
           values_of(enforced.companion.services)},
          {{"publish", grant, Form::port, "serve this machine and other calls on", "no longer serve this machine on"},
           values_of(enforced.companion.published)},
          {{"carry", grant, Form::port, "reach this machine's server on", "no longer reach this machine's server on"},
           values_of(enforced.companion.connect)},
          {{"system", grant, {}, "use", "no longer use"}, {systems.begin(), systems.end()}},
          {{"outside", grant, Form::command, "run outside", "no longer run outside"}, values_of(escapes.excluded)},
          {{"unprompted", grant, Form::command, "run with no prompt", "prompt again for"}, values_of(escapes.approved)},
          {{"retry", grant, {}, "ask to rerun a command outside", "no rerun outside, even with approval"},
           switched(escapes.retry)},
          {{"auto_allow", grant, {}, "run sandboxed commands with no prompt", "prompt for sandboxed commands"},
           switched(escapes.auto_allow)},
          {{"hidden", guard, Form::path, "hide", "no longer hide"}, values_of(files.hidden), &FileRules::read},
          {{"read_only", guard, Form::path, "keep read-only", "let commands change"},
           values_of(files.read_only),
           &FileRules::write},
          {{"denied_host", guard, Form::host, "refuse", "no longer refuse"}, values_of(network.denied)},
          {{"unset_variable", guard, Form::variable, "unset", "no longer unset"}, values_of(enforced.unset_env)},
          {{"asked", guard, Form::command, "always ask for", "no longer ask for"}, values_of(escapes.asked)}};
}

}  // namespace

std::vector<AccessChange> access_changes(const Enforced& before, const Enforced& after) {
  const auto old_facets = facets_of(before);
  const auto new_facets = facets_of(after);
  std::vector<AccessChange> changes;
  for (std::size_t at = 0; at < new_facets.size(); ++at) {
    const auto& [facet, new_values, decide] = new_facets[at];
    const Values& old_values = old_facets[at].values;
    for (const bool added : {true, false}) {
      AccessChange change{facet, added, {}};
      for (const auto& value : added ? new_values : old_values) {
        if ((added ? old_values : new_values).contains(value)) continue;
        // A denial that is gone widens nothing if another still covers its path.
        if (added || decide == nullptr || (after.files.*decide)(value).allowed) change.values.push_back(value);
      }
      if (change.values.empty()) continue;
      std::erase(change.values, "");
      changes.push_back(std::move(change));
    }
  }
  return changes;
}

}  // namespace sandcast::apply
