#include "policy/guards.hpp"

#include <set>

#include "model/enforced.hpp"
#include "policy/limits.hpp"
#include "policy/rules.hpp"
#include "support/test.hpp"

using namespace sandcast;
using namespace sandcast::policy;

TEST_CASE("every guard and limit has a reason, and no guard stands twice") {
  std::set<std::string> seen;
  for (const auto& row : guard_rows()) {
    CHECK_FALSE(row.rule.reason.empty());
    CHECK_MESSAGE(seen.insert(row.rule.portable_id()).second, row.rule.target());
    const bool is_portable = row.rule.target().starts_with("./") || row.rule.target().starts_with("~/") ||
                             row.rule.target().starts_with("/");
    CHECK_MESSAGE(is_portable == row.rule.has_path(), row.rule.target());
  }
  for (const auto& group : limits().uploads) CHECK_FALSE(group.reason.empty());
  CHECK(fixed_guards(Platform::macos).find(RuleKind::deny_write, "~/Library/LaunchAgents"));
  CHECK_FALSE(fixed_guards(Platform::linux_os).find(RuleKind::deny_write, "~/Library/LaunchAgents"));
}

TEST_CASE("a look at the site adds guards") {
  Site site = test::example_site();
  site.environment = {{"PATH", "/home/dev/tools:/usr/bin"},
                      {"ACME_TOKEN", "x"},
                      {"DB", "pg://u:p@db.example"},
                      {"EDITOR", "vi"},
                      {"CODEX_HOME", "/data/codex"}};
  MemoryDisk disk;
  disk.put_file("/home/dev/project/.git/config", "[core]\nhooksPath = tools/hooks\n");
  disk.put_file("/home/dev/project/.git/modules/lib/HEAD", "");
  disk.put_tracked_files("/home/dev/project/.git", {".env.development"});
  for (const auto* name : {".env.production", ".env.development", ".env.example", "nested/.git/HEAD", "check.sh"}) {
    disk.put_file(site.absolute(name), "");
  }
  disk.put_file("/home/dev/project/.claude/settings.json", R"({"command": "sh \"$CLAUDE_PROJECT_DIR\"/check.sh"})");
  disk.put_file("/home/dev/dotfiles/zshrc", "source \"$HOME/extra.sh\"\n");
  disk.put_file("/home/dev/extra.sh", "");
  disk.put_symlink("/home/dev/.zshrc", "dotfiles/zshrc");

  const Policy guards = guards_for(site, disk);
  for (const auto* path : {"./tools/hooks", "./.git/modules/lib/hooks", "./nested/.git/config", "./check.sh", "~/tools",
                           "~/extra.sh", "~/dotfiles/zshrc", "/data/codex/config.toml"}) {
    CHECK_MESSAGE(guards.find(RuleKind::deny_write, path), path);
  }
  CHECK(guards.find(RuleKind::deny_read, "./.env.production"));
  CHECK_FALSE(guards.find(RuleKind::deny_read, "./.env.development"));
  CHECK_FALSE(guards.find(RuleKind::deny_read, "./.env.example"));
  CHECK(guards.find(RuleKind::deny_env, "ACME_TOKEN"));
  CHECK(guards.find(RuleKind::deny_env, "DB"));
  CHECK_FALSE(guards.find(RuleKind::deny_env, "EDITOR"));
}

TEST_CASE("a linked worktree gets the main repository's data folders and not its hooks") {
  MemoryDisk disk;
  disk.put_file("/home/dev/w/.git", "gitdir: /home/dev/main/.git/worktrees/w\n");
  disk.put_file("/home/dev/main/.git/worktrees/w/commondir", "../..\n");
  const Site site = site_at(disk, Platform::linux_os, "/home/dev", "/home/dev/w", {});
  Policy policy;
  policy.add({RuleKind::write, git_data});
  const Policy fitted = fitted_to(policy, site, disk);
  Strings writes;
  for (const auto& rule : fitted.of(RuleKind::write)) {
    writes.push_back(rule.target());
    CHECK_FALSE(why_never(rule, site, disk, fitted));
  }
  CHECK(writes == Strings{"~/main/.git/logs", "~/main/.git/objects", "~/main/.git/refs", "~/main/.git/worktrees/w"});
  for (const auto* path : {"./.git", "~/main/.git/hooks", "~/main/.git/worktrees/w/commondir"}) {
    CHECK_MESSAGE(fitted.find(RuleKind::deny_write, path), path);
  }
  CHECK_FALSE(fitted.find(RuleKind::deny_write, "./.git/hooks"));
}

TEST_CASE("what is never granted") {
  const Site site = test::example_site(Platform::macos);
  const Policy guards = fixed_guards(site.platform);
  struct Row {
    RuleKind kind;
    Strings never;
    Strings fine;
  };
  const std::vector<Row> rows{{RuleKind::write,
                               {"/", "~", "~/..", "/home/other", "/Users/other/.config", "~/.cache", "~/.cargo",
                                "~/.gradle", "~/.ssh/x", "~/.SSH", "./.git/hooks/x", "~/other/.git/hooks",
                                "~/.local/bin/x", "/etc/hosts", "/private/etc", "~/x/*", "x", "~/a\nb", "~/Downloads"},
                               {"~/.cargo/registry", "~/Downloads/build.zip", "/tmp", "./.git", "."}},
                              {RuleKind::host,
                               {"*", "*.a.example", "169.254.169.254:80", "0xa9fea9fe", "a b", ""},
                               {"a.example", "10.0.0.5:8081"}},
                              {RuleKind::outside,
                               {"*", "git *", "git -C *", "bash -c *", "python3.12 x", "npm publish *", "head *",
                                "head .env", "tail -n .env", "sort -o", "gh pr; x *", "/bin/sh -c *", "cat"},
                               {"gh pr view *", "git push *", "head -5", "tail -n 20", "true"}},
                              {RuleKind::socket, {"/", "/tmp", "/var/run"}, {"/var/run/postgresql"}},
                              {RuleKind::listen, {"x", "70000"}, {"0", "3000"}}};
  for (const auto& row : rows) {
    for (const auto& target : row.never)
      CHECK_MESSAGE(why_never({row.kind, target}, site, MemoryDisk(), guards), target);
    for (const auto& target : row.fine)
      CHECK_FALSE_MESSAGE(why_never({row.kind, target}, site, MemoryDisk(), guards), target);
  }
}

TEST_CASE("a Python environment called .env stays readable, and other .env files do not") {
  const Site site = test::example_site();
  MemoryDisk disk;
  const auto hides = [&](const char* file) {
    const auto guards = guards_for(site, disk).of(RuleKind::deny_read);
    return std::any_of(guards.begin(), guards.end(), [&](const Rule& guard) {
      return path_covers(guard.absolute_target(site), site.absolute(file));
    });
  };
  disk.put_file(site.absolute("./.env/bin/python"), "");
  CHECK(hides("./.env/bin/python"));
  disk.put_file(site.absolute("./.env/pyvenv.cfg"), "");
  CHECK_FALSE(hides("./.env/bin/python"));
  CHECK(hides("./api/.env"));
  CHECK(hides("./apps/api/.env"));
}

TEST_CASE("a stored exclusion cannot drop a prompt that the limits call for") {
  Policy stored;
  for (const char* command : {"docker run *", "gh pr view *"}) stored.add({RuleKind::outside, command});
  const Policy fitted = fitted_to(stored, test::example_site(), MemoryDisk());
  CHECK(fitted.find(RuleKind::outside, "docker run *")->asks);
  CHECK_FALSE(fitted.find(RuleKind::outside, "gh pr view *")->asks);
}
