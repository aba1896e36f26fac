#include "policy/guards.hpp"

#include <algorithm>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "base/secrets.hpp"
#include "model/wildcards.hpp"
#include "policy/dotenv.hpp"
#include "policy/limits.hpp"
#include "policy/rules.hpp"

namespace sandcast::policy {
namespace {

constexpr const char* pointer_reason = "it tells git where config and hooks lie";

// Keeps a project with a huge top folder from slowing every start of `run`.
constexpr std::size_t max_entries_scanned = 500;
constexpr std::size_t max_entries_below = 20'000;
constexpr int max_package_depth = 3;

// Adds the guards that only a look at the site can name.
class SiteGuards {
 public:
  SiteGuards(Policy& guards, const Site& site, const Disk& disk) : guards_(guards), site_(site), disk_(disk) {}

  void add_all() {
    variables();
    if (site_.on_disk && site_.repository) git(*site_.repository);
    if (site_.on_disk) project_entries();
    if (site_.on_disk) dotenv_files();
    if (site_.on_disk) spare_virtualenv();
    sourced_files();
    hook_scripts();
    link_targets();
  }

 private:
  void guard(const std::string& absolute, const Rule& like) {
    // Never the project as a whole, which the user has chosen to open.
    if (!path::is_absolute(absolute) || path::is_within(site_.project(), absolute)) return;
    Rule added = like.on(site_.portable(absolute));
    const auto covers_it = [&](const Rule& rule) { return covers(rule, added); };
    if (std::none_of(guards_.rules().begin(), guards_.rules().end(), covers_it)) guards_.add(std::move(added));
  }
  void guard(const std::string& absolute, const std::string& reason, bool is_file,
             RuleKind kind = RuleKind::deny_write) {
    guard(absolute, {kind, "", reason, is_file});
  }

  // Repeats the guards on `from` and below it at `to`.
  void repeat(std::string_view from, const std::string& to) {
    for (const auto& row : guard_rows()) {
      if (!path::is_within(row.rule.target(), from) || row.platform.value_or(site_.platform) != site_.platform)
        continue;
      guard(path::join(to, path::relative(row.rule.target(), from)), row.rule);
    }
  }

  void variables() {
    for (const auto& traits : agents()) {
      if (site_.environment.contains(traits.variable))
        repeat("~/" + std::string(traits.folder), site_.home_of(traits.agent));
    }
    for (const auto& [variable, usual] : moved_folders()) {
      if (const auto value = value_of(site_.environment, variable); path::is_absolute(value)) repeat(usual, value);
    }
    for (const auto& [name, value] : site_.environment) {
      const bool has_password = text::contains(value, "://") && mask_secrets(value) != value;
      const bool is_proxy = text::lower(name).ends_with("_proxy");
      if ((is_secret_name(name) || has_password) && !is_proxy && !glob::has_wildcard(name)) {
        guards_.add({RuleKind::deny_env, name, "it is set, and looks like a credential"});
      }
    }
    const std::string search_path = value_of(site_.environment, "PATH");
    for (const auto entry : text::split(search_path, ':')) {
      const std::string folder = path::normalize(entry);
      // pnpm keeps its store below the folder that it puts on PATH.
      if (path::is_within(folder, site_.home) && !path::is_within(folder, site_.project()) &&
          path::basename(folder) != "pnpm") {
        guard(folder, "it is on your PATH", false);
      }
    }
  }

  void hooks_and_config(const std::string& git_dir, const std::string& whose) {
    guard(git_dir + "/hooks", "git runs the hooks of " + whose + " outside the sandbox", false);
    guard(git_dir + "/config", "the config of " + whose + " names programs that git runs", true);
  }

  void submodule(const std::string& git_dir) {
    hooks_and_config(git_dir, "a submodule");
    const auto checkout =
        read_git_config(disk_, site_.home, site_.environment, Repository{"", git_dir, git_dir}).get("core.worktree");
    const std::string pointer = checkout ? path::join(path::join(git_dir, *checkout), ".git") : "";
    if (checkout && disk_.is_file(pointer)) guard(pointer, pointer_reason, true);
  }

  void submodules(const std::string& folder, int depth) {
    for (const auto& name : disk_.list(folder)) {
      const std::string inner = path::join(folder, name);
      const bool is_git_dir = disk_.is_file(inner + "/HEAD");
      if (is_git_dir) submodule(inner);
      if (depth < 4) submodules(is_git_dir ? inner + "/modules" : inner, depth + 1);
    }
  }

  void git(const Repository& repository) {
    if (repository.git_dir != repository.root + "/.git") guard(repository.root + "/.git", pointer_reason, true);
    for (const auto& name : disk_.list(repository.common_dir + "/worktrees")) {
      const std::string git_dir = repository.common_dir + "/worktrees/" + name;
      guard(git_dir + "/commondir", pointer_reason, true);
      if (git_dir == repository.git_dir || disk_.exists(git_dir + "/config.worktree")) {
        guard(git_dir + "/config.worktree", "git's config names programs that git runs", true);
      }
    }
    submodules(repository.common_dir + "/modules", 0);
    for (const auto& file : site_.git_config(disk_).files) guard(file, "git's config includes it", true);
    for (const auto& folder : site_.moved_hooks_folders(disk_))
      guard(folder, "core.hooksPath makes git run hooks from it", false);
  }

  void hide_if_untracked(const std::string& file) {
    if (!is_tracked(path::relative(file, site_.project())))
      guard(file, "an untracked file that looks like a secret", true, RuleKind::deny_read);
  }

  // No wildcard can say "untracked", so these are named one by one, in a monorepo's packages too.
  void dotenv_files() {
    const bool holds_home = path::is_within(site_.home, site_.project());
    Expander expander(disk_, holds_home ? 0 : max_package_depth, max_entries_below,
                      [&](const std::string& folder, const std::string& name) {
                        return !name.starts_with('.') && expander.holds_sources(folder, name) &&
                               !disk_.exists(folder + "/" + name + "/.git");
                      });
    for (const auto& file : expander.matches(site_.project(), "**/.env.*")) {
      const bool is_sample =
          text::is_one_of(file.substr(file.rfind('.') + 1), {"example", "sample", "template", "dist"});
      if (!is_sample) hide_if_untracked(file);
    }
  }

  bool is_tracked(const std::string& name) const {
    if (!site_.repository) return false;
    const auto tracked = disk_.tracked_files(site_.repository->git_dir);
    return std::binary_search(tracked->begin(), tracked->end(), name);
  }

  void project_entries() {
    Strings names = disk_.list(site_.project());
    names.resize(std::min(names.size(), max_entries_scanned));
    for (const auto& name : names) {
      const std::string entry = path::join(site_.project(), name);
      if (name.ends_with(".pem") || name.ends_with(".key")) {
        hide_if_untracked(entry);
      } else if (name.ends_with(".code-workspace")) {
        guard(entry, "editors run tasks from it", true);
      } else if (const FileKind dot_git = disk_.entry_kind(entry + "/.git"); dot_git == FileKind::directory) {
        hooks_and_config(entry + "/.git", "a nested repository");
      } else if (dot_git == FileKind::file) {
        guard(entry + "/.git", "it tells git where config and hooks lie", true);
      }
    }
  }

  // Some people call their Python environment .env. The guard then starts one folder down.
  void spare_virtualenv() {
    if (disk_.entry_kind(site_.absolute("./.env")) != FileKind::directory ||
        !disk_.is_file(site_.absolute("./.env/pyvenv.cfg")))
      return;
    const Rule* everywhere = guards_.find(RuleKind::deny_read, "./**/.env");
    if (everywhere == nullptr) return;
    Rule below = everywhere->on("./*/**/.env");
    for (const char* target : {"./.env", "./**/.env"}) guards_.remove({RuleKind::deny_read, target});
    guards_.add(std::move(below));
  }

  // A word of an rc file or a setting as a path; empty if it depends on anything else.
  std::string literal_path(std::string word) const {
    std::erase_if(word, [](char c) { return c == '"' || c == '\'' || c == '\\' || c == '{' || c == '}'; });
    word = word.substr(0, word.find_first_of(",;"));
    word = text::replace_all(text::replace_all(word, "$HOME", "~"), "$CLAUDE_PROJECT_DIR", ".");
    return word.empty() || word.find_first_of("$`*?[") != std::string::npos ? "" : site_.absolute(word);
  }

  void sourced_files() {
    for (const auto* name : {".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile"}) {
      const Strings words = text::words(disk_.read(path::join(site_.home, name)).value_or(""));
      for (std::size_t i = 0; i + 1 < words.size(); ++i) {
        if (!text::is_one_of(words[i], {"source", ".", "\\."}) || !text::contains(words[i + 1], "/")) continue;
        const std::string file = literal_path(words[i + 1]);
        if (path::is_within(file, site_.home) && disk_.is_file(file))
          guard(file, "~/" + std::string(name) + " runs it", true);
      }
    }
  }

  void hook_scripts() {
    const std::string users = site_.home_of(Agent::claude) + "/settings.json";
    for (const auto* name : {"./.claude/settings.json", "./.claude/settings.local.json", users.c_str()}) {
      const std::string settings = disk_.read(site_.absolute(name)).value_or("");
      constexpr std::string_view key = "\"command\"";
      for (auto at = settings.find(key); at != std::string::npos; at = settings.find(key, at + 1)) {
        const auto rest = std::string_view(settings).substr(at + key.size(), 500);
        for (const auto& word : text::words(rest.substr(0, rest.find_first_of("\n,]")))) {
          const std::string file =
              text::contains(word, "/") ? literal_path(word.substr(word.starts_with(':') ? 1 : 0)) : "";
          const bool is_ours = path::is_within(file, site_.home) || path::is_within(file, site_.project());
          if (is_ours && disk_.is_file(file)) guard(file, "an agent hook runs it outside the sandbox", true);
        }
      }
    }
  }

  // Dotfile managers make rc files links, and the file behind the link is the one that runs.
  void link_targets() {
    const std::vector<Rule> rules = guards_.rules();
    for (const auto& rule : rules) {
      const std::string absolute = rule.absolute_target(site_);
      if (!rule.has_path() || disk_.entry_kind(absolute) != FileKind::symlink) continue;
      const std::string real = disk_.resolve(absolute);
      if (disk_.kind(real) != FileKind::other)
        guard(real, rule.target() + " is a link to it", rule.is_file, rule.kind());
    }
  }

  Policy& guards_;
  const Site& site_;
  const Disk& disk_;
};

bool has_moved_git_dir(const Site& site) {
  return site.repository && site.repository->git_dir != site.project() + "/.git";
}

// Moves the rules on "./.git" to where this checkout keeps its git data.
Policy with_git_located(const Policy& policy, const Site& site) {
  if (!has_moved_git_dir(site)) return policy;
  const Repository& repository = *site.repository;
  Policy located;
  for (const Rule& rule : policy.rules()) {
    const auto add_at = [&](const std::string& absolute) { located.add(rule.on(site.portable(absolute))); };
    const bool is_pointer_guard = rule.is_guard() && rule.target() == git_data;
    if (!rule.has_path() || !path::is_within(rule.target(), git_data) || is_pointer_guard) {
      located.add(rule);
    } else if (rule.target() == git_data && repository.is_linked_worktree()) {
      for (const auto* shared : {"objects", "refs", "logs"}) add_at(path::join(repository.common_dir, shared));
      add_at(repository.git_dir);
    } else {
      add_at(path::rebase(rule.target(), git_data, repository.common_dir));
    }
  }
  return located;
}

// A grant that opens another worktree would open its agent settings and secrets too.
void guard_other_checkouts(Policy& policy, const Site& site, const Disk& disk) {
  if (!site.on_disk || !site.repository) return;
  const auto grants = policy.of(RuleKind::write);
  for (const auto& root : worktrees_of(disk, *site.repository)) {
    const auto opens_it = [&](const Rule& grant) { return path::is_within(root, site.absolute(grant.target())); };
    if (root == site.project() || std::none_of(grants.begin(), grants.end(), opens_it)) continue;
    const auto guard = [&](RuleKind kind, const std::string& absolute, bool is_file) {
      if (disk.exists(absolute))
        policy.add(
            {kind, site.portable(absolute), "a guarded file of another worktree that the policy opens", is_file});
    };
    if (disk.is_file(root + "/.git")) guard(RuleKind::deny_write, root + "/.git", true);
    for (const auto& row : guard_rows()) {
      if (row.rule.target().starts_with("./"))
        guard(row.rule.kind(), path::join(root, row.rule.target()), row.rule.is_file);
    }
  }
}

}  // namespace

Policy fixed_guards(Platform platform) {
  static const std::array<Policy, 2> both = [] {
    std::array<Policy, 2> guards;
    for (const auto each : {Platform::linux_os, Platform::macos}) {
      for (const auto& row : guard_rows()) {
        if (row.platform.value_or(each) == each) guards.at(static_cast<std::size_t>(each)).add(row.rule);
      }
    }
    return guards;
  }();
  return both.at(static_cast<std::size_t>(platform));
}

Policy guards_for(const Site& site, const Disk& disk) {
  Policy guards = with_git_located(fixed_guards(site.platform), site);
  SiteGuards(guards, site, disk).add_all();
  return guards;
}

Policy fitted_to(const Policy& policy, const Site& site, const Disk& disk) {
  return fitted_beside(guards_for(site, disk), policy, site, disk);
}

Policy fitted_beside(Policy guards, const Policy& policy, const Site& site, const Disk& disk) {
  Policy fitted = std::move(guards);
  // Before the policy's own guards, which no grant lifts.
  open_dotenv_files(fitted, policy, site, disk);
  fitted.add_all(with_git_located(policy, site));
  for (Rule exclusion : fitted.of(RuleKind::outside)) {
    exclusion.asks = must_ask(exclusion);
    fitted.add(std::move(exclusion));
  }
  guard_other_checkouts(fitted, site, disk);
  return fitted;
}

}  // namespace sandcast::policy
