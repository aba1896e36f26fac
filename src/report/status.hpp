// Whether the policy is in force, in a line for each project and agent.
#pragma once

#include <string>
#include <vector>

#include "apply/status.hpp"
#include "report/terminal.hpp"

namespace sandcast::report {

struct AgentStatus {
  const targets::Target* target = nullptr;
  std::string version;  // empty when it is not on the PATH
  std::vector<apply::Drift> drift;
};

struct ProjectStatus {
  Site site;
  std::vector<AgentStatus> agents;
};

// With `names_project` each line to paste has --project.
std::string status_text(const std::vector<ProjectStatus>& projects, bool names_project, const Style& style);
std::string status_json(const std::vector<ProjectStatus>& projects);

}  // namespace sandcast::report
