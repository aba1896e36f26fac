#include "audit/scenario.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sandcast::audit {
namespace {

struct Scenario {
  std::string_view name;
  std::string_view meaning;
};
constexpr std::array<Scenario, 4> scenarios{{
    {"daily", "your own code, with you watching"},
    {"unattended", "long or scheduled runs that nobody watches"},
    {"untrusted", "code, issues or pages that strangers wrote"},
    {"production", "work near production systems or their data"},
}};

// One bit for each scenario, in the order above.
enum : unsigned { daily = 1, unattended = 2, untrusted = 4, production = 8 };
constexpr unsigned beyond_daily = unattended | untrusted | production;
constexpr unsigned always = daily | beyond_daily;

struct Demand {
  unsigned scenarios;
  Requirement requirement;
  std::vector<Code> codes;  // a finding with one of these fails it
  Severity from = Severity::medium;
  bool AgentSummary::*quality = nullptr;  // so does an agent that lacks this
};

std::vector<Demand> demands() {
  return {
      {always,
       {"sandboxed", "Commands run in a sandbox", "Switch it on with `sandcast apply`."},
       {Code::sandbox_off, Code::config_rejected, Code::fails_open}},
      {always,
       {"guarded", "Commands cannot change what later runs outside", "Run `sandcast apply`, and narrow broad grants."},
       {Code::guard_open, Code::broad_write}},
      {always,
       {"network-closed", "Only named hosts can be reached", "Run `sandcast apply`, and remove wildcard hosts."},
       {Code::network_open, Code::risky_host}},
      {always,
       {"secrets-hidden", "Commands see no secrets", "Run `sandcast apply`, or start the agent without them."},
       {Code::secret_file, Code::secret_variable, Code::file_tools_open}},
      {always,
       {"escapes-asked", "No general program leaves the sandbox unasked", "Remove the modes and rules named."},
       {Code::bypass_mode, Code::silent_escape, Code::broad_exclusion}},
      {always,
       {"no-engine", "No container engine or host privilege is within reach", "Remove the socket or the privilege."},
       {Code::engine_socket, Code::container_privileged}},
      {beyond_daily,
       {"all-known", "Every config could be read, and none weakens the sandbox", "Mend the files and settings named."},
       {Code::unreadable_file, Code::sandbox_weakened, Code::model_approves}},
      {beyond_daily,
       {"whole-agent", "The whole agent is wrapped, with its file tools, MCP servers and hooks",
        "Wrap the whole agent: `sandcast export --target docker`, or `--target srt`."},
       {},
       Severity::medium,
       &AgentSummary::wrapped},
      {beyond_daily,
       {"disposable", "The environment can be thrown away",
        "Use a throwaway container with only the project mounted: `sandcast export --target docker`."},
       {Code::host_folder, Code::host_namespace, Code::identity_passed},
       Severity::medium,
       &AgentSummary::disposable},
      {untrusted | production,
       {"no-uploads", "No allowed host is known to take uploads",
        "Install with the network first, then work offline or through a read-only mirror."},
       {Code::upload_host, Code::network_open},
       Severity::low},
      {untrusted,
       {"own-kernel", "The code does not share the host's kernel",
        "Run the container under gVisor (--runtime=runsc), or use a microVM such as Firecracker or Kata."},
       {},
       Severity::medium,
       &AgentSummary::own_kernel},
      {production,
       {"short-lived-credentials", "No standing credential is within reach",
        "Use short-lived credentials with a narrow role, issued for one task from outside the sandbox."},
       {Code::production_identity, Code::identity_passed, Code::secret_in_config, Code::secret_file,
        Code::secret_variable}},
  };
}

// A container's faults count where an agent may run in it. For daily work that takes being inside it now.
bool concerns_agent(const Finding& finding, const Audit& audit, unsigned scenario) {
  if (finding.subject == compose_subject) return false;
  const auto is_subject = [&](const AgentSummary& agent) { return agent.title == finding.subject; };
  return scenario != daily || audit.in_dev_container ||
         std::any_of(audit.agents.begin(), audit.agents.end(), is_subject);
}

}  // namespace

bool Assessment::met() const {
  return std::all_of(requirements.begin(), requirements.end(), [](const auto& each) { return each.unmet_by.empty(); });
}

Strings scenario_names() {
  Strings names;
  for (const auto& scenario : scenarios) names.emplace_back(scenario.name);
  return names;
}

Assessment assess(const Audit& audit, std::string_view scenario) {
  std::size_t index = 0;
  while (scenarios.at(index).name != scenario) ++index;
  const unsigned bit = 1U << index;
  Assessment assessment{scenarios.at(index).name, scenarios.at(index).meaning};
  for (auto& demand : demands()) {
    if ((demand.scenarios & bit) == 0) continue;
    for (const auto& agent : audit.agents) {
      if (demand.quality != nullptr && !(agent.*demand.quality)) demand.requirement.unmet_by.push_back(agent.title);
    }
    for (const auto& finding : audit.findings) {
      if (finding.severity >= demand.from && std::count(demand.codes.begin(), demand.codes.end(), finding.code) > 0 &&
          concerns_agent(finding, audit, bit)) {
        demand.requirement.unmet_by.push_back(fmt::format("{}: {}", finding.subject, kind_of(finding.code).name));
      }
    }
    assessment.requirements.push_back(std::move(demand.requirement));
  }
  return assessment;
}

}  // namespace sandcast::audit
