#include "sandbox/npm_settings.hpp"

#include <algorithm>

#include "base/disk.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "base/secrets.hpp"

namespace sandcast::sandbox {
namespace {

// Some registries put the token in the path, where only its shape gives it away.
bool could_be_token(std::string_view segment) {
  constexpr std::size_t shortest_token = 16;
  return segment.size() >= shortest_token &&
         segment.find_first_not_of("abcdefghijklmnopqrstuvwxyz-_.") != std::string_view::npos;
}

bool is_plain_address(std::string_view address) {
  const auto url = parse_url(address);
  if (!url || address.find_first_of("@?") != std::string_view::npos) return false;
  const auto segments = text::split(url->path, '/');
  return std::none_of(segments.begin(), segments.end(), could_be_token);
}

}  // namespace

std::string harmless_npm_settings(std::string_view npmrc) {
  std::string kept;
  for (const auto written : text::lines(npmrc)) {
    const auto line = written.substr(0, written.find_first_of(";#"));
    const auto equals = line.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string key(text::trim(line.substr(0, equals)));
    const std::string value = text::replace_all(text::trim(line.substr(equals + 1)), "\"", "");
    const bool is_registry = key == "registry" || (key.starts_with('@') && key.ends_with(":registry"));
    const bool is_wanted =
        is_registry ? is_plain_address(value) : text::is_one_of(key, {"cache", "store-dir", "cafile"});
    if (is_wanted && mask_secrets(value) == value) kept += key + "=" + value + "\n";
  }
  return kept;
}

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
