// sandbox-runtime by itself: `srt -s FILE COMMAND`, with ~/.srt-settings.json as the default file.
#pragma once

#include "targets/target.hpp"

namespace sandcast::targets {

const Target& srt_target();

}  // namespace sandcast::targets
