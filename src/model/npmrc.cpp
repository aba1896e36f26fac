#include "model/npmrc.hpp"

#include <algorithm>

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "model/host.hpp"

namespace sandcast {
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

bool NpmSetting::names_registry() const {
  return key == "registry" || (key.starts_with('@') && key.ends_with(":registry"));
}

bool NpmSetting::is_login() const {
  return text::is_one_of(text::split(key, ':').back(), {"_authToken", "_auth", "_password", "key", "keyfile", "otp"});
}

bool NpmSetting::could_hold_credential() const {
  const bool is_address = names_registry() || text::contains(value, "://");
  return is_login() || (is_address && !is_plain_address(value)) || mask_secrets(value) != value;
}

std::vector<NpmSetting> parse_npmrc(std::string_view npmrc) {
  std::vector<NpmSetting> settings;
  for (const auto written : text::lines(npmrc)) {
    const auto line = text::trim(written.substr(0, written.find_first_of(";#")));
    if (line.empty()) continue;
    const auto equals = line.find('=');
    const auto value = equals == npos ? std::string_view() : text::trim(line.substr(equals + 1));
    settings.push_back(
        {std::string(text::trim(line.substr(0, equals))), text::replace_all(value, "\"", ""), std::string(written)});
  }
  return settings;
}

std::string harmless_npm_settings(std::string_view npmrc) {
  std::string kept;
  for (const auto& setting : parse_npmrc(npmrc)) {
    const bool is_wanted = setting.names_registry() || text::is_one_of(setting.key, {"cache", "store-dir", "cafile"});
    if (is_wanted && !setting.value.empty() && !setting.could_hold_credential())
      kept += setting.key + "=" + setting.value + "\n";
  }
  return kept;
}

}  // namespace sandcast
