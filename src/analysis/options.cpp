#include "analysis/options.hpp"

#include "base/path.hpp"

namespace sandcast::analysis {

Site local_site(const Options& options) {
  const Disk& disk = real_disk();
  std::string root = options.project.empty() ? options.cwd : options.project;
  // A folder that is not there names a recorded project, not a part of whatever repository lies above it.
  const auto repository = disk.is_directory(root) ? find_repository(disk, root) : std::nullopt;
  // A home kept in git for its dotfiles is not the project of every folder below it.
  if (repository && !path::is_within(options.home, repository->root)) root = repository->root;
  // Our variables describe our own home only.
  const std::string own_home = path::normalize(value_of(options.environment, "HOME"));
  const bool is_own_home = disk.resolve(own_home) == disk.resolve(options.home);
  Site site = site_at(disk, options.platform.value_or(this_platform()), options.home, root,
                      is_own_home ? options.environment : Environment());
  if (site.repository && site.repository->root != root) site.repository.reset();
  return site;
}

}  // namespace sandcast::analysis
