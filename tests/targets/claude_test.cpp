#include "targets/claude/claude.hpp"
#include "base/error.hpp"
#include "targets/editing/json_file.hpp"
#include "targets/workbench.hpp"

namespace sandcast::test {
namespace {

using targets::Scope;
constexpr const char* local = "./.claude/settings.local.json";
constexpr const char* shared = "./.claude/settings.json";
constexpr const char* user = "~/.claude/settings.json";

Node settings(const Workbench& bench, std::string_view file) {
  return targets::JsonFile("settings", bench.content(file)).root();
}

TEST_CASE("Claude Code's defaults") {
  const Workbench bench("claude");
  const Enforced enforced = bench.today();
  CHECK(bench.writes(enforced, "./.git/index"));
  CHECK(bench.writes(enforced, enforced.tmpdir + "/x"));
  for (const char* path : {"/tmp/x", "~/.cache/x", "./.git/config", "./.git/worktrees/a", "./.mcp.json", local}) {
    CHECK_MESSAGE(!bench.writes(enforced, path), path);
  }
  CHECK_FALSE(bench.reads(enforced, "~/.ssh/config"));
  CHECK(bench.reads(enforced, "~/.ssh/id.pub"));
  CHECK(bench.reads(enforced, "~/.netrc"));
  CHECK(text::is_one_of(bench.at("./.bashrc"), enforced.placeholders.seen_by_git));
  CHECK(text::is_one_of(bench.at("./.claude/hooks"), enforced.placeholders.seen_by_git));
  CHECK(enforced.network.listening("80").allowed);
  CHECK_FALSE(enforced.network.connecting("80").allowed);
  CHECK(enforced.escapes.retry);
  const Enforced mac = Workbench("claude", Platform::macos).today();
  CHECK_FALSE(mac.network.listening("80").allowed);
  CHECK(mac.placeholders.paths.empty());
  CHECK_FALSE(bench.writes(mac, "./node_modules/a/b/c/.vscode/x"));
}

TEST_CASE("Claude Code joins lists across files, and each file has its own root") {
  Workbench bench("claude");
  bench.disk.put_directory("/data");
  bench.put(user, R"j({"sandbox": {"allowUnsandboxedCommands": false, "filesystem": {"denyRead": ["./a"]}},
                      "permissions": {"deny": ["Read(/b)", "Read(./c)", "Read(//d/**)"], "allow": ["Edit(//data/**)"]}})j");
  bench.put(local, R"j({"sandbox": {"allowUnsandboxedCommands": true, "excludedCommands": ["gh pr:*"],
                       "filesystem": {"deny": ["./e"]}}, "permissions": {"allow": ["WebFetch(domain:A.example)"]}})j");
  const Enforced enforced = bench.today();
  for (const char* path : {"~/.claude/a", "~/.claude/b", "./c", "/d/x", "./e"})
    CHECK_FALSE(bench.reads(enforced, path));
  CHECK(bench.reads(enforced, "./a"));
  CHECK(bench.writes(enforced, "/data/x"));
  CHECK(enforced.escapes.retry);
  CHECK(values(enforced.escapes.excluded) == Strings{"gh pr *"});
  CHECK(enforced.network.host("a.example", 443).allowed);
}

TEST_CASE("Claude Code ignores missing, linked and wildcard entries on Linux") {
  Workbench bench("claude");
  bench.disk.put_directory("/real");
  bench.disk.put_symlink("/link", "/real");
  bench.put(local,
            R"({"sandbox": {"filesystem": {"allowWrite": ["/gone", "/link", "/r*"], "denyWrite": ["./*.sh"]}}})");
  const Enforced enforced = bench.today();
  for (const char* path : {"/gone/x", "/link/x", "/real/x"}) CHECK_FALSE(bench.writes(enforced, path));
  CHECK(bench.writes(enforced, "./a.sh"));
  for (const char* code : {"missing-grant", "symlink", "linux-glob"}) CHECK(gap(enforced, code) != "");
  bench.site.platform = Platform::macos;
  CHECK(bench.writes(bench.today(), "/gone/x"));
  CHECK_FALSE(bench.writes(bench.today(), "./a.sh"));
}

TEST_CASE("one bad value voids a Claude Code file, and sandcast will not edit it") {
  for (const std::string bad : {R"("model": 1)", R"("permissions": {"deny": "x"})", R"("a": 1,)", R"("a": 1 // c)"}) {
    Workbench bench("claude");
    bench.put(local, "{\"sandbox\": {\"filesystem\": {\"denyRead\": [\"/s\"]}},\n" + bad + "}");
    CHECK(bench.reads(bench.today(), "/s"));
    CHECK(text::contains(gap(bench.today(), "config-rejected"), "settings.local.json:2"));
    CHECK_THROWS_AS(bench.render(), InputError);
  }
}

TEST_CASE("Claude Code's settings fail closed, and bind the file tools") {
  Workbench bench("claude");
  bench.put(local, "\xEF\xBB\xBF{\r\n    \"theme\": \"dark\"\r\n}\r\n");
  bench.add(RuleKind::deny_read, "~/keys (old)");
  bench.add(RuleKind::deny_write, "./.envrc", true);
  bench.add(RuleKind::outside, "git push *", false, true);
  bench.add(RuleKind::outside, "head -5");
  CHECK(bench.render().consents == std::vector{&targets::claude::auto_allow});
  bench.apply();
  CHECK(
      bench.content(local).starts_with("\xEF\xBB\xBF{\r\n    \"theme\": \"dark\",\r\n    \"sandbox\": {\r\n        "));
  const auto written = settings(bench, local);
  CHECK(written.at("sandbox.failIfUnavailable").is_true());
  CHECK(written.at("sandbox.excludedCommands").strings() == Strings{"git push *", "head -5"});
  CHECK(written.at("permissions.ask").strings() == Strings{"Bash(git push *)"});
  CHECK(written.at("permissions.deny").strings() ==
        Strings{"Read(~/keys \\(old\\)/**)", "Edit(//home/dev/project/**/.envrc)"});
  CHECK(bench.render().consents.empty());
}

TEST_CASE("auto-approval needs consent, and the user's own refusals stand") {
  Workbench bench("claude");
  bench.options.withheld = {&targets::claude::auto_allow};
  CHECK_FALSE(bench.proposed().escapes.auto_allow);
  CHECK(gap(bench.proposed(), "consent-withheld") != "");
  bench.options.withheld.clear();
  CHECK(bench.proposed().escapes.auto_allow);
  bench.put(user, R"({"sandbox": {"autoAllowBashIfSandboxed": false, "allowUnsandboxedCommands": false}})");
  CHECK_FALSE(bench.proposed().escapes.auto_allow);
  CHECK_FALSE(bench.proposed().escapes.retry);
}

TEST_CASE("an old allow rule is a silent way out, unless strict") {
  Workbench bench("claude");
  bench.put(local, R"j({"permissions": {"allow": ["Bash(python3:*)", "Bash"]}})j");
  CHECK(text::contains(gap(bench.proposed(), "silent-escape"), ": Bash(python3 *)."));
  bench.options.strict = true;
  CHECK(gap(bench.proposed(), "silent-escape") == "");
  CHECK_FALSE(bench.proposed().escapes.retry);
}

TEST_CASE("a project's allow rules count once it is trusted") {
  Workbench bench("claude");
  bench.put(shared, R"j({"permissions": {"allow": ["Bash(make *)"]}})j");
  CHECK(bench.today().escapes.approved.empty());
  bench.put("~/.claude.json", R"({"projects": {"/home/dev/project": {"hasTrustDialogAccepted": true}}})");
  CHECK(values(bench.today().escapes.approved) == Strings{"make *"});
}

TEST_CASE("the default scope is the narrowest whose hosts count") {
  Workbench bench("claude");
  bench.add(RuleKind::host, "a.example");
  CHECK(bench.render().files[0].path == bench.at(local));
  bench.put(user, R"({"sandbox": {"network": {"strictAllowlist": true}}})");
  CHECK(bench.render().files[0].path == bench.at(user));
  bench.options.scope = Scope::local;
  CHECK_FALSE(bench.proposed().network.host("a.example", 443).allowed);
  CHECK(gap(bench.proposed(), "hosts-ignored") != "");
}

TEST_CASE("stronger files that undo the settings are named") {
  Workbench bench("claude");
  bench.add(RuleKind::outside, "gh pr view *");
  bench.put("/etc/claude-code/managed-settings.d/a.json",
            R"({"sandbox": {"enabled": false, "allowManagedExcludedCommandsOnly": true}})");
  CHECK(text::contains(gap(bench.proposed(), "overridden"), "sandbox.enabled is false"));
  CHECK(bench.proposed().escapes.excluded.empty());
}

TEST_CASE("a session that starts in a subfolder can commit, and gets its placeholders excluded") {
  Workbench bench("claude");
  bench.disk.put_directory(bench.at("./web"));
  bench.add(RuleKind::write, "./.git");
  bench.options.start_folders = {bench.at("./web")};
  bench.apply();
  bench.site.workspace = bench.at("./web");
  const Enforced enforced = bench.today();
  CHECK(bench.writes(enforced, "./.git/index.lock"));
  CHECK_FALSE(bench.writes(enforced, "./README.md"));
  CHECK(enforced.placeholders.seen_by_git == Strings());
}

TEST_CASE("a worktree obeys the main local file and its own") {
  Workbench bench("claude");
  bench.put(local, R"({"sandbox": {"filesystem": {"denyRead": ["/a"]}}})");
  bench.put("~/wt/.claude/settings.local.json", R"({"sandbox": {"filesystem": {"denyRead": ["/b"]}}})");
  bench.put("~/wt/.git", "gitdir: ../project/.git/worktrees/wt\n");
  bench.put("./.git/worktrees/wt/commondir", "../..\n");
  bench.site = site_at(bench.disk, Platform::linux_os, bench.site.home, bench.at("~/wt"), {});
  const Enforced enforced = bench.today();
  CHECK_FALSE(bench.reads(enforced, "/a"));
  CHECK_FALSE(bench.reads(enforced, "/b"));
  CHECK(bench.writes(enforced, "~/project/.git/objects/x"));
  CHECK_FALSE(bench.writes(enforced, "~/project/.git/hooks/x"));
}

TEST_CASE("on macOS single ports and sockets can be opened, on Linux neither") {
  for (const auto platform : {Platform::macos, Platform::linux_os}) {
    Workbench bench("claude", platform);
    bench.add(RuleKind::connect, "5432");
    bench.add(RuleKind::socket, "/tmp/db.sock");
    const Enforced enforced = bench.proposed();
    CHECK(enforced.network.connecting("5432").allowed == (platform == Platform::macos));
    CHECK(enforced.network.socket("/tmp/db.sock").allowed == (platform == Platform::macos));
    CHECK_FALSE(enforced.network.connecting("22").allowed);
    CHECK_FALSE(enforced.network.socket("/var/run/docker.sock").allowed);
  }
}

TEST_CASE("srt grants nothing by default, and rejects what Claude Code accepts") {
  Workbench bench("srt");
  CHECK_FALSE(bench.writes(bench.today(), "./a"));
  CHECK(bench.reads(bench.today(), "~/.ssh/id"));
  CHECK(gap(bench.today(), "missing-tmpdir") != "");
  const std::string lists = R"("filesystem": {"allowWrite": ["."], "denyWrite": [], "denyRead": []})";
  for (const std::string& bad :
       {"{" + lists + "}", "{" + lists + R"(, "network": {"allowedDomains": ["*.com"], "deniedDomains": []}})",
        "\xEF\xBB\xBF{" + lists + R"(, "network": {"allowedDomains": [], "deniedDomains": []}})"}) {
    bench.put("~/.srt-settings.json", bad);
    CHECK(gap(bench.today(), "config-rejected") != "");
  }
  bench.add(RuleKind::host, "intranet");
  CHECK(gap(bench.proposed(), "config-rejected") == "");
  CHECK(gap(bench.proposed(), "dotless-host") != "");
}

TEST_CASE("Claude Code: what the user's own autoAllowBashIfSandboxed does is said") {
  Workbench bench("claude");
  bench.put("./.claude/settings.json", R"({"sandbox": {"autoAllowBashIfSandboxed": true}})");
  CHECK(text::contains(gap(bench.render(), "auto-allow-set"), "no prompt"));
  bench.put("./.claude/settings.local.json", R"({"sandbox": {"autoAllowBashIfSandboxed": false}})");
  CHECK(text::contains(gap(bench.render(), "auto-allow-set"), "still ask"));
}

TEST_CASE("Claude Code: the shared file does not reach sessions in a subfolder") {
  Workbench bench("claude");
  bench.options.start_folders = {bench.at("."), bench.at("./apps/web")};
  CHECK(gap(bench.render(), "subfolder-sessions") == "");
  bench.options.scope = targets::Scope::project;
  CHECK(text::contains(gap(bench.render(), "subfolder-sessions"), ": ./apps/web. "));
}

TEST_CASE("Claude Code: user settings hide .env in every project, from one that is no repository too") {
  Workbench bench("claude");
  bench.site.repository.reset();
  bench.options.scope = targets::Scope::user;
  bench.add(RuleKind::deny_read, "./**/.env", true);
  CHECK(text::contains(bench.render().files[0].content, "\"Read(./**/.env)\""));
}

}  // namespace
}  // namespace sandcast::test
