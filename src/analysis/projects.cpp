#include "analysis/projects.hpp"

#include <algorithm>
#include <map>

#include "base/path.hpp"
#include "history/history.hpp"
#include "targets/common/survey.hpp"

namespace sandcast::analysis {

std::vector<Options> each_project(const Options& options) {
  const Site local = local_site(options);
  const history::History history = history::read_history(history_query(options, local));
  std::map<std::string, std::size_t> starts;
  for (const auto& call : history.calls) ++starts[call.start_dir];
  std::map<std::string, std::size_t> calls;
  for (const auto& [folder, count] : starts) {
    if (!path::is_absolute(folder) || !real_disk().is_directory(folder)) continue;
    const Site site = site_at(real_disk(), local.platform, local.home, folder, local.environment);
    // A home that is a repository of dotfiles is no project.
    if (site.repository && !path::is_within(site.home, site.project()))
      calls[real_disk().resolve(targets::main_project(site))] += count;
  }
  std::vector<Options> each;
  for (const auto& entry : calls) {
    each.push_back(options);
    each.back().all_projects = false;
    each.back().project = entry.first;
  }
  std::stable_sort(each.begin(), each.end(),
                   [&](const Options& a, const Options& b) { return calls.at(a.project) > calls.at(b.project); });
  return each;
}

}  // namespace sandcast::analysis
