#include "sandbox/npm_settings.hpp"

#include "base/disk.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "model/npmrc.hpp"

namespace sandcast::sandbox {

void pass_npm_settings(const Enforced& enforced, const std::string& home, Request& request) {
  const std::string original = path::join(home, ".npmrc");
  Environment& environment = request.environment;
  if (environment.contains("NPM_CONFIG_USERCONFIG") || environment.contains("npm_config_userconfig") ||
      enforced.files.read(original).allowed) {
    return;
  }
  const std::string settings = harmless_npm_settings(real_disk().read(original).value_or(""));
  if (settings.empty()) return;
  const std::string copy = path::join(request.state_dir, "npmrc");
  if (real_disk().read(copy) != settings) {
    make_directories(request.state_dir, 0700);
    write_atomically(copy, settings, 0600);
  }
  environment["NPM_CONFIG_USERCONFIG"] = copy;
}

}  // namespace sandcast::sandbox
