#include "apply/access.hpp"

#include <map>
#include <set>

#include "model/host.hpp"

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

std::map<Facet, Values> facets_of(const Enforced& enforced) {
  const NetworkRules& network = enforced.network;
  const bool listed = network.mode == NetworkRules::Mode::listed;
  return {{Facet::any_host, switched(network.mode == NetworkRules::Mode::open)},
          {Facet::host, listed ? values_of(network.allowed) : Values{}},
          {Facet::write, values_of(enforced.files.writable)},
          {Facet::read, values_of(enforced.files.readable)},
          {Facet::listen, values_of(network.listen)},
          {Facet::connect, values_of(network.connect)},
          {Facet::socket, values_of(network.sockets)},
          {Facet::system, {enforced.systems.begin(), enforced.systems.end()}},
          {Facet::outside, values_of(enforced.escapes.excluded)},
          {Facet::unprompted, values_of(enforced.escapes.approved)},
          {Facet::retry, switched(enforced.escapes.retry)},
          {Facet::auto_allow, switched(enforced.escapes.auto_allow)},
          {Facet::hidden, values_of(enforced.files.hidden)},
          {Facet::read_only, values_of(enforced.files.read_only)},
          {Facet::denied_host, values_of(network.denied)},
          {Facet::unset_variable, values_of(enforced.unset_env)},
          {Facet::asked, values_of(enforced.escapes.asked)}};
}

// A denial that is gone widens nothing if another still covers its path.
bool is_still_denied(Facet facet, const std::string& path, const Enforced& after) {
  return (facet == Facet::hidden && !after.files.read(path).allowed) ||
         (facet == Facet::read_only && !after.files.write(path).allowed);
}

}  // namespace

std::vector<AccessChange> access_changes(const Enforced& before, const Enforced& after) {
  const auto old_facets = facets_of(before);
  std::vector<AccessChange> changes;
  for (const auto& [facet, new_values] : facets_of(after)) {
    const Values& old_values = old_facets.at(facet);
    for (const bool added : {true, false}) {
      AccessChange change{facet, added, {}};
      for (const auto& value : added ? new_values : old_values) {
        if ((added ? old_values : new_values).contains(value) || (!added && is_still_denied(facet, value, after)))
          continue;
        change.values.push_back(value);
      }
      if (change.values.empty()) continue;
      std::erase(change.values, "");
      changes.push_back(std::move(change));
    }
  }
  return changes;
}

std::optional<std::string> file_that_allows(const Rule& grant, const Enforced& enforced, const Site& site) {
  const std::string target = grant.absolute_target(site);
  const Endpoint endpoint = parse_endpoint(target).value_or(Endpoint());
  Decision decision;
  switch (grant.kind) {
    case RuleKind::host: decision = enforced.network.host(endpoint.host, endpoint.port); break;
    case RuleKind::write: decision = enforced.files.write(target); break;
    case RuleKind::listen: decision = enforced.network.listening(target); break;
    case RuleKind::connect: decision = enforced.network.connecting(target); break;
    case RuleKind::socket: decision = enforced.network.socket(target); break;
    default:
      for (const auto& entry : enforced.escapes.excluded) {
        const bool is_wider =
            entry.value.ends_with(" *") && (target + " ").starts_with(entry.value.substr(0, entry.value.size() - 1));
        if (grant.kind == RuleKind::outside && (is_wider || entry.value == target)) decision = {true, &entry};
      }
  }
  if (!decision.allowed || decision.entry == nullptr || decision.entry->origin == built_in) return std::nullopt;
  return decision.entry->origin;
}

}  // namespace sandcast::apply
