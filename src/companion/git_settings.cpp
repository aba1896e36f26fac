#include "companion/git_settings.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <thread>

#include "base/files.hpp"
#include "base/path.hpp"
#include "broker/push.hpp"
#include "companion/sessions.hpp"
#include "model/companion.hpp"
#include "model/rules_file.hpp"
#include "net/stream.hpp"

namespace sandcast::companion {
namespace {

constexpr std::size_t max_changes = 500;
constexpr std::size_t max_value_bytes = 4096;

bool is_known_remote(const std::string& value, const GitConfig& config, const broker::Gate& gate) {
  const auto remote = Remote::parse(value);
  return value == "." || config.get("remote." + value + ".url") ||
         (remote && (remote->is_ssh || !text::contains(value, "@")) && gate.knows(remote->repository()));
}

// git resolves a relative one against a remote's address.
bool is_submodule_address(const std::string& key, const std::string& value, const GitConfig& config,
                          const GitConfig& submodules) {
  const std::string given = submodules.get(key).value_or("");
  if (!given.starts_with("./") && !given.starts_with("../"))
    return value == given && !given.starts_with('-') && !text::contains(given, "::");
  const auto as_path = [](const std::string& address) {
    return path::normalize("/" + text::replace_all(address, ":", "/"));
  };
  return std::any_of(config.settings.begin(), config.settings.end(), [&](const GitSetting& remote) {
    const auto theirs = Remote::parse(remote.value);
    const auto ours = Remote::parse(value);
    const bool is_same_place = theirs ? ours && ours->server == theirs->server : path::is_absolute(value);
    return remote.key.starts_with("remote.") && remote.key.ends_with(".url") && is_same_place &&
           as_path(remote.value + "/" + given) == as_path(value);
  });
}

// A git outside that is changing the config has put the new one into the lock. A client's placeholder there is empty.
void wait_for_git(const std::string& config) {
  struct stat lock {};
  for (int waited = 0; ::lstat((config + ".lock").c_str(), &lock) == 0 && S_ISREG(lock.st_mode) && lock.st_size > 0;
       ++waited) {
    if (waited == 100) throw broker::Refusal("sandcast cannot change " + config + " while another git holds its lock.");
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

}  // namespace

Strings as_words(const std::vector<SettingChange>& changes) {
  Strings words;
  for (const auto& [key, value] : changes)
    words.insert(words.end(), {value ? "set" : "unset", key, value.value_or("")});
  return words;
}

std::vector<SettingChange> changes_in(const Strings& words) {
  if (words.size() % 3 != 0 || words.size() > 3 * max_changes)
    throw net::StreamError("a malformed list of settings, or one of more than 500");
  std::vector<SettingChange> changes;
  for (std::size_t at = 0; at < words.size(); at += 3)
    changes.push_back({words[at + 1], words[at] == "set" ? std::optional(words[at + 2]) : std::nullopt});
  return changes;
}

std::vector<GitSetting> settings_in(std::string_view listing) {
  std::vector<GitSetting> settings;
  for (const auto record : text::split(listing, '\0')) {
    const auto end = std::min(record.find('\n'), record.size());
    if (end > 0)
      settings.push_back(
          {std::string(record.substr(0, end)), std::string(record.substr(std::min(end + 1, record.size())))});
  }
  return settings;
}

std::string why_not_written(const SettingChange& change, const GitConfig& config, const GitConfig& submodules,
                            const broker::Gate& gate) {
  static const Node table = rules_file("git-settings.toml");
  const std::string& key = change.key;
  const auto first = key.find('.');
  const auto last = key.rfind('.');
  const bool has_name = first != last && text::is_plain(key) && key.size() < max_value_bytes;
  const std::string form = has_name ? table["keys"][key.substr(0, first) + ".*" + key.substr(last)].text : "";
  const bool is_of_branch = has_name && key.starts_with("branch.");
  // A branch that is renamed takes along whatever the user has set for it.
  const auto is_the_same_for_another = [&](const GitSetting& other) {
    return other.key.starts_with("branch.") && other.key.ends_with(key.substr(last)) && other.value == change.value;
  };
  if (is_of_branch &&
      (!change.value || std::any_of(config.settings.begin(), config.settings.end(), is_the_same_for_another)))
    return "";
  if (form.empty()) return "git's config stays read-only, since a key there can run a program or redirect a transfer";
  if (!change.value) return "";

  const std::string& value = *change.value;
  const bool is_sound = form == "remote"      ? is_known_remote(value, config, gate)
                        : form == "ref"       ? broker::is_ref_name(value)
                        : form == "name"      ? broker::is_ref_name("refs/heads/" + value)
                        : form == "choice"    ? text::is_one_of(value, {"true", "false", "merges"})
                        : form == "submodule" ? is_submodule_address(key, value, config, submodules)
                                              : true;
  if (is_sound && value.size() < max_value_bytes && text::is_plain(text::replace_all(value, "\n", " "))) return "";
  return form == "remote"      ? "its value is none of the repository's remotes"
         : form == "submodule" ? "its value is not the address in .gitmodules"
                               : "its value is not one that the key takes";
}

void write_git_settings(const std::string& config, const std::vector<SettingChange>& changes, const Site& site,
                        const broker::Gate& gate, const broker::User& user, const std::string& scratch_folder) {
  const std::string root = site.repository ? real_disk().resolve(site.repository->common_dir) : "";
  const bool is_own = config == root + "/config";
  const bool is_known = is_own || (path::is_within(config, root + "/modules") && config.ends_with("/config"));
  if (root.empty() || !is_known || path::normalize(config) != config)
    throw broker::Refusal("sandcast writes only this project's git config.");
  // One at a time, among all of this user's companions.
  const UniqueFd turn = private_lock(CompanionPlaces(site).root + "/lock");
  ::flock(turn.get(), LOCK_EX);
  wait_for_git(config);
  net::FdStream file(open_below(root, config, O_RDWR));
  struct stat facts {};
  if (::fstat(file.fd(), &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_nlink != 1 ||
      static_cast<std::size_t>(facts.st_size) > max_config_bytes)
    throw broker::Refusal("sandcast cannot change " + config + ", which is not a plain file.");
  const std::string before = file.take(static_cast<std::size_t>(facts.st_size));

  const TempDir scratch(scratch_folder);
  const std::string draft = scratch.path() + "/config";
  write_hastily(draft, before);
  const auto settings_of = [&](const std::string& path) {
    return GitConfig{settings_in(user.run("git", {"config", "--file", path, "--list", "-z"}).out)};
  };
  const GitConfig current = settings_of(draft);
  const GitConfig submodules = is_own ? settings_of(site.project() + "/.gitmodules") : GitConfig();
  for (const auto& change : changes) {
    const std::string problem = why_not_written(change, current, submodules, gate);
    if (!problem.empty())
      throw broker::Refusal(gate.never("git's config", fmt::format("it sets {}, and {}", change.key, problem)));
    const ProcessResult done = user.run(
        "git", change.value ? Strings{"config", "--file", draft, "--replace-all", "--", change.key, *change.value}
                            : Strings{"config", "--file", draft, "--unset-all", "--", change.key});
    if (done.status != 0 && change.value) throw broker::Refusal("sandcast: " + done.err);
  }
  // In place, since a rename would take the guard off the file in every running sandbox. One write replaces all of the
  // old text, so that a kill before the truncation leaves only blank lines over.
  const auto written = real_disk().read(draft);
  if (!written) throw broker::Refusal("sandcast does not let " + config + " grow past 8 MB.");
  const std::string& after = *written;
  const std::string padded = after + std::string(before.size() - std::min(before.size(), after.size()), '\n');
  if (::pwrite(file.fd(), padded.data(), padded.size(), 0) != std::ssize(padded)) {
    const int error = errno;
    const bool is_whole = ::pwrite(file.fd(), before.data(), before.size(), 0) == std::ssize(before) &&
                          ::ftruncate(file.fd(), std::ssize(before)) == 0;
    throw SystemError(is_whole ? "write " + config : "write or restore " + config, error);
  }
  if (::ftruncate(file.fd(), std::ssize(after)) != 0) throw SystemError("write " + config, errno);
  for (const auto& change : changes) gate.tell({broker::Ruling::Outcome::allowed, "git's config", change.key});
}

}  // namespace sandcast::companion
