#include "targets/codex/codex.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/path.hpp"
#include "targets/codex/edit.hpp"
#include "targets/common/companion.hpp"
#include "targets/common/literal.hpp"
#include "targets/common/rendering.hpp"

namespace sandcast::targets::codex {
namespace {

void select_profile(Edit& edit, bool only_guards) {
  const std::string& current = edit.config.selector.text;
  edit.file.remove({"sandbox_mode"});
  edit.file.set({}, {{"default_permissions", string_literal(own_profile)}});
  if (edit.options.strict) edit.file.set({}, {{"approval_policy", "\"never\""}});
  if (edit.file.original()["permissions"][own_profile]["extends"].present()) return;
  // The user's own profile stays beneath ours, with its denials, if this file can count on it being defined.
  const std::string& defined_in = edit.config.merged["permissions"][current].origin;
  const bool visible = defined_in == edit.path || (!edit.shared && defined_in == edit.user_path);
  const bool builds_on_it = !edit.was_legacy() && current != own_profile && visible;
  const std::string& inherited = edit.config.merged["permissions"][own_profile]["extends"].text;
  if (!edit.was_legacy() && current != own_profile && !current.starts_with(':') && !visible) {
    edit.gaps.add("profile-replaced", "The profile {} is defined in another file, so this one cannot build on it.",
                  current);
  }
  const bool stays_read_only = only_guards && current.ends_with("read-only");
  const bool inherits = !inherited.empty() && inherited != ":read-only" && !edit.shared;
  const std::string base = builds_on_it      ? current
                           : stays_read_only ? ":read-only"
                           : inherits        ? inherited
                                             : ":workspace";
  edit.file.set(in_profile({}), {{"extends", string_literal(base)}});
}

void write_trust(Edit& edit) {
  if (edit.path == edit.user_path) return;
  if (!edit.shared) edit.private_files.push_back(edit.path);
  const std::string root = edit.survey.disk().resolve_fully(main_project(edit.site));
  const std::string old = edit.survey.disk().read_config(edit.user_path).value_or("");
  // Parsed in any case: Codex does not start with a broken user file.
  TomlFile user(edit.user_path, old);
  if (edit.config.trusted ||
      !edit.agree(trust_project, "Nothing of this is in force until you trust the project in Codex.")) {
    return;
  }
  if (text::valid_utf8(root) != root)
    throw InputError(root, "is not UTF-8, so Codex cannot name it", "Rename the folder.");
  user.set({"projects", root}, {{"trust_level", "\"trusted\""}});
  edit.rendering.files.push_back(
      {edit.user_path, user.checked_content(), "trusts the project, so that Codex reads its .codex folder"});
}

void tell_reach(Edit& edit) {
  const Node& selector = edit.config.selector;
  if (selector.origin != edit.path && selector.origin != edit.user_path &&
      path::is_within(selector.origin, edit.site.project()) && selector.text != own_profile) {
    edit.gaps.add(gap::overridden, "A stronger file overrides this one: {}. Change it there.",
                  selector.key + " in " + edit.site.portable(selector.origin));
  }
  if (edit.path == edit.user_path) {
    edit.gaps.add("all-projects",
                  "The user's profile holds, with these grants, in every project. Commits and the "
                  "project's own guards are set up only for {}.",
                  projects_reached(edit.site, edit.options));
  }
  const Node profile = edit.config.profile(own_profile);
  for (const auto& entry :
       edit.credentials() == Credentials::hidden ? std::vector<Node>() : profile["filesystem"].items) {
    if (entry.key != "~/.config/gh" || entry.text != "deny" || entry.origin == edit.path) continue;
    edit.gaps.add("home-guards", "{} hides your logins in every project, whatever --codex-credentials says here.",
                  edit.site.portable(entry.origin));
  }
  if (edit.has_other_worktrees() && !edit.shared) {
    edit.gaps.add("other-worktrees",
                  "Codex needs entries for each worktree. Apply the policy in every one that you use.");
  }
}

// The profile, and the copy of npm's settings that it names.
FilePlan write_profile(Edit& edit, const Policy& policy, const Policy& chosen, bool only_guards) {
  select_profile(edit, only_guards);
  FilePlan plan = write_files(edit, chosen);
  if (only_guards) {
    keep_network(edit);
  } else {
    reopen_credentials(edit, policy, chosen, plan);
    write_network(edit, chosen);
  }
  write_environment(edit, chosen);
  const auto npm_copy = write_npm_copy(edit, chosen);
  edit.rendering.files.push_back(
      {edit.path, edit.file.checked_content(),
       only_guards ? "hides your home's secrets in every project" : "Codex's permission profile"});
  if (npm_copy) edit.rendering.files.push_back(*npm_copy);
  return plan;
}

// The project's file is not in a new worktree or clone, so the secrets that are no project's go into the user's too.
void write_home_guards(Edit& edit, const Policy& policy) {
  if (edit.path == edit.user_path || edit.options.withholds(guard_home)) return;
  edit.rendering.consents.push_back(&guard_home);
  // A folder of no project, where only the user's file counts.
  Site anywhere = edit.site;
  anywhere.workspace = edit.site.state_dir();
  anywhere.repository.reset();
  Policy secrets;
  for (const auto& rule : policy.rules()) {
    const bool is_in_home = rule.kind() == RuleKind::deny_read && path::is_within(rule.target(), "~");
    if (is_in_home || rule.kind() == RuleKind::deny_env) secrets.add(rule);
  }
  // What is hidden everywhere stays so, whatever is chosen for one project.
  const bool is_guarded =
      edit.config.merged["permissions"][own_profile]["filesystem"]["~/.ssh"].origin == edit.user_path;
  const Options options{.scope = Scope::user,
                        .answers = is_guarded ? Environment() : edit.options.answers,
                        .off_switches = edit.options.off_switches};
  const MemoryDisk written = as_written(edit.rendering, edit.survey.disk());
  Edit home(anywhere, written, options);
  write_profile(home, secrets, with_credentials(home, secrets), true);
  std::erase_if(edit.rendering.files, [&](const RenderedFile& file) { return file.path == edit.user_path; });
  edit.rendering.files.insert(edit.rendering.files.end(), home.rendering.files.begin(), home.rendering.files.end());
}

class Codex : public Target {
 public:
  Codex()
      : Target({.name = "codex",
                .title = "Codex",
                .agent = Agent::codex,
                .is_applied = true,
                .shared_config = "./.codex/config.toml",
                .signs = {"./.codex/config.toml", "./.codex/rules"},
                .own_guards = {"./.codex"},
                .consents = {&trust_project, &open_network, &guard_home},
                .question = &credentials_question(),
                .takes_companion = true,
                .tested_version = "0.177.3"}) {}

  Enforced read(const Site& site, const Disk& disk) const override { return read_enforced(site, disk); }

  Rendering render(const Policy& whole, const Site& site, const Disk& disk, const Options& given) const override {
    const BesideCompanion beside(*this, whole, site, disk, given);
    const Options& options = beside.options;
    Policy policy = beside.policy;
    if (options.companion && site.platform == Platform::macos)
      policy.add({RuleKind::socket, site.portable(CompanionPlaces::socket_in(beside.folder))});
    Edit edit(site, disk, options);
    Policy writable = writable_part(policy, site, edit.shared, edit.gaps);
    if (edit.path == edit.user_path) writable = with_dotenv_closed(std::move(writable), edit.gaps);
    const Policy chosen = with_credentials(edit, writable);
    const FilePlan plan = write_profile(edit, policy, chosen, false);
    write_rules(edit, chosen, plan);
    write_trust(edit);
    write_home_guards(edit, writable);
    if (options.companion) write_companion(edit, policy);
    beside.finish(edit.rendering);

    tell_reach(edit);
    edit.gaps.append_to(edit.rendering.gaps);
    finish_rendering(edit.rendering, *this, plan, edit.survey, options, edit.private_files);
    return std::move(edit.rendering);
  }

  // The config names only where a symlink leads, while commands name the link.
  Enforced read_back(const Policy& policy, const Site& site, const Disk& disk, const Options& options) const override {
    Enforced enforced = Target::read_back(policy, site, disk, options);
    Survey survey(site, disk);
    for (const auto& rule : policy.rules()) {
      if (!rule.has_path()) continue;
      const std::string path = site.absolute(rule.target());
      const std::string real = survey.real(path);
      if (real == path) continue;
      for (Entries* entries : {&enforced.files.writable, &enforced.files.read_only, &enforced.files.hidden}) {
        const auto found =
            std::find_if(entries->begin(), entries->end(), [&](const Entry& one) { return one.value == real; });
        if (found != entries->end()) entries->push_back({path, found->origin, rule.is_file});
      }
    }
    return enforced;
  }

  Strings shared_files(const Site& site, const Disk& disk) const override {
    Strings files = Target::shared_files(site, disk);
    const std::string rules = site.absolute("./.codex/rules");
    for (const auto& name : disk.list(rules)) files.push_back(path::join(rules, name));
    return files;
  }
  // Not in ~/.codex, whose presence would give every other target more to guard.
  void assume_in_use(const Site& site, MemoryDisk& disk) const override {
    disk.put_file("/etc/codex/config.toml",
                  "[projects." + string_literal(disk.resolve_fully(site.project())) + "]\ntrust_level = \"trusted\"\n");
  }
  std::string instruction_file(const Site& site, std::optional<Scope> scope) const override {
    return path::join(scope == Scope::user ? site.home_of(Agent::codex) : site.project(), "AGENTS.md");
  }

  AppliedConfig applied_config(const Site& site, const Disk& disk) const override {
    AppliedConfig config;
    bool has_profile = false;
    for (const auto& path : {site.home_of(Agent::codex) + "/config.toml", site.absolute(traits().shared_config)}) {
      const auto content = disk.read_config(path);
      if (content) config.files[path] = *content;
      has_profile = has_profile || text::contains(content.value_or(""), "default_permissions");
    }
    // The older `sandbox_mode` cannot hold a guard, so no policy has been applied.
    return has_profile ? config : AppliedConfig();
  }
  Launch launch(const std::string& program, const Site& site, const Strings& argv) const override {
    Launch launch{.argv = {program, "sandbox", "--"}, .folders = {site.home_of(Agent::codex)}};
    launch.argv.insert(launch.argv.end(), argv.begin(), argv.end());
    return launch;
  }
  Launch session(const std::string& program, const std::string& command) const override {
    return scripted_session(program, command);
  }
};

}  // namespace
}  // namespace sandcast::targets::codex

const sandcast::targets::Target& sandcast::targets::codex_target() {
  static const codex::Codex target;
  return target;
}
