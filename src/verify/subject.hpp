// Which configs are put to the test.
#pragma once

#include <vector>

#include "analysis/project_analysis.hpp"
#include "verify/verify.hpp"

namespace sandcast::verify {

struct Subject {
  const targets::Target* target = nullptr;
  targets::AppliedConfig config;  // without files when the proposal is tested
  Policy policy;                  // fitted to the original site
  Strings notes;
};

std::vector<Subject> subjects_of(const analysis::ProjectAnalysis& analysed, const VerifyOptions& request);

}  // namespace sandcast::verify
