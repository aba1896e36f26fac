// The profile's filesystem tables.
#include <algorithm>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "model/companion.hpp"
#include "targets/codex/edit.hpp"
#include "targets/common/literal.hpp"

namespace sandcast::targets::codex {
namespace {

// Codex searches for hidden files before every command, so the search is kept out of deep trees.
constexpr const char* scan_depth = "6";

// A profile ignores [sandbox_workspace_write].
void carry_over_roots(Edit& edit, Policy& policy) {
  if (!edit.was_legacy() || edit.config.selector.text == "read-only") return;
  Policy roots;
  for (const auto& root : edit.config.merged.at("sandbox_workspace_write.writable_roots").items) {
    const std::string path = path::is_within(root.text, "~") ? edit.site.absolute(root.text)
                                                             : path::join(path::parent(root.origin), root.text);
    roots.add({RuleKind::write, edit.site.portable(path)});
  }
  policy.add_all(writable_part(roots, edit.site, edit.shared, edit.gaps));
}

// A checkout can take that folder away, and Codex runs nothing while two entries lie below a missing one.
void guard_claude_folder_whole(const Edit& edit, Policy& policy) {
  if (!edit.survey.on_linux() && !edit.shared) return;
  for (const auto& guard : policy.of(RuleKind::deny_write)) {
    if (!guard.target().starts_with("./.claude/") || guard.target().starts_with("./.claude/worktrees/")) continue;
    policy.remove(guard);
    policy.add({guard.kind(), "./.claude"});
  }
}

// git removes that folder with its last worktree, which must not leave two entries below it either. Only where commands
// may work in another worktree does each keep entries of its own.
void guard_worktree_data_whole(Edit& edit, Policy& policy) {
  const auto& repository = edit.site.repository;
  if (!edit.survey.on_linux() || edit.shared || !repository || repository->is_linked_worktree()) return;
  const std::string folder = repository->common_dir + "/worktrees";
  const auto grants = policy.of(RuleKind::write);
  const auto is_open = [&](const std::string& root) {
    const auto opens_it = [&](const Rule& grant) { return path::is_within(root, grant.absolute_target(edit.site)); };
    return root != edit.survey.real(edit.site.project()) && root != edit.site.project() &&
           (path::is_within(root, edit.site.project()) || std::any_of(grants.begin(), grants.end(), opens_it));
  };
  const Strings roots = edit.has_other_worktrees() ? worktrees_of(edit.survey.disk(), *repository) : Strings();
  // The companion opens each one's own part, and can then remove a worktree without leaving entries behind.
  const bool is_served = edit.options.companion && policy.has(rule_for(Service::worktrees));
  const bool is_whole = !roots.empty() && (is_served || std::none_of(roots.begin(), roots.end(), is_open));
  for (const auto& item : edit.file.original()["permissions"][own_profile]["filesystem"].items) {
    if (item.text == "read" && path::is_within(item.key, folder) && (item.key == folder) != is_whole)
      edit.file.remove(in_profile({"filesystem", item.key}));
  }
  for (const auto& guard : is_whole ? policy.of(RuleKind::deny_write) : std::vector<Rule>()) {
    if (!path::is_within(guard.absolute_target(edit.site), folder)) continue;
    policy.remove(guard);
    policy.add({guard.kind(), edit.site.portable(folder)});
  }
}

// A shared file cannot name git's folder: where .git is a file, an entry below it stops every command.
void leave_git_alone_if_unsafe(Edit& edit, Policy& policy) {
  if (!edit.shared || !edit.site.repository || policy.find(RuleKind::write, git_data) == nullptr) return;
  if (edit.site.repository->git_dir == path::join(edit.site.project(), ".git") && !edit.has_other_worktrees()) {
    edit.gaps.add(
        "shared-git",
        "This shared file opens .git for commits. That makes every command fail in a linked worktree, and lets a "
        "command redirect git's hooks through .git/commondir. The local scope has neither fault.");
    return;
  }
  policy.remove({RuleKind::write, git_data});
  edit.gaps.add("shared-git",
                "Commits stay closed: a shared file cannot open git's folder for a repository with "
                "worktrees. The local scope can.");
}

// An approved command may write anywhere, so then every missing secret gets a placeholder, and two of them below
// one missing folder keep the command from starting.
void make_shared_parents(Edit& edit, const FilePlan& plan) {
  if (!edit.survey.on_linux()) return;
  Strings seen;
  for (const auto& secret : plan.hidden) {
    if (glob::has_wildcard(secret.value)) continue;
    for (auto folder = path::parent(secret.value); edit.survey.missing(folder); folder = path::parent(folder)) {
      if (text::is_one_of(folder, seen) && path::is_within(folder, edit.site.home))
        text::add_once(edit.rendering.folders, folder);
      seen.push_back(folder);
    }
  }
}

void hide_absent_agents_whole(const Edit& edit, Policy& policy) {
  if (!edit.survey.on_linux()) return;
  for (const auto& guard : policy.of(RuleKind::deny_read)) {
    const std::string folder = stand_in_folder(edit.site, guard.absolute_target(edit.site));
    if (folder.empty() || !edit.survey.missing(folder)) continue;
    policy.remove(guard);
    policy.add({guard.kind(), edit.site.portable(folder)});
  }
}

// Codex runs nothing while two entries lie below one missing folder, so those of a deleted checkout have to go.
void drop_orphans(Edit& edit, const Enforced& today) {
  if (!edit.survey.on_linux()) return;
  for (const auto& item : edit.file.original()["permissions"][own_profile]["filesystem"].items) {
    const std::string path = edit.site.absolute(item.key);
    if (!text::is_one_of(item.text, {"read", "deny"}) || glob::has_wildcard(path)) continue;
    if (edit.survey.missing(path::parent(path)) && lies_in(path::parent(path), today.files.writable))
      edit.file.remove(in_profile({"filesystem", item.key}));
  }
}

// Names the checkouts whose deletion would leave such entries.
void tell_other_checkouts(Edit& edit, const TomlFile::Pairs& entries) {
  if (!edit.survey.on_linux()) return;
  for (const auto& [key, access] : entries) {
    const std::string path = edit.site.absolute(key);
    const std::string folder = path::parent(path);
    const bool is_own =
        edit.site.repository && (folder == edit.site.repository->common_dir ||
                                 folder == edit.site.repository->git_dir || folder == edit.site.project());
    if (is_own || access != "\"read\"" || !text::is_one_of(path::basename(path), {"hooks", "commondir", ".git"}))
      continue;
    edit.gaps.add("other-checkouts",
                  "Deleting a guarded worktree, submodule or nested repository can keep Codex from starting until "
                  "you apply again: {}.",
                  edit.site.portable(folder));
  }
}

// Codex makes folders for its protected names in every writable one, and at times leaves them behind. In git's data and
// in a tool's cache they protect nothing, since nobody starts an agent there.
bool holds_no_checkout(const Edit& edit, const std::string& folder) {
  const Site& site = edit.site;
  if (folder.ends_with(".git") || (site.repository && path::is_within(folder, site.repository->common_dir)))
    return true;
  const std::string portable = site.portable(folder);
  const bool is_a_tools = portable.starts_with("~/.") || portable.starts_with("~/go/pkg/");
  return is_a_tools && !text::contains(portable, "worktree") &&
         std::none_of(protected_names.begin(), protected_names.end(), [&](const char* name) {
           const std::string inner = path::join(folder, name);
           return edit.survey.disk().is_file(inner) || !edit.survey.disk().list(inner).empty();
         });
}

// git locks packed-refs beside the shared folders whenever it deletes a reference, and a cherry-pick or merge stops
// half way without that. So the main repository's data is opened as a whole, as it is there; its guards hold.
void open_shared_git_data(const Edit& edit, Policy& policy) {
  const auto& repository = edit.site.repository;
  if (edit.shared || !repository || !repository->is_linked_worktree()) return;
  if (policy.has({RuleKind::write, edit.site.portable(repository->git_dir)}))
    policy.add({RuleKind::write, edit.site.portable(repository->common_dir)});
}

// Relative entries start where Codex was started, so they serve a shared file, and wildcards meant for any project.
void write_entries(Edit& edit, const Policy& policy, const FilePlan& plan, const Enforced& today) {
  const auto is_relative = [&](const std::string& path) {
    return path::is_within(edit.site.portable(path), ".") &&
           (edit.shared || (edit.path == edit.user_path && glob::has_wildcard(path)));
  };
  const auto key_of = [&](const std::string& path) {
    const std::string portable = edit.site.portable(path);
    if (is_relative(path)) return portable.substr(portable == "." ? 0 : 2);
    return path::is_within(portable, ".") ? path : portable;
  };
  const Strings absolute_table = in_profile({"filesystem"});
  const Strings relative_table = in_profile({"filesystem", ":workspace_roots"});
  const Node& own = edit.file.original()["permissions"][own_profile]["filesystem"];
  const auto access_of = [&](const std::string& path) -> const std::string& {
    return (is_relative(path) ? own[":workspace_roots"] : own)[key_of(path)].text;
  };
  const auto remove = [&](const std::string& path, std::string_view access) {
    Strings key = is_relative(path) ? relative_table : absolute_table;
    key.push_back(key_of(path));
    if (access_of(path) == access) edit.file.remove(key);
  };
  Policy withdrawn = edit.options.withdrawn;
  open_shared_git_data(edit, withdrawn);
  for (const auto& path : withdrawn_paths(withdrawn, policy, edit.survey)) {
    remove(path, "write");
    if (edit.survey.disk().is_directory(path) && !holds_no_checkout(edit, path)) continue;
    for (const char* name : protected_names) remove(path::join(path, name), "write");
  }
  const FilePlan lifted = withdrawn_guards(edit.options.withdrawn, policy, edit.site);
  for (const auto& one : lifted.hidden) {
    remove(one.value, "deny");
    if (const std::string folder = stand_in_folder(edit.site, one.value); !folder.empty()) remove(folder, "deny");
  }
  for (const auto& one : lifted.read_only) remove(one.value, "read");
  for (const auto& one : plan.absent) {
    if (edit.survey.missing(one.value)) remove(one.value, "read");
  }

  TomlFile::Pairs absolute;
  TomlFile::Pairs relative;
  const auto set = [&](const std::string& path, const char* access) {
    (is_relative(path) ? relative : absolute).emplace_back(key_of(path), string_literal(access));
  };
  const bool searches = std::any_of(plan.hidden.begin(), plan.hidden.end(),
                                    [](const Entry& one) { return glob::has_wildcard(one.value); });
  if (searches && !own["glob_scan_max_depth"].present()) absolute.emplace_back("glob_scan_max_depth", scan_depth);
  for (const auto& one : plan.hidden) set(one.value, "deny");
  for (const auto& one : plan.writable) {
    // Here the deeper entry wins, so a grant could lift a denial.
    const Decision now = today.files.write(one.value);
    const bool users_denial = !now.allowed && now.entry != nullptr && !now.entry->is_built_in();
    if (users_denial || lies_in(one.value, plan.hidden) || lies_in(one.value, plan.read_only)) {
      edit.gaps.add("grant-denied", "Not granted, because a denial covers it: {}.", edit.site.portable(one.value));
    } else if (one.value != "/tmp") {
      set(one.value, "write");
      const Disk& disk = edit.survey.disk();
      const bool is_file = disk.exists(one.value) ? disk.is_file(one.value) : one.is_file;
      if (!(is_file || holds_no_checkout(edit, one.value)) || !(edit.survey.on_linux() || edit.shared)) continue;
      for (const char* name : protected_names) set(path::join(one.value, name), "write");
    }
  }
  for (const auto& one : plan.read_only) {
    const bool in_reach = lies_in(one.value, plan.writable) || lies_in(one.value, today.files.writable) ||
                          edit.survey.in_work_tree(one.value);
    const bool closed_anyway = edit.site.repository && path::is_within(one.value, edit.site.repository->common_dir) &&
                               !lies_in(one.value, plan.writable) &&
                               (edit.shared || !today.files.write(one.value).allowed);
    // "read" would reopen what a denial above it hides.
    const bool hidden = lies_in(one.value, plan.hidden) || !today.files.read(one.value).allowed;
    if (in_reach && !closed_anyway && !hidden) set(one.value, "read");
  }
  tell_other_checkouts(edit, absolute);

  edit.file.set(absolute_table, absolute);
  edit.file.set(relative_table, relative);
}

}  // namespace

std::string stand_in_folder(const Site& site, std::string_view secret) {
  const std::string folder = site.home_of(Agent::gemini);
  return path::is_within(secret, folder) ? folder : "";
}

FilePlan write_files(Edit& edit, Policy policy) {
  carry_over_roots(edit, policy);
  guard_claude_folder_whole(edit, policy);
  guard_worktree_data_whole(edit, policy);
  hide_absent_agents_whole(edit, policy);
  open_shared_git_data(edit, policy);
  leave_git_alone_if_unsafe(edit, policy);
  const Enforced today = read_enforced(edit.site, edit.survey.disk());
  PlanRequest request{
      Engine::codex,         edit.shared,         {".codex", ".agents", ".aws"}, {edit.path, edit.user_path},
      edit.options.exported, today.files.writable};
  request.writable.insert(request.writable.end(), {{"/tmp", built_in}, {today.tmpdir, built_in}});
  FilePlan plan = plan_files(policy, edit.survey, request, edit.gaps);
  make_shared_parents(edit, plan);
  drop_orphans(edit, today);
  write_entries(edit, policy, plan, today);
  return plan;
}

}  // namespace sandcast::targets::codex
