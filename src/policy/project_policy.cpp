#include "policy/project_policy.hpp"

#include <fmt/core.h>

#include "base/path.hpp"
#include "base/sha256.hpp"

namespace sandcast::policy {

std::string fingerprint_of(std::string_view policy_text) {
  return sha256(text::clean(policy_text));
}

Acceptance acceptance_of(const Site& site, std::string_view policy_text) {
  // Worktrees share a repository's decisions.
  const std::string& repository = site.repository ? site.repository->common_dir : site.workspace;
  std::string record =
      fmt::format("sandcast acceptance 1\nsha256 {}\nrepository {}\n", fingerprint_of(policy_text), repository);
  return {path::join(site.state_dir(), "accepted/" + sha256(record)), std::move(record)};
}

std::optional<ProjectPolicy> load_project_policy(const Site& site, const Disk& disk) {
  const std::string path = path::join(site.project(), policy_file_name);
  const auto content = disk.read_config(path);
  // The shell empties the file before `sandcast export > sandcast.toml` starts.
  if (!content || text::trim(text::without_bom(*content)).empty()) return std::nullopt;
  const Acceptance acceptance = acceptance_of(site, *content);
  // A record inside the project could have come with the same clone as the file.
  const std::string project = disk.resolve(site.project());
  const bool planted =
      path::is_within(disk.resolve(acceptance.path), project) && !path::is_within(disk.resolve(site.home), project);
  return ProjectPolicy{path, parse_policy_file(*content, path),
                       !planted && disk.read(acceptance.path) == acceptance.content, *content};
}

}  // namespace sandcast::policy
