#include "broker/ancestry.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <set>

#include "base/files.hpp"
#include "base/sha256.hpp"

namespace sandcast::broker {
namespace {

constexpr std::size_t max_commits = 20'000;

// By git, whose SHA-1 notices the known ways to forge a collision.
Strings sha1_ids(const std::vector<std::string_view>& commits, const Outside& outside) {
  const TempDir folder(outside.scratch_folder);
  std::string paths;
  for (std::size_t at = 0; at < commits.size(); ++at) {
    const std::string path = fmt::format("{}/{}", folder.path(), at);
    const UniqueFd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!write_all(file.get(), commits[at])) throw net::StreamError("cannot write to " + folder.path());
    paths += path + "\n";
  }
  return text::words(
      outside.user.run("git", {"hash-object", "-t", "commit", "--literally", "--no-filters", "--stdin-paths"}, paths)
          .out);
}

}  // namespace

std::vector<std::string_view> commits_in(std::string_view batch) {
  std::vector<std::string_view> commits;
  while (!batch.empty()) {
    const auto end = batch.find('\n');
    const Strings head = text::words(batch.substr(0, end));
    const auto size = end != npos && head.size() == 3 ? text::to_integer(head[2]).value_or(-1) : -1;
    if (size < 0 || static_cast<std::size_t>(size) + 2 > batch.size() - end)
      throw net::StreamError("a malformed list of commits");
    if (commits.size() == max_commits)
      throw net::StreamError("a push may advance its branches by at most 20,000 commits");
    commits.push_back(batch.substr(end + 1, static_cast<std::size_t>(size)));
    batch.remove_prefix(end + commits.back().size() + 2);
  }
  return commits;
}

// As git reads them: only the lines that directly follow the tree's.
Strings parents_in(std::string_view commit) {
  constexpr std::string_view start = "\nparent ";
  Strings parents;
  for (auto at = commit.starts_with("tree ") ? commit.find('\n') : npos;
       at != npos && commit.substr(at).starts_with(start);) {
    const auto id = at + start.size();
    at = commit.find('\n', id);
    parents.emplace_back(commit.substr(id, at - id));
  }
  return parents;
}

Ancestry::Ancestry(std::string_view batch, bool uses_sha256, const Outside& outside) {
  const auto commits = commits_in(batch);
  Strings ids = uses_sha256 || commits.empty() ? Strings() : sha1_ids(commits, outside);
  for (const auto commit : uses_sha256 ? commits : std::vector<std::string_view>())
    ids.push_back(sha256(fmt::format("commit {}{}{}", commit.size(), '\0', commit)));
  if (ids.size() != commits.size()) throw net::StreamError("git could not check the commits of this push");
  for (std::size_t at = 0; at < ids.size(); ++at) parents_[ids[at]] = parents_in(commits[at]);
}

bool Ancestry::descends(const std::string& newer, const std::string& older) const {
  std::set<std::string> seen{newer};
  for (Strings waiting{newer}; !waiting.empty() && !seen.contains(older);) {
    const auto found = parents_.find(waiting.back());
    waiting.pop_back();
    for (const auto& parent : found == parents_.end() ? Strings() : found->second) {
      if (seen.insert(parent).second) waiting.push_back(parent);
    }
  }
  return seen.contains(older);
}

}  // namespace sandcast::broker
