#include "companion/guarded_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "base/sha256.hpp"
#include "broker/packets.hpp"

namespace sandcast::companion {
namespace {

constexpr std::size_t max_kept_changes = 256;
constexpr std::string_view plain_mode = "100644";
constexpr std::string_view program_mode = "100755";

std::string as_record(const GuardedChange& change) {
  return broker::section(
      {change.place, change.before.mode, change.before.content, change.after.mode, change.after.content});
}

std::string changes_folder(const std::string& folder) {
  return folder + "/changes";
}

bool is_in_checkout(const std::string& place, const Site& site) {
  const Strings roots = site.repository ? worktrees_of(real_disk(), *site.repository) : Strings();
  return path::normalize(place) == place && text::is_plain(place) &&
         !text::contains(text::lower(place) + "/", "/.git/") &&
         !path::is_within(place, real_disk().resolve(site.state_dir())) &&
         std::any_of(roots.begin(), roots.end(),
                     [&](const std::string& root) { return path::is_within(place, real_disk().resolve(root)); });
}

// Empty when the companion can make it.
std::string obstacle_to(const GuardedChange& change, const Enforced& enforced, const Site& site) {
  const std::string place = real_disk().spelled(change.place);
  const Decision decision = enforced.write(place);
  // A command can add to git's list of worktrees, but not to the folders that it may write.
  const auto is_around_it = [&](const Entry& grant) { return path::is_within(place, grant.value); };
  if (!is_in_checkout(place, site) ||
      std::none_of(enforced.files.writable.begin(), enforced.files.writable.end(), is_around_it) || decision.allowed ||
      !enforced.read(place).allowed)
    return "is none of the project's read-only files";
  for (const FileVersion* version : {&change.before, &change.after}) {
    if (!text::is_one_of(version->mode, {"", plain_mode, program_mode}) || version->content.size() > max_guarded_bytes)
      return "is not a plain file of at most 60 kB";
  }
  if (!change.before.mode.empty() && !change.after.mode.empty()) return "";
  std::string folder = path::parent(place);
  while (real_disk().entry_kind(folder) == FileKind::missing) folder = path::parent(folder);
  return real_disk().is_directory(folder) && !enforced.write(folder).allowed
             ? ""
             : "would be created or removed, which would take its guard off";
}

UniqueFd folder_made_at(const std::string& place) {
  if (UniqueFd folder = open_below("/", place, O_RDONLY | O_DIRECTORY); folder || errno != ENOENT) return folder;
  ::mkdirat(folder_made_at(path::parent(place)).get(), path::basename(place).c_str(), 0777);
  return open_below("/", place, O_RDONLY | O_DIRECTORY);
}

// In place, since a rename would take the guard off the file in every running sandbox.
void make(const GuardedChange& change) {
  const UniqueFd folder = folder_made_at(path::parent(change.place));
  const std::string name = path::basename(change.place);
  if (change.after.mode.empty()) {
    if (::unlinkat(folder.get(), name.c_str(), 0) != 0) throw SystemError("remove " + change.place, errno);
    return;
  }
  const UniqueFd file(
      ::openat(folder.get(), name.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666));
  struct stat facts {};
  if (::fstat(file.get(), &facts) != 0) throw SystemError("write " + change.place, errno);
  // As git does: whoever may read it may run it.
  const auto mode = static_cast<mode_t>((facts.st_mode & 0666U) |
                                        (change.after.mode == program_mode ? (facts.st_mode & 0444U) >> 2U : 0U));
  if (!write_all(file.get(), change.after.content) || ::ftruncate(file.get(), std::ssize(change.after.content)) != 0 ||
      ::fchmod(file.get(), mode) != 0)
    throw SystemError("write " + change.place, errno);
}

}  // namespace

FileVersion version_on_disk(const std::string& place) {
  const FileKind kind = real_disk().entry_kind(place);
  if (kind == FileKind::missing) return {};
  if (kind == FileKind::symlink) return {"120000", real_disk().link_target(place).value_or("")};
  net::FdStream file(kind == FileKind::file ? open_below("/", place, O_RDONLY) : UniqueFd());
  struct stat facts {};
  // A second name might lie where commands can write, or be a secret's.
  if (::fstat(file.fd(), &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_nlink != 1 ||
      static_cast<std::size_t>(facts.st_size) > max_config_bytes)
    return {"other"};
  return {std::string((facts.st_mode & S_IXUSR) != 0 ? program_mode : plain_mode),
          file.take(static_cast<std::size_t>(facts.st_size))};
}

std::string GuardedChange::digest() const {
  return sha256(as_record(*this));
}

void require_confirmed(const std::vector<GuardedChange>& changes, const ServiceRequest& request) {
  const Rule rule = rule_for(Service::guarded_files);
  Strings uses;
  Strings names;
  for (const auto& change : changes) {
    if (change.before.content.size() > max_guarded_bytes || change.after.content.size() > max_guarded_bytes ||
        changes.size() > max_guarded_changes)
      request.refuse(Service::guarded_files, "it changes more than 64 guarded files, or one of more than 60 kB");
    uses.push_back(rule.portable_id() + "\n" + change.digest());
    names.push_back(request.settings.site.portable(change.place));
  }
  const auto is_confirmed = [&](const std::string& use) { return text::is_one_of(use, request.ticket.opened); };
  if (std::all_of(uses.begin(), uses.end(), is_confirmed)) return;

  const std::string folder = changes_folder(request.settings.journal_folder);
  if (real_disk().list(folder).size() > max_kept_changes) remove_tree(folder);
  make_directories(folder, 0700);
  broker::Ruling ruling{broker::Ruling::Outcome::unconfirmed, rule.target()};
  for (const auto& change : changes) {
    ruling.operation = change.digest();
    write_hastily(path::join(folder, ruling.operation), as_record(change));
    request.gate.tell(ruling);
  }
  if (request.settings.client_can_ask) Tickets(CompanionPlaces(request.settings.site)).await(request.ticket, uses);
  throw broker::Refusal(
      fmt::format("sandcast refused this before git changed any file: it changes the guarded {}, and a person confirms "
                  "that. {} with: {}",
                  text::some_of(names, 5),
                  request.settings.client_can_ask
                      ? "Run the same command again to have the user asked. The user can also confirm it beforehand"
                      : "The user can look at the change and confirm it, for you to run the same command again,",
                  broker::fix_for(ruling, name_of(RuleKind::companion))));
}

std::optional<std::vector<GuardedChange>> kept_changes(const std::string& folder, const Strings& digests) {
  std::vector<GuardedChange> changes;
  for (const auto& digest : digests) {
    const auto record = real_disk().read(path::join(changes_folder(folder), digest));
    if (!record || sha256(*record) != digest) return std::nullopt;
    net::TextStream stream(*record);
    const Strings fields = broker::read_section(stream);
    changes.push_back({fields.at(0), {fields.at(1), fields.at(2)}, {fields.at(3), fields.at(4)}});
  }
  return changes;
}

void serve_guarded_files(const ServiceRequest& request) {
  const Strings& words = request.words;
  const Site& site = request.settings.site;
  if (words.size() % 3 != 1 || words.size() > 3 * max_guarded_changes + 1)
    throw net::StreamError("a malformed list of files, or one of more than 64");
  const Enforced enforced = request.settings.enforced();
  std::vector<GuardedChange> changes;
  for (std::size_t at = 1; at < words.size(); at += 3) {
    GuardedChange change{words[at], {}, {words[at + 1], words[at + 2]}};
    if (!path::is_absolute(change.place)) throw net::StreamError("a path that is not absolute");
    change.before = version_on_disk(change.place);
    const std::string obstacle = obstacle_to(change, enforced, site);
    if (!obstacle.empty())
      request.refuse(Service::guarded_files,
                     fmt::format("git would change {}, which {}", site.portable(change.place), obstacle));
    if (change.before != change.after) changes.push_back(std::move(change));
  }
  require_confirmed(changes, request);
  if (words[0] != "write") return;
  for (const auto& change : changes) {
    make(change);
    request.gate.tell(
        {broker::Ruling::Outcome::allowed, std::string(traits_of(Service::guarded_files).name), change.place});
  }
}

}  // namespace sandcast::companion
