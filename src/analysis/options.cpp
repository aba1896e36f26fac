#include "analysis/options.hpp"

#include "base/path.hpp"
#include "history/history.hpp"

namespace sandcast::analysis {
namespace {

Site site_as_named(const Options& options) {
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

}  // namespace

Site local_site(const Options& options) {
  // The rules that keep a home from being opened compare names, so a link must not hide that it lies in a writable
  // place.
  Site site = site_as_named(options);
  const std::string home = real_disk().resolve(site.home);
  if (!path::is_within(home, real_disk().resolve(site.workspace)) && !path::is_within(home, "/tmp")) return site;
  Options real = options;
  real.home = home;
  real.cwd = real_disk().resolve(options.cwd);
  if (!options.project.empty()) real.project = real_disk().resolve(options.project);
  return site_as_named(real);
}

history::Query history_query(const Options& options, const Site& local) {
  return {.home = options.home,
          .environment = local.environment,
          .paths = options.history,
          .since = options.since,
          .with_file_tools = options.with_file_tools,
          .threads = options.threads,
          .progress = options.progress};
}

}  // namespace sandcast::analysis
