// The coding agents whose histories are read.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace sandcast {

enum class Agent : std::uint8_t { claude, codex, gemini, openhands };

struct AgentTraits {
  Agent agent;
  std::string_view name;
  std::string_view title;
  std::string_view folder;     // its config home, from the user's home
  std::string_view variable;   // moves that folder
  bool variable_names_parent;  // and not the folder itself
  std::string_view enforcer;   // the target that its calls are judged against
  bool asks_only_to_leave_sandbox;
};
std::span<const AgentTraits> agents();
const AgentTraits& traits_of(Agent agent);
inline std::string_view name_of(Agent agent) {
  return traits_of(agent).name;
}

// Where the agent keeps its settings and logs, for a user with this home and these variables.
std::string config_home(Agent agent, const std::string& home, const Environment& environment);

}  // namespace sandcast
