#include "targets/common/npm_settings.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "base/sha256.hpp"
#include "model/host.hpp"
#include "targets/common/literal.hpp"
#include "targets/common/npmrc.hpp"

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

// What npm goes by, for a command that has the site's variables and these.
class NpmSetup {
 public:
  NpmSetup(Site site, const Disk& disk, const std::vector<SetVariable>& set) : site_(std::move(site)), disk_(disk) {
    const auto note = [&](std::string_view name, const std::string& value) {
      constexpr std::string_view prefix = "npm_config_";
      const std::string lowered = text::lower(name);
      if (!lowered.starts_with(prefix) || value.empty()) return;
      if (is_npm_copy(value)) copy = value;
      if (!is_npm_copy(value)) variables[text::replace_all(lowered.substr(prefix.size()), "_", "-")] = value;
    };
    for (const auto& [name, value] : site_.environment) note(name, value);
    for (const auto& variable : set) note(variable.name, variable.value);
    const std::string file = site_.absolute("~/.npmrc");
    const std::string moved = value_of(variables, "userconfig");
    if (moved.empty() || site_.absolute(moved) == file) npmrc = disk.read(file).value_or("");
  }

  // The content of npm's own global file, found as npm finds it; empty when npm is not installed.
  std::string global_settings() const {
    const std::string npm = install_folder("npm", site_, disk_);
    const std::string packaged = npm.empty() ? "" : disk_.read(path::join(npm, "npmrc")).value_or("");
    const auto setting = [&](const char* key) {
      for (const auto& value : {value_of(variables, key), npm_value(npmrc, key), npm_value(packaged, key)}) {
        if (!value.empty()) return site_.absolute(text::replace_all(value, "${HOME}", "~"));
      }
      return std::string();
    };
    const std::string prefix = setting("prefix").empty() ? install_folder("node", site_, disk_) : setting("prefix");
    const std::string file =
        setting("globalconfig").empty() && !prefix.empty() ? path::join(prefix, "etc/npmrc") : setting("globalconfig");
    return file.empty() ? "" : disk_.read(file).value_or("");
  }

  Environment variables;  // by the key that they set
  std::string npmrc;      // the content of ~/.npmrc, unless npm is sent elsewhere
  std::string copy;       // the path of sandcast's, if a variable names one

 private:
  Site site_;
  const Disk& disk_;
};

std::string host_of(const std::string& address) {
  return parse_url(address).value_or(Url()).endpoint.host;
}

void tell_logins(const std::vector<NpmSetting>& settings, GapList& gaps) {
  for (const auto& login : settings) {
    for (const auto& registry : login.is_login() ? settings : std::vector<NpmSetting>()) {
      const std::string host = registry.names_registry() ? host_of(registry.value) : "";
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

}  // namespace

bool is_npm_copy(std::string_view path) {
  return text::contains(path, "/sandcast/npm/");
}

std::optional<RenderedFile> npm_copy_for(const Policy& policy, const Site& site, const Disk& disk,
                                         const Options& options, NpmCopyRequest request, GapList& gaps) {
  const NpmSetup npm(site, disk, request.variables);
  const std::string kept = harmless_npm_settings(npm.npmrc);
  if (kept.empty() || policy.find(RuleKind::deny_read, "~/.npmrc") == nullptr) return std::nullopt;
  // One for each config, so that an undo in one project leaves the others theirs.
  const std::string copy = path::join(site.state_dir(), "npm/" + sha256(request.config).substr(0, 12) + ".npmrc");
  std::string content = "; Written by `sandcast apply` from npm's global file and ~/.npmrc. Put no token here.\n";
  std::string& obstacle = request.obstacle;
  for (const auto& setting : parse_npmrc(npm.global_settings())) {
    if (setting.could_hold_credential())
      obstacle = "npm's global file has a login. Move them there (`npm config set --global`)";
    content += setting.line + "\n";
  }
  content += kept;
  if (npm.variables.contains("globalconfig"))
    obstacle = "you set NPM_CONFIG_GLOBALCONFIG. Add them to the file that it names";
  if (!is_literal_path(copy))
    obstacle = "the config could not name it. Set XDG_STATE_HOME to a folder with a plain name";
  if (obstacle.empty() && options.exported && disk.read(copy) != content)
    obstacle = "an export writes none. Use `sandcast apply`";
  if (!obstacle.empty()) {
    gaps.add("npm-mirror", "Sandboxed npm gets no copy of the settings in ~/.npmrc, as {}.", obstacle);
    return std::nullopt;
  }
  tell_logins(parse_npmrc(npm.npmrc), gaps);
  return RenderedFile{copy, content,
                      "npm's settings without the secrets, since ~/.npmrc is hidden (commands that run outside still "
                      "use ~/.npmrc; apply again when you change it)"};
}

void find_lost_npm_settings(Enforced& enforced, const Site& site, const Disk& disk, GapList& gaps) {
  const std::string file = site.absolute("~/.npmrc");
  if (enforced.files.read(file).allowed || !disk.is_file(file)) return;
  Site inside = site;
  std::erase_if(inside.environment, [&](const auto& variable) { return enforced.unsets(variable.first); });
  const NpmSetup npm(std::move(inside), disk, enforced.set_env);
  const std::string global = npm.copy.empty() ? npm.global_settings() : disk.read(npm.copy).value_or("");
  const std::string in_project = disk.read(site.absolute("./.npmrc")).value_or("");
  const std::vector<NpmSetting> passed_on = parse_npmrc(global);
  for (const auto& setting : parse_npmrc(npm.npmrc)) {
    const auto is_same = [&](const NpmSetting& other) {
      return other.key == setting.key && other.value == setting.value;
    };
    const bool is_overruled = npm.variables.contains(setting.key) || !npm_value(in_project, setting.key).empty();
    if (!setting.is_wanted_inside() || is_overruled || std::any_of(passed_on.begin(), passed_on.end(), is_same))
      continue;
    if (!setting.names_registry()) {
      gaps.add("lost-settings", "Hiding ~/.npmrc hides {}, so npm works without. Add them to the project's .npmrc.",
               "`" + setting.key + "`");
      continue;
    }
    gaps.add("npm-mirror",
             "Hiding ~/.npmrc hides its setting for {}, so npm installs can fail. Add the setting, with no credential "
             "in it, to the project's .npmrc.",
             "`" + setting.key + "`");
    enforced.lost_registries.push_back({host_of(setting.value), file, {"npm", "npx", "pnpm", "pnpx", "bun", "bunx"}});
  }
}

}  // namespace sandcast::targets
