// One command against each enforcer, today and under the proposal.
#pragma once

#include <string>
#include <vector>

#include "analysis/project_analysis.hpp"

namespace sandcast::analysis {

// A grant that would meet a denied need.
struct Fix {
  Rule rule;
  std::string never;  // why it cannot be granted; empty when it can
  bool is_review_item = false;
  bool is_proposed = false;  // the policy learned from all calls has it
};

struct Inspection {
  struct Under {
    const targets::Target* target = nullptr;
    Judgement today;
    Judgement proposed;
  };

  std::string command;
  Inference inference;         // without the reads that nothing guards or denies
  std::vector<Under> targets;  // at least one
  std::vector<Fix> fixes;      // for what the proposal still denies
};

// The grants that would get a stopped command through, whether or not the proposal has them.
std::vector<Fix> fixes_for(const Judgement& judgement, const Inference& inference, const ProjectAnalysis& analysed);

Inspection inspect(const ProjectAnalysis& analysed, const std::string& command);

}  // namespace sandcast::analysis
