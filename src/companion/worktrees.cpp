#include "companion/worktrees.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <mutex>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "companion/guarded_files.hpp"
#include "targets/common/survey.hpp"
#include "targets/common/worktree_guards.hpp"

namespace sandcast::companion {
namespace {

constexpr std::size_t max_guarded_files = 10'000;

// These follow no link, in `place` or on the way to it.
bool make_folder_at(const std::string& place) {
  return ::mkdirat(open_below("/", path::parent(place), O_RDONLY | O_DIRECTORY).get(), path::basename(place).c_str(),
                   0777) == 0;
}

bool make_file_at(const std::string& place, const std::string& content) {
  const UniqueFd file = open_below("/", place, O_WRONLY | O_CREAT | O_EXCL);
  return file && write_all(file.get(), content);
}

void remove_all_at(const std::string& place) {
  const UniqueFd folder = open_below("/", path::parent(place), O_RDONLY | O_DIRECTORY);
  if (!folder) throw SystemError("remove " + place, errno);
  std::error_code error;
  std::filesystem::remove_all(fmt::format("/proc/self/fd/{}/{}", folder.get(), path::basename(place)), error);
  if (error) throw SystemError("remove " + place, error.value());
}

class Registrar {
 public:
  explicit Registrar(const ServiceRequest& request)
      : request_(request),
        site_(request.settings.site),
        enforced_(request.settings.enforced()),
        name_(request.words.at(1)),
        git_dir_(request.ticket.repository + "/worktrees/" + name_),
        record_(request.settings.folder + "/worktrees/" + name_) {
    if (!site_.repository || name_.empty() || name_.starts_with('.') || text::contains(name_, "/") ||
        !text::is_plain(name_))
      refuse("that is no name of a worktree");
    if (!enforced_.files.write(request.ticket.repository + "/refs").allowed)
      refuse("commands may not change this repository");
  }

  void add(const std::string& root) const {
    if (!may_hold_worktree(root) || real_disk().entry_kind(root + "/.git") != FileKind::file ||
        is_named_by_config(root) || holds_secret(root) || holds_worktree(root, ""))
      refuse("a worktree can be added only in a new folder where commands may write");
    require_confirmed(changes_in(root), request_);
    make_folder_at(path::parent(git_dir_));
    if (!make_folder_at(git_dir_)) throw SystemError("create " + git_dir_, errno);
    try {
      ::unlinkat(open_below("/", root, O_RDONLY | O_DIRECTORY).get(), ".git", 0);
      if (!make_file_at(git_dir_ + "/commondir", "../..\n") || !make_file_at(git_dir_ + "/gitdir", root + "/.git\n") ||
          !make_file_at(git_dir_ + "/config.worktree", "") ||
          !make_file_at(root + "/.git", "gitdir: " + git_dir_ + "\n"))
        throw SystemError("add the worktree " + root, errno);
      const Strings stand_ins = make_stand_ins(root);
      if (!request_.settings.guard_calls()) refuse("the worktree's guards could not be mounted");
      // Until now a command could still change them.
      require_confirmed(changes_in(root, stand_ins), request_);
      if (version_on_disk(git_dir_ + "/commondir").content != "../..\n" ||
          version_on_disk(git_dir_ + "/config.worktree") != FileVersion{"100644"} ||
          version_on_disk(git_dir_ + "/gitdir").content != root + "/.git\n" ||
          version_on_disk(root + "/.git").content != "gitdir: " + git_dir_ + "\n")
        refuse("the worktree was changed while it was being added");
    } catch (const std::exception&) {
      remove_all_at(git_dir_);
      throw;
    }
    make_directories(path::parent(record_), 0700);
    write_hastily(record_, root);
    tell("add " + root);
  }

  // With `keeps_files` only git's entry goes, and only one that leads to no checkout of its own.
  void remove(bool keeps_files) const {
    const auto listed = targets::linked_worktrees(*site_.repository, real_disk());
    const auto found = std::find_if(listed.begin(), listed.end(), [&](const auto& one) { return one.name == name_; });
    if (found == listed.end()) refuse("git lists no such worktree");
    const std::string& root = found->root;
    const bool has_checkout = !root.empty() && real_disk().entry_kind(root + "/.git") != FileKind::missing;
    if (keeps_files && has_checkout) {
      if (text::trim(version_on_disk(root + "/.git").content).ends_with("/worktrees/" + name_))
        refuse("that worktree is in use");
    } else if (has_checkout) {
      // A command may have listed any folder, to have a guarded file in it deleted.
      const bool is_vouched_for =
          real_disk().read(record_) == root || !enforced_.files.write(git_dir_ + "/commondir").allowed;
      const std::string pointer(text::trim(version_on_disk(root + "/.git").content));
      if (!pointer.starts_with("gitdir: ") ||
          real_disk().resolve(path::join(root, pointer.substr(pointer.find(' ') + 1))) != git_dir_)
        refuse(site_.portable(root) + " is no longer that worktree");
      if (!may_hold_worktree(root) || holds_worktree(root, name_) || (!is_vouched_for && holds_secret(root)))
        refuse(fmt::format("{} lies where commands may not write, or holds files that they may not remove",
                           site_.portable(root)));
      if (is_named_by_config(root))
        refuse(fmt::format("the agent's config guards files in {}, and needs another apply once that is gone",
                           site_.portable(root)));
      remove_all_at(root);
    } else if (real_disk().exists(git_dir_ + "/locked")) {
      refuse("the worktree is locked");
    }
    remove_all_at(git_dir_);
    // As git does, unless it is a mount in the calls.
    if (enforced_.files.write(path::parent(git_dir_)).allowed)
      ::unlinkat(open_below("/", request_.ticket.repository, O_RDONLY | O_DIRECTORY).get(), "worktrees", AT_REMOVEDIR);
    ::unlink(record_.c_str());
    tell("remove " + root);
  }

 private:
  [[noreturn]] void refuse(const std::string& reason) const { request_.refuse(Service::worktrees, reason); }

  void tell(const std::string& operation) const {
    request_.gate.tell({broker::Ruling::Outcome::allowed, std::string(traits_of(Service::worktrees).name), operation});
  }

  bool may_hold_worktree(const std::string& root) const {
    const Disk& disk = real_disk();
    const std::string& repository = request_.ticket.repository;
    return path::is_absolute(root) && text::is_plain(root) && disk.resolve(path::normalize(root)) == root &&
           enforced_.write(root).allowed && enforced_.write(path::parent(root)).allowed &&
           !path::is_within(root, repository) && !path::is_within(repository, root) &&
           !path::is_within(disk.resolve(site_.workspace), root);
  }

  // Codex does not start once two paths that its config names lie in a folder that is gone.
  bool is_named_by_config(const std::string& root) const {
    const auto lies_there = [&](const Entry& guard) {
      // Claude Code finds some for itself, by their names, in any folder of its own.
      const bool is_found_by_name = guard.is_built_in() && path::is_within(root, site_.workspace);
      return !is_found_by_name && path::is_within(guard.value, root) && real_disk().exists(guard.value);
    };
    return std::any_of(enforced_.files.read_only.begin(), enforced_.files.read_only.end(), lies_there) ||
           std::any_of(enforced_.files.hidden.begin(), enforced_.files.hidden.end(), lies_there);
  }

  bool holds_worktree(const std::string& root, const std::string& but) const {
    const auto listed = targets::linked_worktrees(*site_.repository, real_disk());
    return std::any_of(listed.begin(), listed.end(), [&](const targets::LinkedWorktree& one) {
      return one.name != but && !one.root.empty() && path::is_within(one.root, root) && real_disk().exists(one.root);
    });
  }

  bool holds_secret(const std::string& root) const {
    const Entries hidden = targets::guards_moved_to(root, enforced_.files, site_, real_disk()).hidden;
    return std::any_of(hidden.begin(), hidden.end(),
                       [](const Entry& secret) { return real_disk().exists(secret.value); });
  }

  // The guarded files there that are not as they are in the agent's own checkout.
  std::vector<GuardedChange> changes_in(const std::string& root, const Strings& stand_ins = {}) const {
    Strings places;
    for (const auto& guard : targets::guards_moved_to(root, enforced_.files, site_, real_disk()).read_only)
      places.push_back(guard.value);
    const std::size_t guards = places.size();
    const auto is_tracked = [&](const std::string& file) {
      return real_disk().is_file(file) && !targets::Survey(site_, real_disk()).tracked(file).empty();
    };
    std::vector<GuardedChange> changes;
    for (std::size_t at = 0; at < places.size(); ++at) {
      const std::string place = places[at];
      if (places.size() > max_guarded_files) refuse("the worktree has more than 10,000 guarded files");
      if (real_disk().entry_kind(place) == FileKind::directory) {
        for (const auto& name : real_disk().list(place)) places.push_back(path::join(place, name));
        continue;
      }
      const std::string own = path::rebase(place, root, real_disk().resolve(site_.project()));
      GuardedChange change{place, enforced_.read(own).allowed ? version_on_disk(own) : FileVersion(),
                           version_on_disk(place)};
      if (change.after.mode == "other") refuse(site_.portable(place) + " is guarded, and is not a plain file");
      const bool is_stand_in = text::is_one_of(place, stand_ins) && change.after.content == stand_in_for(place);
      // One that is missing gets no guard, unless a stand-in or a guarded folder takes its place.
      const bool stays_open = change.after.mode.empty() && at < guards && is_tracked(own) &&
                              !(is_settings_file(place) && targets::Survey(site_, real_disk()).ignored(own));
      if ((stays_open || !change.after.mode.empty()) && change.after != change.before && !is_stand_in)
        changes.push_back(std::move(change));
    }
    return changes;
  }

  static bool is_settings_file(const std::string& file) {
    return text::is_one_of(path::basename(file), {".mcp.json", "settings.json", "settings.local.json"});
  }

  static std::string stand_in_for(const std::string& file) {
    return path::basename(file) == ".mcp.json" ? "{ \"mcpServers\": {} }\n" : "{}\n";
  }

  // A mount needs something to lie on. What the agent's own checkout has for that is made here too, if git passes over
  // it.
  Strings make_stand_ins(const std::string& root) const {
    Site there = site_;
    there.workspace = there.repository->root = root;
    targets::Survey survey(there, real_disk());
    const Strings hooks_folders = there.moved_hooks_folders(real_disk());
    Strings made;
    for (const auto& guard : targets::guards_moved_to(root, enforced_.files, site_, real_disk()).read_only) {
      const std::string& place = guard.value;
      const bool is_file = is_settings_file(place);
      const bool holds_hooks = std::any_of(hooks_folders.begin(), hooks_folders.end(),
                                           [&](const std::string& folder) { return path::is_within(folder, place); });
      const bool is_kept_folder = real_disk().is_directory(path::rebase(place, root, site_.project()));
      if (real_disk().exists(place) || !(holds_hooks || is_kept_folder || (is_file && survey.ignored(place)))) continue;
      if (is_file) make_folder_at(path::parent(place));
      if (is_file ? make_file_at(place, stand_in_for(place)) : make_folder_at(place)) made.push_back(place);
    }
    return made;
  }

  const ServiceRequest& request_;
  const Site& site_;
  Enforced enforced_;
  std::string name_;
  std::string git_dir_;
  std::string record_;  // that it was added here
};

}  // namespace

void serve_worktrees(const ServiceRequest& request) {
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  const Strings& words = request.words;
  if (words.size() == 3 && words[0] == "add") return Registrar(request).add(words[2]);
  if (words.size() == 2 && (words[0] == "remove" || words[0] == "prune"))
    return Registrar(request).remove(words[0] == "prune");
  request.refuse(Service::worktrees, "it is no request to add or remove a worktree");
}

bool has_worktrees_to_guard(const Companion& rules, const Site& site) {
  return rules.serves(Service::worktrees) && site.repository &&
         !real_disk().list(site.repository->common_dir + "/worktrees").empty();
}

FileRules rules_for_worktrees(const Enforced& enforced) {
  for (const auto& guard : enforced.companion.files.read_only) {
    if (path::basename(guard.value) == "config.worktree") make_file_at(guard.value, "");
  }
  return enforced.companion.files;
}

}  // namespace sandcast::companion
