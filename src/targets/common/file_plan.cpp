#include "targets/common/file_plan.hpp"

#include <algorithm>
#include <cctype>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "targets/common/literal.hpp"
#include "targets/target.hpp"

namespace sandcast::targets {
namespace {

// Adds to a list each path once.
class PathList {
 public:
  explicit PathList(Entries& entries) : entries_(entries) {}

  void add(const std::string& path, bool is_file) {
    if (has(path, [&](const std::string& listed) { return listed == path; })) return;
    entries_.push_back({path, {}, is_file});
    index_.add(path);
  }

  bool covers(const std::string& path) const {
    return has(path, [&](const std::string& listed) { return path_covers(listed, path); });
  }

 private:
  template <class Fits>
  bool has(const std::string& path, const Fits& fits) const {
    bool found = false;
    index_.for_each_near(path, [&](std::size_t number) { found = found || fits(entries_[number].value); });
    return found;
  }

  Entries& entries_;
  PathIndex index_;
};

// A tool's lock, log or cache index, which may start out empty. Any other empty file could be taken for data.
bool may_start_empty(const std::string& portable_path) {
  const std::string name = path::basename(portable_path);
  const bool in_tool_folder = portable_path.starts_with("~/.") || portable_path.starts_with("~/go/");
  return in_tool_folder && !name.ends_with(".json") &&
         (text::contains(name, "lock") || text::contains(name, "-cache") || name.ends_with(".log"));
}

class Planner {
 public:
  Planner(Survey& survey, const PlanRequest& request, GapList& gaps)
      : survey_(survey),
        site_(survey.site()),
        engine_(request.engine),
        shared_(request.shared),
        request_(request),
        gaps_(gaps) {}

  FilePlan take() { return std::move(plan_); }

  void grant(const Rule& rule) {
    const std::string path = site_.absolute(rule.target());
    // An empty .git would make the folder look like a repository.
    if (rule.is_git_data() && survey_.missing(path)) return;
    const std::string real = survey_.real(path);
    if (real != path && !may_follow(path, real)) {
      gaps_.add(gap::symlink, "Not granted, because it is a symlink that leads too far: {}. Grant its target by name.",
                rule.target());
      return;
    }
    if (!add(writable_, path, rule.is_file) || !survey_.missing(real) || survey_.in_work_tree(real)) return;
    if (!rule.is_file) {
      text::add_once(plan_.folders, real);
    } else if (!survey_.on_linux()) {
      if (survey_.missing(path::parent(real))) text::add_once(plan_.folders, path::parent(real));
    } else if (may_start_empty(rule.target())) {
      plan_.stand_ins.push_back({real, "", "an empty file, because a grant for a missing one does nothing"});
    }
  }

  void hide(const Rule& rule) {
    const std::string path = site_.absolute(rule.target());
    const Strings tracked = survey_.tracked(path);
    for (const auto& file : tracked) {
      gaps_.add("tracked-secret",
                "Left readable, because git fails on a tracked file that it cannot read, and holds a copy anyway: {}. "
                "Untrack it with `git rm --cached`, then apply again.",
                site_.portable(file));
    }
    if (tracked.empty() && glob::has_wildcard(rule.target())) {
      add(hidden_, path, rule.is_file);
      return;
    }
    for (const auto& match : tracked.empty() ? Strings{path} : survey_.expand(path)) {
      if (std::any_of(tracked.begin(), tracked.end(), [&](const auto& file) { return path::is_within(file, match); })) {
        continue;
      }
      // Wildcards come first in a policy, and need no placeholder.
      if (engine_ == Engine::codex && survey_.in_work_tree(match) && hidden_.covers(match)) continue;
      if (engine_ == Engine::runtime || suits_codex(match)) {
        add(hidden_, match, rule.is_file);
      } else {
        leave_out(match, rule.is_file);
        hide_once_there(match, rule.is_file);
      }
    }
  }

  void protect(const Rule& rule) {
    const std::string path = site_.absolute(rule.target());
    if (!glob::has_wildcard(rule.target()) || (!survey_.on_linux() && engine_ == Engine::runtime)) {
      protect(path, rule.is_file);
      return;
    }
    gaps_.add(gap::linux_glob, "The sandbox ignores wildcards in write rules, so {} guards only what exists now.",
              rule.target());
    absent_.add(path, rule.is_file);
    for (const auto& match : survey_.expand(path)) protect(match, rule.is_file);
  }

 private:
  bool needs_placeholder(const std::string& path) const { return survey_.on_linux() && survey_.missing(path); }

  bool is_in_reach(const std::string& path) const {
    return path::is_within(path, site_.project()) || lies_in(path, plan_.writable) || lies_in(path, request_.writable);
  }

  // On Linux Codex's placeholders are files that git stages. They also stop Codex when two share a missing folder,
  // when one lies in a read-only folder, and at times when two of its helpers start together. So it is given none.
  bool suits_codex(const std::string& path) {
    if (!is_in_reach(path)) return true;
    return !needs_placeholder(path) && (!shared_ || !site_.on_disk || !survey_.in_work_tree(path) ||
                                        !survey_.tracked(path).empty() || holds_shared_config(path));
  }

  // Another agent's, which may be waiting for the same commit as this one.
  bool holds_shared_config(const std::string& path) {
    return std::any_of(all_targets().begin(), all_targets().end(), [&](const Target* target) {
      const std::string config = site_.absolute(target->traits().shared_config);
      return target->traits().agent && path::is_within(config, path) && !survey_.missing(config) &&
             !survey_.ignored(config);
    });
  }

  // A link where a sandboxed command could have put it must not carry a grant elsewhere, nor any link open the home.
  bool may_follow(const std::string& path, const std::string& real) {
    for (const auto& root : {site_.project(), site_.home, std::string("/tmp"), std::string("/var/tmp")}) {
      if (!path::is_within(path, root)) continue;
      if (root != site_.home && !path::is_within(real, survey_.real(root))) return false;
      break;
    }
    return !path::is_within(survey_.real(site_.home), real);
  }

  // Lists where a path leads. Codex fails to start on a link, while the runtime's file rules match either spelling.
  bool add(PathList& list, const std::string& path, bool is_file) {
    const std::string real = survey_.real(path);
    if (real == path || engine_ == Engine::runtime) list.add(path, is_file);
    if (real == path) return true;
    const bool sound = is_literal_path(real) || glob::has_wildcard(path);
    if (!sound || (shared_ && is_personal(site_.portable(real), site_))) {
      gaps_.add(gap::symlink, "{} is a symlink to a path that cannot go into this file, so its rule may not hold.",
                site_.portable(path));
      return false;
    }
    list.add(real, is_file);
    return true;
  }

  void protect(const std::string& path, bool is_file) {
    if (needs_placeholder(path) && survey_.disk().is_file(path::parent(survey_.first_missing(path)))) return;
    if (text::is_one_of(path::relative(path, site_.project()), request_.built_ins) || can_guard(path, is_file)) {
      add(read_only_, path, is_file);
    } else {
      leave_out(path, is_file);
    }
  }

  // Another clone has none of the stand-ins, and on Linux a placeholder in their stead stops git there. That holds
  // whatever the platform here, and for a project that is no repository yet.
  bool is_git_data_of_this_clone(const std::string& path) const {
    const bool is_located = site_.repository && path::is_within(path, site_.repository->common_dir);
    const std::string data = is_located ? site_.repository->common_dir : site_.absolute("./.git");
    if (!is_located && (path == data || !path::is_within(path, data))) return false;
    return !text::is_one_of(path::relative(path, data), {"hooks", "config"});
  }

  bool can_guard(const std::string& path, bool is_file) {
    if (shared_ && is_git_data_of_this_clone(path)) return false;
    if (site_.repository && path::is_within(path, site_.repository->common_dir)) {
      const bool is_outdated =
          path::basename(path) == "commondir" && !request_.exported && survey_.disk().read(path) == ".\n";
      if (is_outdated) stands_in(path, is_file);
      return !needs_placeholder(path) || stands_in(path, is_file);
    }
    // git runs a hook as soon as one appears, and passes over an empty folder.
    if (!is_file && !shared_ && needs_placeholder(path) && is_hooks_folder(path)) {
      text::add_once(plan_.folders, path);
      return true;
    }
    const bool is_obeyed = needs_placeholder(path) && is_obeyed_unasked(path);

    if (engine_ == Engine::runtime) return !needs_placeholder(path) || !survey_.in_work_tree(path) || is_obeyed;
    const bool lists_servers = path::basename(path) == ".mcp.json";
    if (!is_obeyed || (is_file && !lists_servers) || shared_) return suits_codex(path);
    if (lists_servers) {
      plan_.stand_ins.push_back(
          {path, "{ \"mcpServers\": {} }\n", "an empty list of servers, so that it can be guarded"});
    } else {
      text::add_once(plan_.folders, path);
    }
    return true;
  }

  // Codex looks for a wildcard's matches before each command, and needs no placeholder for one.
  void hide_once_there(const std::string& path, bool is_file) {
    if (!survey_.in_work_tree(path) || std::isalnum(static_cast<unsigned char>(path.back())) == 0) return;
    hidden_.add(path.substr(0, path.size() - 1) + "[" + path.back() + "]", true);
    if (!is_file) hidden_.add(path + "/**/*", true);
  }

  bool is_hooks_folder(const std::string& path) {
    if (!survey_.in_work_tree(path)) return false;
    if (!hooks_folders_) hooks_folders_ = site_.moved_hooks_folders(survey_.disk());
    return text::is_one_of(path, *hooks_folders_) && !lies_in(path, plan_.read_only);
  }

  void leave_out(const std::string& path, bool is_file) {
    absent_.add(path, is_file);
    gaps_.add(
        "absent-guard",
        shared_
            ? "A command may create {}: a shared file guards only what every clone has. The local scope guards more."
            : "A command may create {}: guarding a missing path on Linux would put a placeholder there. Apply again "
              "once one exists.",
        site_.portable(path));
  }

  // In the project: MCP servers, editor tasks, and the settings of an agent that this user runs. A new one of those
  // is obeyed with little or no asking.
  bool is_obeyed_unasked(const std::string& path) const {
    if (!survey_.in_work_tree(path)) return false;
    const std::string below = path::relative(path, site_.project());
    const std::string top = below.substr(0, below.find('/'));
    if (top == ".mcp.json" || top == ".vscode") return true;
    for (const auto& traits : agents()) {
      if (traits.folder == top) return survey_.disk().is_directory(site_.home_of(traits.agent));
    }
    return text::is_one_of(top, {".agents", ".cursor"}) && survey_.disk().is_directory(path::join(site_.home, top));
  }

  // git reads its own folder at every start and trips over a placeholder there, so the real thing is made instead.
  bool stands_in(const std::string& path, bool is_file) {
    const std::string& data = site_.repository->common_dir;
    const std::string name = path::basename(path);
    if (survey_.missing(path::parent(path)) && path::parent(path) != data + "/info") return false;
    // A guard on a stand-in that nobody creates would stop every git command.
    if (is_file && request_.exported) return false;
    if (!is_file) {
      text::add_once(plan_.folders, path);
    } else if (path == data + "/commondir" && path::basename(data) == ".git") {
      plan_.stand_ins.push_back(
          {path, default_commondir, "git's default, written down so that no command can redirect the hooks"});
    } else if (path == data + "/info/attributes" || name == "config.worktree") {
      plan_.stand_ins.push_back({path, "", "an empty file, so that it can be guarded"});
    } else {
      return false;
    }
    return true;
  }

  Survey& survey_;
  const Site& site_;
  Engine engine_;
  bool shared_;
  const PlanRequest& request_;
  GapList& gaps_;
  FilePlan plan_;
  PathList writable_{plan_.writable};
  PathList read_only_{plan_.read_only};
  PathList hidden_{plan_.hidden};
  PathList absent_{plan_.absent};
  std::optional<Strings> hooks_folders_;
};

}  // namespace

FilePlan plan_files(const Policy& policy, const Survey& survey, const PlanRequest& request, GapList& gaps) {
  // Planned as if the configs were there already, or a second run would find more to guard.
  MemoryDisk with_configs(&survey.disk());
  for (const auto& config : request.configs) with_configs.put_file(config, "");
  Survey ahead(survey.site(), with_configs);
  Planner planner(ahead, request, gaps);
  if (const Site& site = survey.site(); path::is_within(site.home, site.workspace)) {
    gaps.add(gap::home_as_project,
             "{} holds your whole home, so commands can write all of it that is not guarded. Start the agent, and "
             "sandcast, in a project's folder.",
             site.workspace);
  }
  for (const auto& rule : policy.rules()) {
    if (rule.kind() == RuleKind::write) planner.grant(rule);
    if (rule.kind() == RuleKind::deny_read) planner.hide(rule);
    if (rule.kind() == RuleKind::deny_write) planner.protect(rule);
  }
  return planner.take();
}

bool lies_in(std::string_view path, const Entries& roots) {
  return std::any_of(roots.begin(), roots.end(), [&](const auto& root) { return path::is_within(path, root.value); });
}

Strings withdrawn_targets(const Policy& withdrawn, const Policy& policy, RuleKind kind) {
  Strings targets;
  for (const auto& rule : withdrawn.of(kind)) {
    if (policy.find(kind, rule.target()) == nullptr) targets.push_back(rule.target());
  }
  return targets;
}

FilePlan withdrawn_guards(const Policy& withdrawn, const Policy& policy, const Site& site) {
  Policy guards = withdrawn.only(Effect::guard);
  for (const auto& closed : withdrawn_targets(withdrawn, policy, RuleKind::dotenv))
    guards.add({RuleKind::deny_write, closed});
  for (const auto& opened : policy.of(RuleKind::dotenv)) {
    guards.add({RuleKind::deny_read, opened.target()});
    for (const auto& name : {path::basename(opened.target()), std::string(".env.*.local")}) {
      std::string start = "./";
      for (auto slash = opened.target().find('/'); slash != npos;
           slash = opened.target().find('/', slash + 1), start += "*/") {
        for (const auto& pattern : {start + name, start + "**/" + name}) {
          if (path_covers(pattern, opened.target())) guards.add({RuleKind::deny_read, pattern});
        }
      }
    }
  }
  FilePlan stale;
  PathList hidden(stale.hidden);
  PathList read_only(stale.read_only);
  for (const auto& guard : guards.rules()) {
    if (!policy.has(guard))
      (guard.kind() == RuleKind::deny_read ? hidden : read_only).add(guard.absolute_target(site), true);
  }
  return stale;
}

Policy with_dotenv_closed(Policy policy, GapList& gaps) {
  for (const auto& opened : policy.of(RuleKind::dotenv)) {
    gaps.add("dotenv-hidden",
             "The user's own config holds in every project, so it does not open {}. The local scope does.",
             opened.target());
    policy.remove(opened);
    policy.remove({RuleKind::deny_write, opened.target()});
    for (const auto& target : {opened.target(), "./**/" + path::basename(opened.target())})
      policy.add({RuleKind::deny_read, target, "", true});
  }
  return policy;
}

Strings withdrawn_paths(const Policy& withdrawn, const Policy& policy, Survey& survey) {
  Strings paths;
  for (const auto& target : withdrawn_targets(withdrawn, policy, RuleKind::write)) {
    const std::string path = survey.site().absolute(target);
    text::add_once(paths, path);
    text::add_once(paths, survey.real(path));
  }
  return paths;
}

}  // namespace sandcast::targets
