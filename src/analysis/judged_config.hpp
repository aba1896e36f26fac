// Judging calls against an enforcer in one of two states: as configured today, or with a policy written to it.
#pragma once

#include <functional>
#include <vector>

#include "analysis/project_analysis.hpp"

namespace sandcast::analysis {

struct JudgedConfig {
  const Policy* policy = nullptr;  // a Proposal's `portable`; null means today
  targets::Options rendering;
};

Enforced enforced_under(const JudgedConfig& config, const ProjectAnalysis& analysed, const targets::Target& target,
                        const Site& site);

// How many enforcers at sites these calls meet. Judging them under a policy renders and reads back each, which is slow.
std::size_t renderings_for(const ProjectAnalysis& analysed, const std::vector<std::size_t>& calls);

// Calls visit(i, judgement, enforced) for each calls[i], from several threads and in no fixed order.
void judge_calls(const ProjectAnalysis& analysed, const std::vector<std::size_t>& calls, const JudgedConfig& config,
                 const std::function<void(std::size_t, const Judgement&, const Enforced&)>& visit);

}  // namespace sandcast::analysis
