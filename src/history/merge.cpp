#include "history/merge.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/disk.hpp"
#include "base/parallel.hpp"
#include "base/path.hpp"
#include "history/results.hpp"

namespace sandcast::history {
namespace {

using Parents = std::map<std::string_view, std::string_view>;

// The sessions among which an id names one call; "" for all. A model's ids are random, but those of Gemini CLI and
// OpenHands, and short ones from other providers behind Codex, recur in unrelated sessions.
std::string_view scope_of(const Log& log, std::string_view id, const Parents& parents) {
  constexpr std::size_t random_id_length = 20;
  if (log.agent == Agent::claude || (log.agent == Agent::codex && id.size() >= random_id_length)) return {};
  std::string_view session = log.session;
  constexpr int longest_chain = 100;
  for (int step = 0; step < longest_chain && parents.contains(session); ++step) session = parents.at(session);
  return session;
}

struct Entry {
  const Log* log;
  LoggedCall* logged;
  std::string_view scope;
  std::size_t place;  // within its log
  // Copies that let most comparisons end without following a pointer.
  std::size_t id_hash = std::hash<std::string>()(logged->call.id);
  Millis time = logged->call.time;

  auto identity() const { return std::tie(logged->call.id, scope, logged->call.command, log->agent); }
  // Among copies of one call, the least is the original.
  auto originality() const { return std::tuple(logged->copied, logged->call.time, !logged->answered); }
  auto order() const { return std::tie(logged->call.time, log->session, place, logged->call.id); }
};

void merge_calls(std::vector<Log>& logs, const Query& request, const Parents& parents, History& history) {
  std::vector<Entry> entries;
  for (auto& log : logs) {
    for (std::size_t place = 0; place < log.calls.size(); ++place) {
      entries.push_back({&log, &log.calls[place], scope_of(log, log.calls[place].call.id, parents), place});
    }
  }
  std::stable_sort(entries.begin(), entries.end(), [](const Entry& left, const Entry& right) {
    if (left.id_hash != right.id_hash) return left.id_hash < right.id_hash;
    if (left.identity() != right.identity()) return left.identity() < right.identity();
    return left.originality() != right.originality() ? left.originality() < right.originality()
                                                     : left.log->session < right.log->session;
  });
  const auto same = [](const Entry& left, const Entry& right) {
    return left.id_hash == right.id_hash && left.identity() == right.identity();
  };
  entries.erase(std::unique(entries.begin(), entries.end(), same), entries.end());
  std::stable_sort(entries.begin(), entries.end(), [](const Entry& left, const Entry& right) {
    return left.time != right.time ? left.time < right.time : left.order() < right.order();
  });

  history.calls.reserve(entries.size());
  for (const auto& entry : entries) {
    Call& call = entry.logged->call;
    if (request.since && call.time < *request.since) continue;
    if (entry.logged->powershell) {
      ++history.powershell_calls;
      continue;
    }
    call.agent = *entry.log->agent;
    call.session = entry.log->session;
    call.start_dir = entry.log->start_dir;
    if (!call.ran) call.approval = Approval::unrecorded;
    history.calls.push_back(std::move(call));
  }
}

void merge_file_uses(const std::vector<Log>& logs, const Query& request, const Parents& parents, History& history) {
  struct Use {
    Agent agent;
    const LoggedFileUse* use;
    std::string_view scope;
    auto group() const { return std::tie(use->path, agent, use->writes); }
    auto identity() const { return std::tie(use->path, agent, use->writes, use->id, scope); }
    auto order() const { return std::tie(use->path, agent, use->writes, use->id, scope, use->time); }
  };
  std::vector<Use> uses;
  for (const auto& log : logs) {
    for (const auto& use : log.file_uses) uses.push_back({*log.agent, &use, scope_of(log, use.id, parents)});
  }
  std::sort(uses.begin(), uses.end(), [](const Use& left, const Use& right) { return left.order() < right.order(); });
  const auto same = [](const Use& left, const Use& right) { return left.identity() == right.identity(); };
  uses.erase(std::unique(uses.begin(), uses.end(), same), uses.end());

  const Use* previous = nullptr;
  for (const auto& entry : uses) {
    if (request.since && entry.use->time < *request.since) continue;
    if (previous == nullptr || previous->group() != entry.group()) {
      history.file_tool_uses.push_back({.agent = entry.agent, .path = entry.use->path, .writes = entry.use->writes});
    }
    auto& total = history.file_tool_uses.back();
    ++total.count;
    total.last = std::max(total.last, entry.use->time);
    previous = &entry;
  }
}

// The home that a session in `folder` suggests, or "".
std::string home_around(const std::string& folder, const Query& request) {
  auto home = path::normalize(request.home);
  if (home != "/" && path::is_within(folder, home)) return home;
  // The user's own logs of a folder on this machine, which may well lie in someone else's home.
  if (request.home == value_of(request.environment, "HOME") && real_disk().is_directory(folder)) return home;
  if (path::is_within(folder, "/root")) return "/root";
  for (const std::string_view homes : {"/Users/", "/home/", "/var/home/", "/c/Users/"}) {
    if (folder.starts_with(homes) && !path::is_within(folder, "/Users/Shared")) {
      return folder.substr(0, folder.find('/', homes.size()));
    }
  }
  return {};
}

std::optional<Platform> platform_of(const Log& log) {
  if (log.platform) return log.platform;
  if (starts_with_any(log.start_dir, {"/Users/", "/Volumes/", "/private/", "/var/folders/"})) return Platform::macos;
  if (starts_with_any(log.start_dir + "/",
                      {"/home/", "/root/", "/var/home/", "/mnt/", "/workspace/", "/workspaces/"})) {
    return Platform::linux_os;
  }
  return std::nullopt;
}

template <typename Choice>
std::optional<Choice> winner(const std::map<Choice, std::size_t>& votes) {
  const auto most = std::max_element(votes.begin(), votes.end(),
                                     [](const auto& left, const auto& right) { return left.second < right.second; });
  return most == votes.end() ? std::nullopt : std::optional(most->first);
}

void detect_machine(const std::vector<Log>& logs, const Query& request, History& history) {
  std::map<std::string, std::size_t> homes;
  std::map<Platform, std::size_t> platforms;
  std::map<bool, std::size_t> windows;
  for (const auto& log : logs) {
    if (log.calls.empty() || log.start_dir.empty()) continue;
    if (const auto home = home_around(log.start_dir, request); !home.empty()) homes[home] += log.calls.size();
    if (const auto platform = platform_of(log)) platforms[*platform] += log.calls.size();
    windows[log.on_windows] += log.calls.size();
  }
  history.recorded_home = winner(homes);
  history.recorded_platform = winner(platforms);
  history.recorded_on_windows = winner(windows).value_or(false);
}

}  // namespace

void merge(std::vector<Log>& logs, const Query& request, History& history) {
  Parents parents;
  for (const auto& log : logs) {
    if (!log.parent_session.empty() && log.parent_session != log.session) parents[log.session] = log.parent_session;
  }
  detect_machine(logs, request, history);
  in_parallel(request.threads, {[&] { merge_calls(logs, request, parents, history); },
                                [&] { merge_file_uses(logs, request, parents, history); }});
}

}  // namespace sandcast::history
