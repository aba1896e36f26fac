// Every enforcer; each is defined in the folder of its name. all_targets() lists them.
#pragma once

#include "targets/target.hpp"

namespace sandcast::targets {

const Target& claude_target();
const Target& codex_target();
const Target& srt_target();
const Target& gemini_target();
const Target& nono_target();
const Target& docker_target();
const Target& openhands_target();
const Target& seatbelt_target();

}  // namespace sandcast::targets
