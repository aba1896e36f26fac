#include "model/agent.hpp"

#include <array>

#include "base/path.hpp"
#include "base/process.hpp"

namespace sandcast {
namespace {

// In the order of Agent.
constexpr std::array<AgentTraits, 4> agent_table{{
    {Agent::claude, "claude", "Claude Code", ".claude", "CLAUDE_CONFIG_DIR", false, "claude", false},
    {Agent::codex, "codex", "Codex", ".codex", "CODEX_HOME", false, "codex", true},
    {Agent::gemini, "gemini", "Gemini CLI", ".gemini", "GEMINI_CLI_HOME", true, "srt", false},
    {Agent::openhands, "openhands", "OpenHands", ".openhands", "OH_PERSISTENCE_DIR", false, "srt", false},
}};

}  // namespace

std::span<const AgentTraits> agents() {
  return agent_table;
}

const AgentTraits& traits_of(Agent agent) {
  return agent_table.at(static_cast<std::size_t>(agent));
}

std::string config_home(Agent agent, const std::string& home, const Environment& environment) {
  const AgentTraits& traits = traits_of(agent);
  const std::string moved = value_of(environment, traits.variable);
  if (moved.empty()) return path::join(home, traits.folder);
  const std::string folder = path::join(path::is_absolute(moved) ? "/" : current_directory(), moved);
  return traits.variable_names_parent ? path::join(folder, traits.folder) : folder;
}

}  // namespace sandcast
