// Why each rule is there, and what it is worth.
#pragma once

#include <string>
#include <vector>

#include "analysis/forecast.hpp"

namespace sandcast::analysis {

struct Explained {
  Rule rule;
  const policy::Item* item = nullptr;  // null for a guard, and for a grant that only sandcast.toml asks for
  // For a grant, the calls that ask for it; for a guard, the calls that it stops. Oldest first.
  std::vector<std::size_t> calls;
  // How many of those break without the grant and not with it. Known only for rules picked by a query.
  std::optional<std::size_t> breaks_without;
  std::string risk;  // of a grant
  std::string cost;  // of a guard
};

// Sets breaks_without for the first `most` items among these, but passes over those whose calls lie in so many
// projects that all together would take more than `renderings`.
void weigh(std::vector<Explained>& rules, const ProjectAnalysis& analysed, std::size_t most,
           std::size_t renderings = npos);

// The causes of breaks under the proposal whose subject holds the query, for one that no rule does.
Groups causes_matching(const ProjectAnalysis& analysed, const std::string& query);

// Every grant, review item and guard; or, given a query, those whose id or target it is, else those that cover that
// path or host, else those that contain it.
std::vector<Explained> explain(const ProjectAnalysis& analysed, const std::string& query);

}  // namespace sandcast::analysis
