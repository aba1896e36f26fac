#include "targets/claude/claude.hpp"

#include "base/glob.hpp"
#include "base/path.hpp"
#include "targets/claude/settings.hpp"
#include "targets/common/companion.hpp"
#include "targets/common/literal.hpp"
#include "targets/common/npm_settings.hpp"
#include "targets/common/rendering.hpp"
#include "targets/srt/runtime.hpp"

namespace sandcast::targets::claude {
namespace {

Level level_for(const Options& options, const Settings& settings) {
  if (options.scope == Scope::project) return Level::project;
  if (options.scope) return options.scope == Scope::user ? Level::user : Level::local;
  return !settings.obeys_domains(Level::local) && settings.obeys_domains(Level::user) ? Level::user : Level::local;
}

std::string permission_rule(std::string_view tool, std::string_view argument) {
  return std::string(tool) + "(" + text::replace_all(text::replace_all(argument, "(", "\\("), ")", "\\)") + ")";
}

class Writer {
 public:
  Writer(const Site& site, const Disk& disk, const Options& options)
      : site_(site),
        options_(options),
        survey_(site, disk),
        settings_(site, disk, gaps_of_reading_),
        level_(level_for(options, settings_)),
        path_(settings_path(level_, site, site.project())),
        shared_(level_ == Level::project || !survey_.tracked(path_).empty()),
        file_(open_settings(path_, disk)) {}

  Rendering render(const BesideCompanion& beside, const Target& target) {
    Policy policy = writable_part(beside.policy, site_, shared_, gaps_);
    if (level_ == Level::user) policy = with_dotenv_closed(std::move(policy), gaps_);
    const FilePlan plan =
        plan_files(policy, survey_, {Engine::runtime, shared_, built_in_guards(), {path_}, options_.exported}, gaps_);
    write_switches();
    write_exclusions(policy);
    runtime::write_settings(
        file_, "sandbox.", policy, for_sandbox(plan), options_.withdrawn,
        [&](const std::string& path) { return spell(path); }, survey_, gaps_);
    write_tool_rules(plan, withdrawn_guards(options_.withdrawn, policy, site_));
    write_git_switch();

    tell_reach();
    const auto npm_copy = write_npm_copy(policy);
    rendering_.files.push_back({path_, file_.content(), "Claude Code's sandbox and permission rules"});
    if (npm_copy) rendering_.files.push_back(*npm_copy);
    Strings private_files = shared_ ? Strings() : Strings{path_};
    if (options_.companion) write_companion(beside.folder, private_files);
    beside.finish(rendering_);
    gaps_.append_to(rendering_.gaps);
    finish_rendering(rendering_, target, plan, survey_, options_, private_files);
    return std::move(rendering_);
  }

 private:
  // "./x" starts where Claude Code was started, or in ~/.claude, so only a shared file relies on it.
  std::string spell(const std::string& path) const {
    const std::string portable = site_.portable(path);
    return shared_ || !path::is_within(portable, ".") ? portable : path;
  }

  // In a rule "/x" starts at the settings' root and "//x" is absolute.
  std::string spell_in_rule(const std::string& path) const {
    const std::string spelled = spell(path);
    return spelled.starts_with("./") ? spelled.substr(1) : path::is_absolute(spelled) ? "/" + spelled : spelled;
  }

  // Edit rules reach the sandbox too, so its own list names only what a command could otherwise write.
  FilePlan for_sandbox(FilePlan plan) const {
    std::erase_if(plan.read_only, [&](const Entry& one) {
      return !path::is_within(one.value, site_.project()) && !lies_in(one.value, plan.writable);
    });
    return plan;
  }

  void set_switch(const std::string& key, bool value) {
    const std::string wanted = value ? "true" : "false";
    file_.set("sandbox." + key, wanted);
    for (const auto& layer : settings_.layers()) {
      const Node& stronger = layer.settings["sandbox"][key];
      if (layer.level >= level_ || !stronger.present()) continue;
      if (stronger.text != wanted) {
        gaps_.add(gap::overridden, "A stronger settings file overrides this one: {}. Change it there.",
                  "sandbox." + key + " is " + stronger.text + " in " + site_.portable(layer.path));
      }
      return;
    }
  }

  // The hooks name this user's own copy of sandcast, so they stay out of a shared file.
  void write_companion(const std::string& folder, Strings& private_files) {
    std::string path = shared_ ? settings_path(Level::local, site_, site_.project()) : path_;
    if (!survey_.tracked(path).empty()) path = settings_path(Level::user, site_, site_.project());
    JsonFile file = open_settings(path, as_written(rendering_, survey_.disk()));
    write_hooks(file, site_, folder);
    replace_file(rendering_, {path, file.content(), "the companion's hooks"});
    text::add_once(private_files, path);
  }

  void tell_reach() {
    if (level_ == Level::user) {
      gaps_.add("all-projects",
                "User settings switch the sandbox on, with these grants, in every project. The project's guards and "
                "the fix for `git add -A` hold only in {}. Apply in any other repository that you work in.",
                projects_reached(site_, options_));
    }
    for (const auto& folder : level_ == Level::project ? options_.start_folders : Strings()) {
      if (!survey_.in_work_tree(folder) || text::contains(folder, "/.claude/worktrees/")) continue;
      gaps_.add(gap::subfolder_sessions,
                "A session that starts in a subfolder does not read the shared file, and so gets no sandbox from it: "
                "{}. The local scope holds there.",
                site_.portable(folder));
    }
  }

  void write_switches() {
    set_switch("enabled", true);
    set_switch("failIfUnavailable", true);
    if (options_.strict) set_switch("allowUnsandboxedCommands", false);
    if (const auto [value, origin] = settings_.sandbox("autoAllowBashIfSandboxed"); value->present()) {
      if (value->is_false()) {
        gaps_.add("auto-allow-set",
                  "Sandboxed commands still ask for approval: autoAllowBashIfSandboxed is false in {}.",
                  site_.portable(origin));
      } else if (origin != path_) {
        gaps_.add("auto-allow-set",
                  "With the sandbox on, its commands run with no prompt: autoAllowBashIfSandboxed is true in {}.",
                  site_.portable(origin));
      }
      return;
    }
    if (options_.withholds(auto_allow)) {
      gaps_.add("consent-withheld",
                "Sandboxed commands still ask for approval, since auto-approval was not agreed to.");
    } else {
      set_switch("autoAllowBashIfSandboxed", true);
      rendering_.consents.push_back(&auto_allow);
    }
  }

  void write_exclusions(const Policy& policy) {
    Strings excluded;
    Strings asked;
    for (const auto& rule : policy.of(RuleKind::outside)) {
      excluded.push_back(rule.target());
      if (rule.asks) asked.push_back(permission_rule("Bash", rule.target()));
    }
    // An ask rule stays when its exclusion goes: it may be the user's own, and it allows nothing.
    file_.remove_items("sandbox.excludedCommands", withdrawn_targets(options_.withdrawn, policy, RuleKind::outside));
    for (const auto& rule : options_.withdrawn.of(RuleKind::outside)) {
      // The companion asks for itself, where a verb calls for it.
      if (options_.companion && rule.asks && bypasses_broker(rule, policy))
        file_.remove_items("permissions.ask", {permission_rule("Bash", rule.target())});
    }
    file_.add_strings("sandbox.excludedCommands", excluded);
    file_.add_strings("permissions.ask", asked);
  }

  std::optional<RenderedFile> write_npm_copy(const Policy& policy) {
    auto copy = npm_copy_for(policy, site_, survey_.disk(), options_,
                             {path_, settings_.variables(), shared_ ? shared_config_obstacle : ""}, gaps_);
    const std::string key = std::string("env.") + npm_copy_variable;
    if (copy) {
      file_.set(key, string_literal(copy->path));
    } else if (is_npm_copy(file_.root().at(key).text)) {
      file_.remove(file_.root()["env"].items.size() == 1 ? "env" : key);
    }
    return copy;
  }

  // A new branch cannot get its upstream, and git would then stay on the old one. A variable spares the user's own git.
  void write_git_switch() {
    const std::string key = "branch.autoSetupMerge";
    const std::vector<SetVariable> set = settings_.variables();
    const auto is_ours = [&](const SetVariable& one) { return one.value == key; };
    const auto is_count = [](const SetVariable& one) { return one.name == "GIT_CONFIG_COUNT"; };
    if (std::any_of(set.begin(), set.end(), is_ours)) return;
    if (std::any_of(set.begin(), set.end(), is_count) || site_.environment.contains("GIT_CONFIG_COUNT")) {
      gaps_.add(
          "git-tracking",
          "`git checkout -b NAME origin/BRANCH` stays on the old branch, as you set GIT_CONFIG_COUNT yourself. Add "
          "branch.autoSetupMerge=false to those variables.");
      return;
    }
    file_.set("env.GIT_CONFIG_COUNT", string_literal("1"));
    file_.set("env.GIT_CONFIG_KEY_0", string_literal(key));
    file_.set("env.GIT_CONFIG_VALUE_0", string_literal("false"));
  }

  // The sandbox does not bind Read, Edit and Write, which run inside the client.
  Strings tool_rules(const FilePlan& plan, bool in_every_form) {
    Strings rules;
    const auto deny = [&](std::string_view tool, const Entry& one) {
      rules.push_back(permission_rule(tool, spell_in_rule(one.value) + (one.is_file ? "" : "/**")));
    };
    // The Linux sandbox skips a rule with an inner wildcard, which therefore leaves no placeholder.
    const auto deny_edit_only = [&](const Entry& one) {
      const std::string anywhere = path::parent(one.value) + "/**/" + path::basename(one.value);
      const bool wild = glob::has_wildcard(one.value);
      deny("Edit", wild ? one : Entry{one.is_file ? anywhere : one.value + "/**/*", {}, true});
    };
    // Every worktree reads the one local file, so what they have in common is also named from the working folder.
    const auto deny_in_worktrees = [&](std::string_view tool, const Entry& one) {
      if (shared_ || !site_.portable(one.value).starts_with("./")) return;
      rules.push_back(permission_rule(tool, site_.portable(one.value) + (one.is_file ? "" : "/**")));
    };
    // A Read denial stops the editing tools as well.
    for (const auto& one : plan.hidden) {
      deny("Read", one);
      deny_in_worktrees("Read", one);
    }
    for (const auto& one : plan.read_only) {
      if (in_every_form || (level_ == Level::local && !survey_.tracked(one.value).empty()))
        deny_in_worktrees("Edit", one);
    }
    for (const auto& one : plan.read_only) deny("Edit", one);
    for (const auto& one : in_every_form ? plan.read_only : plan.absent) deny_edit_only(one);
    return rules;
  }

  void write_tool_rules(const FilePlan& plan, const FilePlan& withdrawn) {
    file_.remove_items("permissions.deny", tool_rules(withdrawn, true));
    file_.add_strings("permissions.deny", tool_rules(plan, false));
  }

  const Site& site_;
  const Options& options_;
  Survey survey_;
  GapList gaps_of_reading_;
  GapList gaps_;
  Settings settings_;
  Level level_;
  std::string path_;
  bool shared_;
  JsonFile file_;
  Rendering rendering_;
};

// Hooks, plugins, helpers and variables would run or leak under the client; only these two keys shape its sandbox.
std::string sandbox_part(const std::string& path, const Disk& disk) try {
  const JsonFile file = open_settings(path, disk);
  Strings members;
  for (const std::string key : {"sandbox", "permissions"}) {
    const Node& value = file.root()[key];
    if (value.present()) members.push_back(file.content().substr(value.start, value.end - value.start));
  }
  return "{" + text::join(members, ", ") + "}\n";
} catch (const InputError&) {
  return "{}\n";  // the client discards such a file
}

class ClaudeCode : public Target {
 public:
  ClaudeCode()
      : Target({.name = "claude",
                .title = "Claude Code",
                .agent = Agent::claude,
                .is_applied = true,
                .shared_config = "./.claude/settings.json",
                .signs = {"~/.claude.json", "./.claude/settings.json", "./.claude/settings.local.json"},
                .own_guards = {"./.claude/settings.json", "./.claude/settings.local.json"},
                .consents = {&auto_allow},
                .takes_companion = true,
                .tested_version = "2.1.358"}) {}

  Enforced read(const Site& site, const Disk& disk) const override { return read_enforced(site, disk); }

  Rendering render(const Policy& policy, const Site& site, const Disk& disk, const Options& options) const override {
    const BesideCompanion beside(*this, policy, site, disk, options);
    return Writer(site, disk, beside.options).render(beside, *this);
  }

  bool is_in_use(const Site& site, const Disk& disk) const override {
    // An empty list may be a stand-in that guards the path under another agent.
    return Target::is_in_use(site, disk) || !read_if_valid(disk, site.absolute("./.mcp.json"))["mcpServers"].empty();
  }
  Strings shared_files(const Site& site, const Disk& /*disk*/) const override {
    return {settings_path(Level::project, site, site.project()), settings_path(Level::local, site, site.project())};
  }
  void assume_in_use(const Site& site, MemoryDisk& disk) const override {
    disk.put_file(state_file(site),
                  R"({"projects": {)" + string_literal(site.project()) + R"(: {"hasTrustDialogAccepted": true}}})");
  }
  std::string instruction_file(const Site& site, std::optional<Scope> scope) const override {
    if (scope == Scope::user) return site.home_of(Agent::claude) + "/CLAUDE.md";
    return site.absolute(scope == Scope::project ? "./CLAUDE.md" : "./CLAUDE.local.md");
  }

  AppliedConfig applied_config(const Site& site, const Disk& disk) const override {
    AppliedConfig config;
    bool mentions_sandbox = false;
    for (const auto level : {Level::local, Level::project, Level::user}) {
      const std::string path = settings_path(level, site, site.workspace);
      const auto content = disk.read_config(path);
      if (content) config.files[path] = sandbox_part(path, disk);
      mentions_sandbox = mentions_sandbox || text::contains(content.value_or(""), "\"sandbox\"");
    }
    if (!mentions_sandbox) return {};
    if (GapList ignored; !Settings(site, disk, ignored).sandbox("enabled").first->is_true())
      config.switched_off = "sandbox.enabled is not true in any settings file that Claude Code accepts";
    return config;
  }
  Launch launch(const std::string& program, const Site& /*site*/, const Strings& argv) const override {
    return scripted_session(program, text::shell_join(argv));
  }
  Launch session(const std::string& program, const std::string& command) const override {
    return scripted_session(program, command);
  }
};

}  // namespace
}  // namespace sandcast::targets::claude

const sandcast::targets::Target& sandcast::targets::claude_target() {
  static const claude::ClaudeCode target;
  return target;
}
