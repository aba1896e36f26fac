#include "sandbox/linux/git_excludes.hpp"

#include "base/glob.hpp"
#include "base/path.hpp"

namespace sandcast::sandbox {
namespace {

// Git reads one such file only, so ours starts with the user's, unless the sandbox hides that.
std::string personal_excludes(const Layout& layout, const Site& site) {
  const std::string file = real_disk().resolve(site.personal_git_excludes(real_disk()));
  const Layer* layer = layer_at(layout.layers, file);
  const bool is_hidden = (layer != nullptr && layer->access == Access::hidden) || path::is_within(file, "/proc");
  return is_hidden ? "" : real_disk().read(file).value_or("");
}

std::string folder_patterns(const Layout& layout, const Site& site) {
  if (!site.repository) return "";
  const std::string root = real_disk().resolve(site.repository->root);
  std::string patterns;
  for (const auto& layer : layout.layers) {
    if (!layer.placeholder || !layer.is_guard || !layer.is_folder || !path::is_within(layer.path, root)) continue;
    const std::string name = path::relative(layer.path, root);
    if (!text::contains(name, "\n")) patterns += "/" + glob::escaped(name) + "/\n";
  }
  return patterns;
}

}  // namespace

void update_excludes(const Layout& before, const Layout& layout, const Site& site, MountScript& script) {
  const std::string patterns = folder_patterns(layout, site);
  if (patterns != folder_patterns(before, site))
    script.replace_file("gitignore", personal_excludes(layout, site) + "\n" + patterns);
}

void exclude_placeholders(const Layout& layout, const Site& site, MountScript& script, Environment& environment) {
  if (!site.repository) return;
  const std::string git_dir = real_disk().resolve(site.repository->git_dir);
  const std::string patterns = folder_patterns(layout, site);
  const std::string given = value_of(environment, "GIT_CONFIG_COUNT");
  const auto count = given.empty() ? 0 : text::to_integer(given).value_or(-1);
  if (patterns.empty() || count < 0 || count > 10'000 || text::contains(git_dir, "\n")) return;

  const std::string excludes = script.add_file("gitignore", personal_excludes(layout, site) + "\n" + patterns);
  const std::string index = std::to_string(count);
  environment["GIT_CONFIG_KEY_" + index] = "includeIf.gitdir:" + glob::escaped(git_dir) + ".path";
  environment["GIT_CONFIG_VALUE_" + index] = script.add_file("gitconfig", "[core]\nexcludesFile = " + excludes + "\n");
  environment["GIT_CONFIG_COUNT"] = std::to_string(count + 1);
}

}  // namespace sandcast::sandbox
