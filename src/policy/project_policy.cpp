#include "policy/project_policy.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/sha256.hpp"

namespace sandcast::policy {
namespace {

constexpr std::string_view record_start = "sandcast acceptance ";
constexpr int record_version = 1;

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

PolicyFile load_given_policy(const std::string& path) {
  const auto content = real_disk().read_config(path);
  if (!content) throw InputError(path, "no such file", "`sandcast export --target sandcast` prints one.");
  return parse_policy_file(*content, path);
}

std::optional<ProjectPolicy> load_project_policy(const Site& site, const Disk& disk) {
  const std::string path = path::join(site.project(), policy_file_name);
  const auto content = disk.read_config(path);
  // The shell empties the file before `sandcast export > sandcast.toml` starts.
  if (!content || text::trim(text::without_bom(*content)).empty()) return std::nullopt;
  const Acceptance acceptance = acceptance_of(site, disk, *content);
  // A record inside the project could have come with the same clone as the file.
  const std::string project = disk.resolve(site.project());
  const bool planted =
      path::is_within(disk.resolve(acceptance.path), project) && !path::is_within(disk.resolve(site.home), project);
  return ProjectPolicy{path, parse_policy_file(*content, path), !planted && is_recorded(acceptance, disk), *content};
}

}  // namespace sandcast::policy
