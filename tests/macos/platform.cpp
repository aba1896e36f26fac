// Takes the place of src/model/platform.cpp in the build that ci/as-macos runs.
#include "model/site.hpp"

sandcast::Platform sandcast::this_platform() {
  return Platform::macos;
}
