// nono: a profile for its Landlock or Seatbelt sandbox, which denies every file that is not granted.
#pragma once

#include "targets/target.hpp"

namespace sandcast::targets {

const Target& nono_target();

}  // namespace sandcast::targets
