#include "history/sources.hpp"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <set>
#include <system_error>
#include <utility>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "history/limits.hpp"
#include "history/results.hpp"

namespace sandcast::history {
namespace {

std::string absolute(std::string_view file) {
  return path::is_absolute(file) ? path::normalize(file) : path::join(current_directory(), file);
}

Strings agent_folders(const Query& request) {
  const auto home_of = [&](Agent agent) { return absolute(config_home(agent, request.home, request.environment)); };
  return {home_of(Agent::claude) + "/projects",
          home_of(Agent::codex) + "/sessions",
          home_of(Agent::codex) + "/archived_sessions",
          home_of(Agent::gemini) + "/tmp",
          path::join(home_of(Agent::gemini), "../.cache/.gemini/tmp"),
          home_of(Agent::openhands),
          absolute(request.home + "/.openhands-state")};
}

bool holds_events(const std::string& folder) {
  return path::basename(folder) == "events" || path::basename(path::parent(folder)) == "v1_conversations";
}

bool is_log_name(std::string_view name) {
  if (text::is_one_of(name, {"history.jsonl", "session_index.jsonl"}) || name.starts_with("._")) return false;
  return name.ends_with(".jsonl") || name.ends_with(".jsonl.zst") ||
         (name.ends_with(".json") && (name.starts_with("session-") || text::contains(name, "traj")));
}

bool lies_where_logs_do(const std::string& file) {
  const auto folder = path::parent(file);
  return path::basename(path::parent(folder)) == "projects" || path::basename(file).starts_with("rollout-") ||
         text::is_one_of(path::basename(folder), {"chats", "subagents"});
}

class Finder {
 public:
  Sources found;

  void visit(const std::string& place, const struct stat& status, int depth) {
    // Symlinks can lead in circles, or to one log twice.
    if (!seen_.emplace(status.st_dev, status.st_ino).second) return;
    if (S_ISDIR(status.st_mode)) {
      walk(place, depth);
    } else {
      found.list.push_back(
          {{place}, static_cast<std::uint64_t>(status.st_size), depth == 0 || lies_where_logs_do(place)});
    }
  }

  void note_failure(const std::string& place) {
    found.unreadable.push_back({place, 0, "cannot be read: " + std::generic_category().message(errno)});
  }

 private:
  Strings names_in(const std::string& folder) {
    Strings names;
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(folder.c_str()), ::closedir);
    if (!listing) note_failure(folder);
    while (const dirent* entry = listing ? ::readdir(listing.get()) : nullptr) {
      if (!text::is_one_of(entry->d_name, {".", "..", ".git", "node_modules", "tool-results", "event_cache"})) {
        names.emplace_back(entry->d_name);
      }
    }
    std::sort(names.begin(), names.end());
    return names;
  }

  void walk(const std::string& folder, int depth) {
    if (depth > limits::folder_depth) {
      found.unreadable.push_back({folder, 0, "lies too deep; name it with --history if it holds logs"});
      return;
    }
    const bool of_events = holds_events(folder);
    Source events{.expected = text::contains(folder, "openhands")};
    for (const auto& name : names_in(folder)) {
      const auto place = path::join(folder, name);
      struct stat status {};
      if (::stat(place.c_str(), &status) != 0) {
        if (is_log_name(name)) note_failure(place);
      } else if (of_events && name.ends_with(".json")) {
        events.files.push_back(place);
        events.bytes += static_cast<std::uint64_t>(status.st_size);
      } else if (S_ISDIR(status.st_mode) || is_log_name(name)) {
        visit(place, status, depth + 1);
      }
    }
    if (!events.files.empty()) found.list.push_back(std::move(events));
  }

  std::set<std::pair<dev_t, ino_t>> seen_;
};

}  // namespace

Sources find_sources(const Query& request) {
  Finder finder;
  const bool named = !request.paths.empty();
  Strings places = named ? request.paths : agent_folders(request);
  for (auto& place : places) place = absolute(place);
  if (named) std::sort(places.begin(), places.end());
  for (const auto& place : places) {
    struct stat status {};
    const bool present = ::stat(place.c_str(), &status) == 0;
    const int reason = errno;
    if (present) {
      finder.visit(place, status, 0);
    } else if (named) {
      throw InputError(place, "cannot be read: " + std::generic_category().message(reason),
                       "Give --history a log file, or a folder with logs below it.");
    } else if (reason != ENOENT && reason != ENOTDIR) {
      finder.note_failure(place);
    }
    // The rarer places are worth naming only when they exist.
    if (present || !contains_any(place, {"/.cache/.gemini/", "/.openhands-state", "/archived_sessions"})) {
      text::add_once(finder.found.looked_in, place);
    }
  }
  return std::move(finder.found);
}

}  // namespace sandcast::history
