#include "policy/project_policy.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/rows.hpp"
#include "base/sha256.hpp"

namespace sandcast::policy {
namespace {

constexpr std::string_view record_start = "sandcast acceptance ";
constexpr int record_version = 1;
constexpr std::string_view copy_kind = "accepted policy";

bool is_recorded(const Acceptance& acceptance, const Disk& disk) {
  const std::string record = disk.read(acceptance.path).value_or("");
  const std::string head = record.substr(0, record.find('\n'));
  const auto version =
      head.starts_with(record_start) ? text::to_integer(head.substr(record_start.size())).value_or(0) : 0;
  if (version > record_version) {
    throw InputError(acceptance.path, fmt::format("a newer sandcast wrote this acceptance (version {})", version),
                     "Upgrade sandcast.");
  }
  return record == acceptance.content;
}

std::string copy_path(const Site& site, const Disk& disk, const std::string& checkout) {
  return path::join(site.state_dir(), "policies/" + sha256(disk.resolve(checkout)));
}

// An undo may have taken its acceptance back.
std::optional<std::string> accepted_text_in(const std::string& checkout, const Site& site, const Disk& disk) {
  const std::string path = copy_path(site, disk, checkout);
  const auto copy = disk.read_config(path);
  if (!copy) return std::nullopt;
  const Rows rows = parse_rows(copy_kind, *copy, path);
  if (rows.size() != 1 || rows[0].size() != 1) fail_as_damaged(copy_kind, path);
  return is_recorded(acceptance_of(site, disk, rows[0][0]), disk) ? std::optional(rows[0][0]) : std::nullopt;
}

}  // namespace

std::string fingerprint_of(std::string_view policy_text) {
  return sha256(text::clean(policy_text));
}

std::string ProjectPolicy::short_fingerprint() const {
  return fingerprint_of(text).substr(0, 16);
}

Acceptance acceptance_of(const Site& site, const Disk& disk, std::string_view policy_text) {
  // Worktrees share a repository's decisions.
  const std::string repository = disk.resolve(site.repository ? site.repository->common_dir : site.workspace);
  const std::string subject = fmt::format("sha256 {}\nrepository {}\n", fingerprint_of(policy_text), repository);
  return {path::join(site.state_dir(), "accepted/" + sha256(subject)),
          fmt::format("{}{}\n{}", record_start, record_version, subject)};
}

Acceptance accepted_copy(const Site& site, const Disk& disk, std::string_view policy_text) {
  return {copy_path(site, disk, site.repository ? site.repository->git_dir : site.workspace),
          format_rows(copy_kind, {{text::clean(policy_text)}})};
}

PolicyFile load_given_policy(const std::string& path) {
  const auto content = real_disk().read_config(path);
  if (!content) throw InputError(path, "no such file", "`sandcast export --target sandcast` prints one.");
  return parse_policy_file(*content, path);
}

std::optional<ProjectPolicy> load_project_policy(const Site& site, const Disk& disk) {
  const std::string path = path::join(site.project(), policy_file_name);
  const std::string content = disk.read_config(path).value_or("");
  // A record inside the project could have come with the same clone as the file.
  const std::string project = disk.resolve(site.project());
  const bool planted =
      path::is_within(disk.resolve(site.state_dir()), project) && !path::is_within(disk.resolve(site.home), project);
  const auto accepted_in = [&](const std::string& checkout) {
    return planted ? std::nullopt : accepted_text_in(checkout, site, disk);
  };
  const bool is_linked = site.repository && site.repository->is_linked_worktree();
  const auto of_main = is_linked ? accepted_in(site.repository->common_dir) : std::nullopt;
  auto accepted = accepted_in(site.repository ? site.repository->git_dir : site.workspace);
  if (!accepted) accepted = of_main;
  const auto parse = [&](const std::string& text) {
    PolicyFile file = parse_policy_file(text, path);
    // Worktrees may share a config, so what is refused in the main one is refused in all.
    if (of_main) file.refused.add_all(parse_policy_file(*of_main, path).refused);
    return file;
  };
  // The shell empties the file before `sandcast export > sandcast.toml` starts.
  if (text::trim(text::without_bom(content)).empty()) {
    if (!accepted) return std::nullopt;
    return ProjectPolicy{path, parse(*accepted), true, *accepted, {}, true};
  }
  ProjectPolicy loaded{path, parse(content), false, content};
  // Content that was accepted once, and replaced since, must not come back with a checkout.
  loaded.trusted = accepted ? fingerprint_of(*accepted) == fingerprint_of(content)
                            : !planted && is_recorded(acceptance_of(site, disk, content), disk);
  if (accepted && !loaded.trusted) loaded.last_accepted = parse_policy_file(*accepted, path);
  loaded.lacks_copy = loaded.trusted && !accepted;
  return loaded;
}

}  // namespace sandcast::policy
