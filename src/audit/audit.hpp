// Reviews how agents are set up for one project: eight answers, and findings with evidence, severity and a fix.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "analysis/project_analysis.hpp"
#include "audit/finding.hpp"
#include "audit/past.hpp"

namespace sandcast::audit {

struct AuditInputs {
  Site site;
  std::string target;  // empty: every agent that is in use
  Policy guards;
  std::vector<Rule> opened;  // dot-env files
  Past past;
};

// How well one agent is enclosed, by its own settings or by the machine that it runs on.
struct AgentSummary {
  std::string title;
  bool wrapped = false;
  bool disposable = false;
  bool own_kernel = false;
};

struct Answer {
  std::string subject;
  std::string text;
};

struct Audit {
  Site site;
  std::size_t calls = 0;
  Strings files;  // every config that was read
  std::vector<AgentSummary> agents;
  bool in_dev_container = false;
  std::array<std::vector<Answer>, question_count> answers;
  std::vector<Finding> findings;  // worst first

  bool has_finding_from(Severity level) const { return !findings.empty() && findings.front().severity >= level; }
};

Audit run_audit(const AuditInputs& request, const Disk& disk);

// The project's site, guards and calls. Points into `analysed`.
AuditInputs inputs_from(const analysis::ProjectAnalysis& analysed);

}  // namespace sandcast::audit
