#include "targets/common/npmrc.hpp"

#include <algorithm>

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "model/host.hpp"

namespace sandcast::targets {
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
  const std::string_view name = text::split(key, ':').back();
  return key.starts_with("//") || is_secret_name(name) ||
         text::is_one_of(name, {"_authToken", "_auth", "_password", "key", "keyfile", "otp"});
}

bool NpmSetting::is_wanted_inside() const {
  return !is_login() &&
         !text::is_one_of(key, {"proxy", "http-proxy", "https-proxy", "noproxy", "userconfig", "globalconfig"});
}

bool NpmSetting::could_hold_credential() const {
  const bool is_address = names_registry() || text::contains(value, "://");
  return is_login() || (is_address && !is_plain_address(value)) || mask_secrets(value) != value;
}

std::vector<NpmSetting> parse_npmrc(std::string_view npmrc) {
  std::vector<NpmSetting> settings;
  for (const auto written : text::lines(npmrc)) {
    // A comment starts outside quotes only.
    const auto quote = written.find_first_of("\"';#");
    const bool is_quoted = quote != npos && written[quote] != ';' && written[quote] != '#';
    const auto line = text::trim(written.substr(
        0, written.find_first_of(";#",
                                 is_quoted ? std::min(written.find(written[quote], quote + 1), written.size()) : 0)));
    if (line.empty()) continue;
    const auto equals = line.find('=');
    const std::string key(text::trim(line.substr(0, equals)));
    const std::string value(equals == npos ? "true" : text::trim(line.substr(equals + 1)));
    settings.push_back({key, text::replace_all(value, "\"", ""), equals == npos ? key : key + "=" + value});
  }
  return settings;
}

std::string harmless_npm_settings(std::string_view npmrc) {
  std::string kept;
  for (const auto& setting : parse_npmrc(npmrc)) {
    if (setting.is_wanted_inside() && !setting.could_hold_credential()) kept += setting.line + "\n";
  }
  return kept;
}

}  // namespace sandcast::targets
