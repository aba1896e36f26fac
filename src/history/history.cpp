#include "history/history.hpp"

#include <algorithm>
#include <mutex>
#include <new>
#include <numeric>
#include <set>

#include "base/parallel.hpp"
#include "history/merge.hpp"
#include "history/project.hpp"
#include "history/scanner.hpp"

namespace sandcast::history {
namespace {

// Reads the sources at `indexes` into the same places of `logs`.
void scan_all(const std::vector<Source>& sources, std::vector<std::size_t> indexes,
              const std::function<bool(const Log&)>& is_wanted, const Query& request, std::vector<Log>& logs) {
  // Big ones first, so that no thread is left alone with one at the end.
  std::stable_sort(indexes.begin(), indexes.end(),
                   [&](std::size_t left, std::size_t right) { return sources[left].bytes > sources[right].bytes; });
  std::uint64_t total = 0;
  std::uint64_t done = 0;
  for (const auto index : indexes) total += sources[index].bytes;
  std::mutex progress_lock;
  std::vector<Scanner> scanners(worker_count(request.threads));
  parallel_for(indexes.size(), request.threads, [&](std::size_t turn, unsigned worker) {
    const auto& source = sources[indexes[turn]];
    auto& log = logs[indexes[turn]];
    try {
      log = scanners[worker].scan(source, request, is_wanted);
    } catch (const std::bad_alloc&) {
      log = {.skipped_files = 1, .problems = {{source.files.front(), 0, "cannot be read: out of memory"}}};
    }
    if (!request.progress) return;
    const std::lock_guard<std::mutex> lock(progress_lock);
    request.progress(done += source.bytes, total);
  });
}

// Reads the project's sessions, then those that they show to be in its worktrees, and so on.
std::vector<Log> read_logs(const std::vector<Source>& sources, const Query& request) {
  std::vector<Log> logs(sources.size());
  std::vector<std::size_t> wanted(sources.size());
  std::iota(wanted.begin(), wanted.end(), 0);
  Project project(request.project_roots, request.home, request.environment);
  constexpr int most_rounds = 4;
  for (int round = 0; round < most_rounds && !wanted.empty(); ++round) {
    scan_all(
        sources, wanted, [&](const Log& begun) { return round > 0 || project.holds(begun); }, request, logs);
    for (const auto index : wanted) {
      if (!logs[index].left_out) project.learn_from(logs[index]);
    }
    wanted.clear();
    for (std::size_t index = 0; index < logs.size(); ++index) {
      const Log& log = logs[index];
      if (log.left_out && (project.holds(log) || project.is_related(log))) wanted.push_back(index);
    }
  }
  return logs;
}

}  // namespace

History read_history(const Query& request) {
  auto sources = find_sources(request);
  auto logs = read_logs(sources.list, request);

  History history;
  history.looked_in = std::move(sources.looked_in);
  history.skipped_files = sources.unreadable.size();
  history.problems = std::move(sources.unreadable);
  std::set<std::string> other_projects;
  const Log* without_calls = nullptr;
  bool any_call = false;
  for (std::size_t index = 0; index < logs.size(); ++index) {
    const Log& log = logs[index];
    // A log that does not say where it began may be this project's, so its problems are reported.
    if (log.left_out && !log.start_dir.empty()) {
      other_projects.insert(log.start_dir);
      continue;
    }
    if (log.agent && !log.left_out) {
      history.files += sources.list[index].files.size();
      any_call = any_call || !log.calls.empty();
      without_calls = &log;
    }
    history.skipped_lines += log.skipped_lines;
    history.skipped_files += log.skipped_files;
    history.problems.insert(history.problems.end(), log.problems.begin(), log.problems.end());
  }
  if (!any_call && without_calls != nullptr && history.problems.empty()) {
    history.problems.push_back({without_calls->file, 0,
                                "holds no shell calls, nor does any other log; if the agent ran some, its log format "
                                "has changed and a newer sandcast may read it"});
  }
  merge(logs, request, history);
  if (history.calls.empty()) history.other_projects.assign(other_projects.begin(), other_projects.end());
  return history;
}

}  // namespace sandcast::history
