#include "targets/codex/codex.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/glob.hpp"
#include "base/path.hpp"
#include "model/host.hpp"
#include "targets/codex/config.hpp"
#include "targets/codex/rules.hpp"
#include "targets/common/literal.hpp"
#include "targets/common/npm_mirror.hpp"
#include "targets/common/placeholders.hpp"
#include "targets/editing/toml_file.hpp"

namespace sandcast::targets::codex {
namespace {

constexpr const char* profile_name = "sandcast";
// Codex searches for hidden files before every command, so the search is kept out of deep trees.
constexpr const char* scan_depth = "6";

Strings in_profile(Strings key) {
  key.insert(key.begin(), {"permissions", profile_name});
  return key;
}

Strings git_host_tokens() {
  return {"GH_TOKEN", "GITHUB_TOKEN", "GITLAB_TOKEN"};
}

bool is_git_host_login(const Rule& guard) {
  return text::is_one_of(guard.target, git_host_tokens()) ||
         text::is_one_of(guard.target,
                         {"~/.config/gh", "~/.config/glab-cli", "~/.git-credentials", "~/.config/git/credentials"});
}

// The policy with the read guards that the choice gives up turned into write guards.
Policy with_credentials(const Policy& policy, CodexCredentials choice, GapList& gaps) {
  Policy chosen;
  for (Rule rule : policy.rules()) {
    const bool opened = choice != CodexCredentials::hidden && is_git_host_login(rule);
    if (rule.kind == RuleKind::deny_env && opened) continue;
    if (rule.kind == RuleKind::deny_read && (opened || choice == CodexCredentials::readable)) {
      gaps.add("secrets-readable", "With this --codex-credentials choice every command can read {}.", rule.target);
      if (path::is_within(rule.target, ".")) continue;
      rule.kind = RuleKind::deny_write;
    }
    chosen.add(std::move(rule));
  }
  return chosen;
}

class Writer {
 public:
  Writer(const Site& site, const Disk& disk, const Options& options)
      : site_(site),
        options_(options),
        survey_(site, disk),
        user_path_(home_of(site) + "/config.toml"),
        path_(options.scope == Scope::user ? user_path_ : path::join(site.project(), ".codex/config.toml")),
        shared_(options.scope == Scope::project || (path_ != user_path_ && !survey_.tracked(path_).empty())),
        file_(path_, disk.read_config(path_).value_or("")),
        config_(site, disk, gaps_of_reading_) {
    // An untrusted project's file comes into force together with our part of it.
    if (path_ == user_path_ || config_.trusted) return;
    config_.merged.merge(file_.original());
    for (const char* key : {"sandbox_mode", "default_permissions"}) {
      if (file_.original()[key].present()) config_.selector = file_.original()[key];
    }
  }

  Rendering render(const Policy& whole, const Target& target) {
    Policy policy = with_credentials(writable_part(whole, site_, shared_, gaps_), options_.codex_credentials, gaps_);
    for (const auto& guard : whole.of(RuleKind::deny_read)) {
      if (policy.find(guard.kind, guard.target) == nullptr)
        given_up_.push_back(survey_.real(guard.absolute_target(site_)));
    }
    carry_over_roots(policy);
    guard_claude_folder_whole(policy);
    leave_git_alone_if_unsafe(policy);
    const Enforced today = read_enforced(site_, survey_.disk());
    Entries writable = today.files.writable;
    writable.insert(writable.end(), {{"/tmp", built_in}, {today.tmpdir, built_in}});
    const FilePlan plan = plan_files(
        policy, survey_,
        {Engine::codex, shared_, {".codex", ".agents", ".aws"}, {path_, user_path_}, options_.exported, writable},
        gaps_);
    make_shared_parents(plan);
    select_profile();
    write_files(policy, plan, today);
    write_network(policy);
    write_environment(policy);
    const auto npm_copy = write_npm_mirror(policy);
    rendering_.files.push_back({path_, file_.checked_content(), "Codex's permission profile"});
    if (npm_copy) rendering_.files.push_back(*npm_copy);
    write_rules(policy, plan);
    write_trust();
    tell_reach();
    gaps_.append_to(rendering_.gaps);
    finish_rendering(rendering_, target, plan, survey_, options_, private_files_);
    return std::move(rendering_);
  }

 private:
  bool agree(Consent consent, std::string_view without_it) {
    if (std::find(options_.withheld.begin(), options_.withheld.end(), consent) != options_.withheld.end()) {
      gaps_.add("consent-withheld", without_it);
      return false;
    }
    rendering_.consents.push_back(consent);
    return true;
  }

  bool was_legacy() const { return config_.selector.key != "default_permissions"; }

  // A profile ignores [sandbox_workspace_write].
  void carry_over_roots(Policy& policy) {
    if (!was_legacy() || config_.selector.text == "read-only") return;
    Policy roots;
    for (const auto& root : config_.merged.at("sandbox_workspace_write.writable_roots").items) {
      const std::string path = path::is_within(root.text, "~") ? site_.absolute(root.text)
                                                               : path::join(path::parent(root.origin), root.text);
      roots.add({.kind = RuleKind::write, .target = site_.portable(path)});
    }
    policy.add_all(writable_part(roots, site_, shared_, gaps_));
  }

  // A checkout can take that folder away, and Codex runs nothing while two entries lie below a missing one.
  void guard_claude_folder_whole(Policy& policy) const {
    if (!survey_.on_linux() && !shared_) return;
    for (const auto& guard : policy.of(RuleKind::deny_write)) {
      if (!guard.target.starts_with("./.claude/") || guard.target.starts_with("./.claude/worktrees/")) continue;
      policy.remove(guard.kind, guard.target);
      policy.add({.kind = guard.kind, .target = "./.claude"});
    }
  }

  // A shared file cannot name git's folder: where .git is a file, an entry below it stops every command.
  void leave_git_alone_if_unsafe(Policy& policy) {
    if (!shared_ || !site_.repository || policy.find(RuleKind::write, "./.git") == nullptr) return;
    if (site_.repository->git_dir == path::join(site_.project(), ".git") && !has_other_worktrees()) {
      gaps_.add(
          "shared-git",
          "This shared file opens .git for commits. That makes every command fail in a linked worktree, and lets a "
          "command redirect git's hooks through .git/commondir. The local scope has neither fault.");
      return;
    }
    policy.remove(RuleKind::write, "./.git");
    gaps_.add("shared-git",
              "Commits stay closed: a shared file cannot open git's folder for a repository with "
              "worktrees. The local scope can.");
  }

  bool has_other_worktrees() const {
    return site_.on_disk && site_.repository && worktrees_of(survey_.disk(), *site_.repository).size() > 1;
  }

  // An approved command may write anywhere, so then every missing secret gets a placeholder, and two of them below
  // one missing folder keep the command from starting.
  void make_shared_parents(const FilePlan& plan) {
    if (!survey_.on_linux()) return;
    Strings seen;
    for (const auto& secret : plan.hidden) {
      if (glob::has_wildcard(secret.path)) continue;
      for (auto folder = path::parent(secret.path); survey_.missing(folder); folder = path::parent(folder)) {
        if (text::is_one_of(folder, seen) && path::is_within(folder, site_.home))
          text::add_once(rendering_.folders, folder);
        seen.push_back(folder);
      }
    }
  }

  void select_profile() {
    const std::string& current = config_.selector.text;
    file_.remove({"sandbox_mode"});
    file_.set({}, {{"default_permissions", string_literal(profile_name)}});
    if (options_.strict) file_.set({}, {{"approval_policy", "\"never\""}});
    if (file_.original()["permissions"][profile_name]["extends"].present()) return;
    // The user's own profile stays beneath ours, with its denials, if this file can count on it being defined.
    const std::string& defined_in = config_.merged["permissions"][current].origin;
    const bool visible = defined_in == path_ || (!shared_ && defined_in == user_path_);
    const bool builds_on_it = !was_legacy() && current != profile_name && visible;
    const std::string& inherited = config_.merged["permissions"][profile_name]["extends"].text;
    if (!was_legacy() && current != profile_name && !current.starts_with(':') && !visible) {
      gaps_.add("profile-replaced", "The profile {} is defined in another file, so this one cannot build on it.",
                current);
    }
    const std::string base = builds_on_it ? current : inherited.empty() || shared_ ? ":workspace" : inherited;
    file_.set(in_profile({}), {{"extends", string_literal(base)}});
  }

  // Relative entries start where Codex was started, so they serve a shared file, and wildcards meant for any project.
  void write_files(const Policy& policy, const FilePlan& plan, const Enforced& today) {
    const auto is_relative = [&](const std::string& path) {
      return path::is_within(site_.portable(path), ".") &&
             (shared_ || (path_ == user_path_ && glob::has_wildcard(path)));
    };
    const auto key_of = [&](const std::string& path) {
      const std::string portable = site_.portable(path);
      if (is_relative(path)) return portable.substr(portable == "." ? 0 : 2);
      return path::is_within(portable, ".") ? path : portable;
    };
    const Strings absolute_table = in_profile({"filesystem"});
    const Strings relative_table = in_profile({"filesystem", ":workspace_roots"});
    const Value& own = file_.original()["permissions"][profile_name]["filesystem"];
    const auto access_of = [&](const std::string& path) -> const std::string& {
      return (is_relative(path) ? own[":workspace_roots"] : own)[key_of(path)].text;
    };
    const auto remove = [&](const std::string& path, std::string_view access) {
      Strings key = is_relative(path) ? relative_table : absolute_table;
      key.push_back(key_of(path));
      if (access_of(path) == access) file_.remove(key);
    };
    for (const auto& path : withdrawn_paths(options_.withdrawn, policy, survey_)) remove(path, "write");
    for (const auto& one : plan.absent) {
      if (survey_.missing(one.path)) remove(one.path, "read");
    }

    TomlFile::Pairs absolute;
    TomlFile::Pairs relative;
    const auto set = [&](const std::string& path, const char* access) {
      (is_relative(path) ? relative : absolute).emplace_back(key_of(path), string_literal(access));
    };
    const bool searches = std::any_of(plan.hidden.begin(), plan.hidden.end(),
                                      [](const PlannedPath& one) { return glob::has_wildcard(one.path); });
    if (searches && !own["glob_scan_max_depth"].present()) absolute.emplace_back("glob_scan_max_depth", scan_depth);
    for (const auto& one : plan.hidden) set(one.path, "deny");
    for (const auto& one : plan.writable) {
      // Here the deeper entry wins, so a grant could lift a denial.
      const Decision now = today.files.write(one.path);
      const bool users_denial = !now.allowed && now.entry != nullptr && now.entry->origin != built_in;
      if (users_denial || lies_in(one.path, plan.hidden) || lies_in(one.path, plan.read_only)) {
        gaps_.add("grant-denied", "Not granted, because a denial covers it: {}.", site_.portable(one.path));
      } else if (one.path != "/tmp") {
        set(one.path, "write");
      }
    }
    for (const auto& one : plan.read_only) {
      const bool in_reach =
          lies_in(one.path, plan.writable) || lies_in(one.path, today.files.writable) || survey_.in_work_tree(one.path);
      const bool closed_anyway = site_.repository && path::is_within(one.path, site_.repository->common_dir) &&
                                 !lies_in(one.path, plan.writable) && (shared_ || !today.files.write(one.path).allowed);
      // "read" would reopen what a denial above it hides.
      const bool hidden = lies_in(one.path, plan.hidden) || !today.files.read(one.path).allowed;
      if (in_reach && !closed_anyway && !hidden) set(one.path, "read");
    }
    file_.set(absolute_table, absolute);
    file_.set(relative_table, relative);
    reopen_credentials(own, plan);
  }

  // Takes out the denials of an earlier, stricter --codex-credentials choice.
  void reopen_credentials(const Value& own, const FilePlan& plan) {
    if (options_.codex_credentials == CodexCredentials::hidden) return;
    const auto reopen = [&](const Value& table, const Strings& name) {
      for (const auto& item : table.items) {
        const std::string path = survey_.real(site_.absolute(item.key));
        const bool given_up = std::any_of(given_up_.begin(), given_up_.end(),
                                          [&](const std::string& guard) { return path_covers(guard, path); });
        if (item.text != "deny" || !given_up || lies_in(path, plan.hidden)) continue;
        Strings key = in_profile(name);
        key.push_back(item.key);
        file_.remove(key);
      }
    };
    reopen(own, {"filesystem"});
    reopen(own[":workspace_roots"], {"filesystem", ":workspace_roots"});
  }

  void write_network(const Policy& policy) {
    const auto host_of = [](const std::string& target) { return parse_endpoint(target).value_or(Endpoint()).host; };
    const Value before =
        was_legacy() ? config_.merged.at("features.network_proxy") : config_.profile(config_.selector.text)["network"];
    const bool was_on = was_legacy() ? config_.merged.at("sandbox_workspace_write.network_access").is_true()
                                     : before["enabled"].is_true();
    for (const auto& target : withdrawn_targets(options_.withdrawn, policy, RuleKind::host)) {
      if (before["domains"][host_of(target)].text == "allow")
        file_.remove(in_profile({"network", "domains", host_of(target)}));
    }
    TomlFile::Pairs domains;
    for (const auto& domain : was_legacy() ? before["domains"].items : std::vector<Value>()) {
      domains.emplace_back(domain.key, string_literal(domain.text));
    }
    for (const auto& rule : policy.of(RuleKind::host)) {
      const std::string host = host_of(rule.target);
      if (host != rule.target) gaps_.add("no-ports", "Codex cannot limit ports, so all are open for {}.", rule.target);
      if (before["domains"][host].text != "deny") domains.emplace_back(host, "\"allow\"");
    }
    const auto has = [&](RuleKind kind) { return !policy.of(kind).empty(); };
    const bool local =
        has(RuleKind::listen) || (!survey_.on_linux() && (has(RuleKind::connect) || has(RuleKind::socket)));
    if (survey_.on_linux()) tell_linux_limits(policy, site_, gaps_);
    const bool wanted = !domains.empty() || local;
    if (!was_on && (!wanted || !agree(Consent::open_network,
                                      "Codex's network stays closed, so no host can be reached "
                                      "and no port opened."))) {
      return;
    }
    // Without this switch the host list is ignored, so the two always go into the same file.
    if (config_.merged.at("features.network_proxy").kind == Value::Kind::table &&
        file_.original().at("features.network_proxy").kind != Value::Kind::boolean) {
      file_.set({"features", "network_proxy"}, {{"enabled", "true"}});
    } else {
      file_.set({"features"}, {{"network_proxy", "true"}});
    }
    file_.set(in_profile({"network"}), {{"enabled", "true"}});
    if (!survey_.on_linux()) write_macos_network(policy);
    file_.set(in_profile({"network", "domains"}), domains);
  }

  void write_macos_network(const Policy& policy) {
    const auto binds = [](const Policy& rules) {
      return !rules.of(RuleKind::listen).empty() || !rules.of(RuleKind::connect).empty();
    };
    if (binds(policy)) {
      file_.set(in_profile({"network"}), {{"allow_local_binding", "true"}});
      gaps_.add("macos-loopback", "On macOS a command that may listen may also connect to every loopback port.");
    } else if (binds(options_.withdrawn)) {
      file_.remove(in_profile({"network", "allow_local_binding"}));
    }
    for (const auto& socket : withdrawn_targets(options_.withdrawn, policy, RuleKind::socket)) {
      file_.remove(in_profile({"network", "unix_sockets", site_.absolute(socket)}));
    }
    TomlFile::Pairs sockets;
    for (const auto& rule : policy.of(RuleKind::socket)) {
      if (shared_ && !path::is_absolute(rule.target)) {
        gaps_.add("personal-path", "Left out of the shared file as personal: {}. The local scope takes them.",
                  rule.portable_id());
      } else {
        sockets.emplace_back(site_.absolute(rule.target), "\"allow\"");
      }
    }
    file_.set(in_profile({"network", "unix_sockets"}), sockets);
  }

  // An array replaces that of a weaker file, so the names in force are repeated.
  void write_environment(const Policy& policy) {
    Strings names = config_.merged.at("shell_environment_policy.exclude").strings();
    if (options_.codex_credentials != CodexCredentials::hidden) {
      file_.remove_strings({"shell_environment_policy", "exclude"}, git_host_tokens());
      const std::string& origin = config_.merged.at("shell_environment_policy.exclude").origin;
      if (origin == path_)
        std::erase_if(names, [](const auto& name) { return text::is_one_of(name, git_host_tokens()); });
    }
    const auto guards = policy.of(RuleKind::deny_env);
    for (const auto& rule : guards) names.push_back(rule.target);
    if (!guards.empty()) file_.add_strings({"shell_environment_policy"}, "exclude", names);
  }

  std::optional<RenderedFile> write_npm_mirror(const Policy& policy) {
    const Value& settings = config_.merged["shell_environment_policy"];
    const std::string& own = file_.original().at("shell_environment_policy.set")[npm_copy_variable].text;
    // A stronger file may hide a value of the user's in this one.
    Value variables = settings["set"];
    if (!own.empty()) variables.items.push_back({.key = npm_copy_variable, .text = own});
    const NpmMirror mirror(policy, site_, survey_.disk(), variables);
    const Strings kept = settings["include_only"].strings();
    const bool is_dropped = !kept.empty() && std::none_of(kept.begin(), kept.end(), [](const std::string& pattern) {
      return glob::matches(text::lower(pattern), text::lower(npm_copy_variable));
    });
    if (is_dropped) mirror.tell_lost(gaps_, ", or add NPM_CONFIG_* to shell_environment_policy.include_only");
    auto copy = is_dropped ? std::nullopt : mirror.copy_for(path_, shared_, options_, gaps_);
    if (copy) {
      file_.set({"shell_environment_policy", "set"}, {{npm_copy_variable, string_literal(copy->path)}});
    } else if (is_npm_copy(own)) {
      file_.remove({"shell_environment_policy", "set", npm_copy_variable});
    }
    return copy;
  }

  void write_rules(const Policy& policy, const FilePlan& plan) {
    const std::string path = path::parent(path_) + "/rules/sandcast.rules";
    const std::string old = survey_.disk().read_config(path).value_or("");
    const std::string line_end(line_end_of(old));
    std::string content = old;
    const auto prefix_of = [](const std::string& target) { return target.substr(0, target.size() - 2); };
    for (const auto& target : withdrawn_targets(options_.withdrawn, policy, RuleKind::outside)) {
      if (target.ends_with(" *"))
        content = text::replace_all(content, prefix_rule(prefix_of(target), "allow") + line_end, "");
    }
    const bool can_leave = plan.hidden.empty();
    for (const auto& rule : policy.of(RuleKind::outside)) {
      if (!can_leave) tell_no_way_out(rule);
      if (!can_leave && (options_.codex_credentials == CodexCredentials::hidden || !rule.asks)) continue;
      if (!rule.target.ends_with(" *")) {
        gaps_.add("exact-exclusion", "Codex's rules match prefixes, so these exact commands stay inside: {}.",
                  rule.target);
        continue;
      }
      if (can_leave) {
        gaps_.add("rule-limits",
                  rule.asks
                      ? "Codex has no rule that both asks and leaves the sandbox. The agent has to request it for {}."
                      : "Outside the sandbox these keep the proxy's host list, unless the agent requests more: {}.",
                  rule.target);
      }
      const std::string line = prefix_rule(prefix_of(rule.target), rule.asks ? "prompt" : "allow");
      if (text::contains(content, line)) continue;
      if (!text::without_bom(content).empty() && !content.ends_with('\n')) content += line_end;
      content += line + line_end;
    }
    if (content.empty() && old.empty()) return;
    rendering_.files.push_back({path, content, "Codex's command rules"});
    if (!shared_) private_files_.push_back(path);
  }

  void tell_no_way_out(const Rule& rule) {
    gaps_.add("no-exclusions",
              options_.codex_credentials == CodexCredentials::git_hosts
                  ? "While any secret is hidden, Codex keeps these inside: {}. gh and git over HTTPS work there if "
                    "their hosts are allowed; git over SSH does not."
                  : "While any secret is hidden, Codex keeps these from their credentials, even when approved: {}. "
                    "Run them yourself, or see --codex-credentials.",
              rule.target);
  }

  void write_trust() {
    if (path_ == user_path_) return;
    if (!shared_) private_files_.push_back(path_);
    const std::string root = main_project(site_);
    const std::string old = survey_.disk().read_config(user_path_).value_or("");
    // Parsed in any case: Codex does not start with a broken user file.
    TomlFile user(user_path_, old);
    if (config_.trusted ||
        !agree(Consent::trust_project, "Nothing of this is in force until you trust the project in Codex.")) {
      return;
    }
    if (text::valid_utf8(root) != root)
      throw InputError(root, "is not UTF-8, so Codex cannot name it", "Rename the folder.");
    user.set({"projects", root}, {{"trust_level", "\"trusted\""}});
    rendering_.files.push_back(
        {user_path_, user.checked_content(), "trusts the project, so that Codex reads its .codex folder"});
  }

  void tell_reach() {
    const Value& selector = config_.selector;
    if (selector.origin != path_ && selector.origin != user_path_ &&
        path::is_within(selector.origin, site_.project()) && selector.text != profile_name) {
      gaps_.add("overridden", "A stronger file overrides this one: {}. Change it there.",
                selector.key + " in " + site_.portable(selector.origin));
    }
    if (path_ == user_path_) {
      gaps_.add("all-projects",
                "The user's profile holds, with these grants, in every project. Commits and the "
                "project's own guards are set up only for this one.");
    }
    if (has_other_worktrees() && !shared_) {
      gaps_.add("other-worktrees",
                "Codex needs entries for each worktree. Apply the policy in every one that you use.");
    }
  }

  const Site& site_;
  const Options& options_;
  Survey survey_;
  GapList gaps_of_reading_;
  GapList gaps_;
  std::string user_path_;
  std::string path_;
  bool shared_;
  TomlFile file_;
  Config config_;
  Strings given_up_;
  Strings private_files_;
  Rendering rendering_;
};

class Codex : public Target {
 public:
  std::string_view name() const override { return "codex"; }
  std::string_view title() const override { return "Codex"; }

  Enforced read(const Site& site, const Disk& disk) const override { return read_enforced(site, disk); }

  Rendering render(const Policy& policy, const Site& site, const Disk& disk, const Options& options) const override {
    return Writer(site, disk, options).render(policy, *this);
  }

  // The config names only where a symlink leads, while commands name the link.
  Enforced read_back(const Policy& policy, const Site& site, const Disk& disk, const Options& options) const override {
    Enforced enforced = Target::read_back(policy, site, disk, options);
    Survey survey(site, disk);
    for (const auto& rule : policy.rules()) {
      if (!has_path_target(rule.kind)) continue;
      const std::string path = site.absolute(rule.target);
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
};

}  // namespace
}  // namespace sandcast::targets::codex

const sandcast::targets::Target& sandcast::targets::codex_target() {
  static const codex::Codex target;
  return target;
}
