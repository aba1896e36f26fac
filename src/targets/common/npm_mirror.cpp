#include "targets/common/npm_mirror.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/path.hpp"
#include "base/sha256.hpp"
#include "model/host.hpp"
#include "targets/common/literal.hpp"

namespace sandcast::targets {
namespace {

std::string npm_value(std::string_view npmrc, std::string_view key) {
  std::string value;
  for (const auto& setting : parse_npmrc(npmrc)) {
    if (setting.key == key) value = setting.value;
  }
  return value;
}

// The folder above the one that really holds a program; empty when it is not on PATH.
std::string install_folder(const char* program, const Site& site, const Disk& disk) {
  const std::string folders = value_of(site.environment, "PATH");
  for (const auto folder : text::split(folders, ':')) {
    if (!path::is_absolute(folder)) continue;
    const std::string file = path::join(folder, program);
    if (path::is_within(site.portable(file), ".") || !disk.is_file(file)) continue;
    return path::parent(path::parent(disk.resolve(file)));
  }
  return "";
}

}  // namespace

bool is_npm_copy(std::string_view path) {
  return text::contains(path, "/sandcast/npm/");
}

NpmMirror::NpmMirror(bool is_hidden, const Site& site, const Disk& disk, const Value& variables)
    : site_(site), disk_(disk) {
  if (!is_hidden) return;
  const std::string file = site.absolute("~/.npmrc");
  npmrc_ = disk.read(file).value_or("");
  if (!text::contains(npmrc_, "registry")) return;
  const auto note = [&](std::string_view name, const std::string& value) {
    constexpr std::string_view prefix = "npm_config_";
    const std::string lowered = text::lower(name);
    if (lowered.starts_with(prefix) && !is_npm_copy(value)) variables_[lowered.substr(prefix.size())] = value;
  };
  for (const auto& [name, value] : site.environment) {
    if (!value.empty()) note(name, value);
  }
  for (const auto& variable : variables.items) note(variable.key, variable.text);
  const std::string moved = value_of(variables_, "userconfig");
  if (!moved.empty() && site.absolute(moved) != file) return;
  registries_ = parse_npmrc(npmrc_);
  std::erase_if(registries_, [](const NpmSetting& setting) { return !setting.names_registry(); });
}

std::optional<RenderedFile> NpmMirror::copy_for(const std::string& config, bool shared, const Options& options,
                                                GapList& gaps) const {
  if (registries_.empty()) return std::nullopt;
  // One for each config, so that an undo in one project leaves the others theirs.
  const std::string copy = path::join(site_.state_dir(), "npm/" + sha256(config).substr(0, 12) + ".npmrc");
  const auto give_up = [&](std::string_view remedy) {
    tell_lost(gaps, remedy);
    return std::optional<RenderedFile>();
  };
  if (shared) return give_up(", or set it in a variable such as NPM_CONFIG_REGISTRY. The local scope passes it on");
  if (variables_.contains("globalconfig")) return give_up(", or to the file that your NPM_CONFIG_GLOBALCONFIG names");
  if (!is_literal_path(copy)) return give_up(", or set XDG_STATE_HOME to a folder with a plain name");

  std::string content = "; Written by `sandcast apply` from npm's global file and ~/.npmrc. Put no token here.\n";
  const std::string global = global_file();
  for (const auto& setting : parse_npmrc(global.empty() ? "" : disk_.read(global).value_or(""))) {
    if (setting.could_hold_credential()) return give_up(", or to npm's global file (`npm config set --global`)");
    content += setting.line + "\n";
  }
  content += harmless_npm_settings(npmrc_);
  // An export can count only on a copy that is in place already.
  if (options.exported && disk_.read(copy) != content) return give_up(", or use `sandcast apply`, which passes it on");
  bool is_useful = false;
  for (const auto& registry : registries_) {
    if (registry.could_hold_credential()) {
      tell_lost(registry, " with no credential in it: sandcast copies only a plain address", gaps);
    } else {
      is_useful = true;
    }
  }
  if (!is_useful) return std::nullopt;
  tell_logins(gaps);
  return RenderedFile{copy, content,
                      "npm's registries without tokens, since ~/.npmrc is hidden (commands that run outside still "
                      "use ~/.npmrc; apply again when you change it)"};
}

void NpmMirror::tell_lost(GapList& gaps, std::string_view remedy) const {
  for (const auto& registry : registries_) tell_lost(registry, remedy, gaps);
}

void NpmMirror::tell_lost_in_container(GapList& gaps) {
  variables_.clear();
  in_container_ = true;
  tell_lost(gaps, "");
}

void NpmMirror::find_lost(Enforced& enforced, const Site& site, const Disk& disk, const Value& variables) {
  const std::string file = site.absolute("~/.npmrc");
  const NpmMirror mirror(!enforced.files.read(file).allowed, site, disk, variables);
  const std::string& copy = variables[npm_copy_variable].text;
  for (const auto& registry : mirror.registries_) {
    const bool in_copy = is_npm_copy(copy) && npm_value(disk.read(copy).value_or(""), registry.key) == registry.value;
    const auto url = parse_url(registry.value);
    if (!url || in_copy || mirror.is_named_elsewhere(registry)) continue;
    enforced.lost_registries.push_back({url->endpoint.host, file, {"npm", "npx", "pnpm", "pnpx", "bun", "bunx"}});
  }
}

bool NpmMirror::is_named_elsewhere(const NpmSetting& registry) const {
  if (!value_of(variables_, registry.key).empty()) return true;
  if (!npm_value(disk_.read(site_.absolute("./.npmrc")).value_or(""), registry.key).empty()) return true;
  const std::string global = in_container_ ? "" : global_file();
  return !global.empty() && npm_value(disk_.read(global).value_or(""), registry.key) == registry.value;
}

void NpmMirror::tell_lost(const NpmSetting& registry, std::string_view remedy, GapList& gaps) const {
  if (is_named_elsewhere(registry)) return;
  gaps.add("npm-mirror",
           fmt::format("Hiding ~/.npmrc hides its setting for {{}}, so npm installs can fail. Add the setting to the "
                       "project's .npmrc{}.",
                       remedy),
           "`" + registry.key + "`");
}

void NpmMirror::tell_logins(GapList& gaps) const {
  const auto host_of = [](const std::string& address) { return parse_url(address).value_or(Url()).endpoint.host; };
  for (const auto& login : parse_npmrc(npmrc_)) {
    if (!login.is_login()) continue;
    for (const auto& registry : registries_) {
      const std::string host = host_of(registry.value);
      // A login starts with its registry's address, unless it is for the main one.
      const bool is_its = login.key.starts_with("//")
                              ? host_of("https:" + login.key.substr(0, login.key.rfind(':'))) == host
                              : registry.key == "registry";
      if (!is_its || host.empty()) continue;
      gaps.add("npm-token",
               "Sandboxed npm asks {} without your token. If reading needs one, installs fail although the forecast "
               "says they work: run them outside, or put a read-only token in the project's untracked .npmrc.",
               host);
    }
  }
}

// The file that the copy displaces, found as npm finds it; empty when npm is not installed.
std::string NpmMirror::global_file() const {
  const std::string npm = install_folder("npm", site_, disk_);
  const std::string packaged = npm.empty() ? "" : disk_.read(path::join(npm, "npmrc")).value_or("");
  const auto setting = [&](const char* key) {
    for (const auto& value : {value_of(variables_, key), npm_value(npmrc_, key), npm_value(packaged, key)}) {
      if (!value.empty()) return site_.absolute(text::replace_all(value, "${HOME}", "~"));
    }
    return std::string();
  };
  if (std::string file = setting("globalconfig"); !file.empty()) return file;
  std::string prefix = setting("prefix");
  if (prefix.empty()) prefix = install_folder("node", site_, disk_);
  return prefix.empty() ? "" : path::join(prefix, "etc/npmrc");
}

}  // namespace sandcast::targets
