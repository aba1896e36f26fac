#include "model/call.hpp"

#include <array>

namespace sandcast {

std::string_view name_of(Agent agent) {
  constexpr std::array names{"claude", "codex", "gemini", "openhands"};
  return names.at(static_cast<std::size_t>(agent));
}

std::string_view title_of(Agent agent) {
  constexpr std::array titles{"Claude Code", "Codex", "Gemini CLI", "OpenHands"};
  return titles.at(static_cast<std::size_t>(agent));
}

}  // namespace sandcast
