#include "history/project.hpp"

#include <algorithm>

#include "base/git_queries.hpp"
#include "base/path.hpp"
#include "history/limits.hpp"
#include "history/results.hpp"
#include "model/host.hpp"

namespace sandcast::history {
namespace {

// "host/owner/name", the same for SSH and HTTPS.
std::string repository_name(std::string_view remote) {
  const auto url = parse_url(remote);
  if (!url) return {};
  auto name = text::lower(path::normalize("/" + url->endpoint.host + "/" + url->path));
  if (name.ends_with(".git")) name.resize(name.size() - 4);
  return name;
}

// Where worktree managers put the worktrees of `root`.
bool is_managed_worktree(const std::string& folder, const std::string& root) {
  for (const auto* suffix : {"__worktrees", ".worktrees", "-worktrees"}) {
    if (path::is_within(folder, root + suffix)) return true;
  }
  const auto name = "/" + path::basename(root) + "/";
  const auto place = folder + "/";
  for (const auto* manager : {"/conductor/workspaces", "/.cursor/worktrees", "/.claude-worktrees"}) {
    if (text::contains(place, manager + name)) return true;
  }
  constexpr std::string_view codex = "/.codex/worktrees/";  // then an id, then the name
  const auto at = place.find(codex);
  if (at == std::string::npos) return false;
  const auto id_end = place.find('/', at + codex.size());
  return id_end != std::string::npos && std::string_view(place).substr(id_end).starts_with(name);
}

std::string_view unquoted(std::string_view word) {
  if (word.ends_with(';')) word.remove_suffix(1);
  const bool quoted = word.size() >= 2 && (word.front() == '"' || word.front() == '\'') && word.back() == word.front();
  return quoted ? word.substr(1, word.size() - 2) : word;
}

// Empty when the word needs a shell to work out.
std::string place_of(std::string_view word, const std::string& base) {
  word = unquoted(word);
  if (word.find_first_of("$`~*\"'") != std::string_view::npos || (base.empty() && !path::is_absolute(word))) return {};
  return path::join(base, word);
}

}  // namespace

Project::Project(const Strings& roots, const std::string& home, const Environment& environment) {
  for (const auto& root : roots) {
    roots_.push_back(Log().locate(root, "/"));
    if (const auto repository = find_repository(real_disk(), roots_.back())) {
      const auto origin = read_git_config(real_disk(), home, environment, repository).get("remote.origin.url");
      remotes_.insert(repository_name(origin.value_or("")));
    }
  }
  remotes_.erase("");
}

bool Project::contains(const std::string& folder) const {
  const auto is_above = [&](const std::string& root) { return path::is_within(folder, root); };
  return !folder.empty() && (std::any_of(roots_.begin(), roots_.end(), is_above) ||
                             std::any_of(worktrees_.begin(), worktrees_.end(), is_above));
}

bool Project::holds(const Log& log) const {
  return roots_.empty() || contains(log.start_dir);
}

bool Project::is_related(const Log& log) const {
  const auto remote = repository_name(log.repository_url);
  const bool same_remote = remotes_.contains(remote);
  if (!same_remote && !remote.empty() && !remotes_.empty()) return false;
  return std::any_of(roots_.begin(), roots_.end(), [&](const std::string& root) {
    const bool looks_related = contains_any(log.start_dir, {"worktree", "workspaces/", path::basename(root)}) ||
                               path::parent(log.start_dir) == path::parent(root);
    return is_managed_worktree(log.start_dir, root) || (same_remote && looks_related);
  });
}

void Project::add_worktree(const std::string& folder) {
  if (worktrees_.size() >= limits::worktrees) return;
  // Logs can be forged: a "worktree" above the project would bring in every other project.
  const auto lies_below = [&](const std::string& root) { return path::is_within(root, folder); };
  if (!folder.empty() && !contains(folder) && std::none_of(roots_.begin(), roots_.end(), lies_below)) {
    worktrees_.insert(folder);
  }
}

void Project::learn_from(const Call& call) {
  if (!call.ran || call.failed || !text::contains(call.command, "worktree add")) return;
  const auto words = text::words(call.command);
  std::string cwd = call.cwd;
  for (std::size_t at = 0; at + 2 < words.size(); ++at) {
    if (words[at] == "cd") cwd = place_of(words[at + 1], cwd);
    if (words[at] != "worktree" || words[at + 1] != "add") continue;
    const auto base = at >= 2 && words[at - 2] == "-C" ? place_of(words[at - 1], cwd) : cwd;
    auto operand = at + 2;
    while (operand < words.size() && starts_with_any(words[operand], {"-", "\\"})) {
      operand += text::is_one_of(words[operand], {"-b", "-B", "--reason"}) ? 2 : 1;
    }
    if (operand < words.size() && contains(base)) add_worktree(place_of(words[operand], base));
  }
}

void Project::learn_from(const Log& log) {
  if (roots_.empty()) return;
  const auto remote = repository_name(log.repository_url);
  const bool at_root = text::is_one_of(log.start_dir, roots_);
  if (at_root && !remote.empty()) remotes_.insert(remote);
  for (const auto& logged : log.calls) learn_from(logged.call);
  for (const auto& folders : log.worktree_lists) {
    if (std::none_of(folders.begin(), folders.end(),
                     [&](const auto& folder) { return text::is_one_of(folder, roots_); })) {
      continue;
    }
    for (const auto& folder : folders) add_worktree(folder);
  }
}

}  // namespace sandcast::history
