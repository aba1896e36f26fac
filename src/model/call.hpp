// One shell call of an agent, reduced to what analysis uses. Its output is never kept, only a few facts from it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "base/time.hpp"
#include "model/agent.hpp"
#include "model/need.hpp"

namespace sandcast {

enum class Approval : std::uint8_t { unrecorded, automatic, by_person };

// A sandbox's refusal as the call's result reports it. Output can be forged, so this is never more than a hint.
struct Denial {
  NeedKind kind = NeedKind::write;
  std::string target;  // a host, an absolute path or a port
  int port = 0;
};

struct Call {
  std::string id;
  Agent agent = Agent::claude;
  std::string session;
  std::string command;
  std::string cwd;        // where it started; empty when the log does not say
  std::string start_dir;  // where its session started
  Millis time = 0;

  bool ran = true;  // false: refused, cancelled or invalid
  bool failed = false;
  bool background = false;
  bool sandboxed = false;       // the log says that it ran in the agent's sandbox
  bool escalated = false;       // the agent asked to run it outside its sandbox
  bool sandbox_denied = false;  // a sandbox stopped it or part of it
  bool prompts_off = false;     // the session approved everything: a bypass mode, or approvals set to "never"
  Approval approval = Approval::unrecorded;

  std::vector<Denial> denials;
  Strings remote_urls;  // git remotes that the result shows, without credentials
};

}  // namespace sandcast
