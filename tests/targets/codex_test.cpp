#include "targets/codex/codex.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "targets/workbench.hpp"

namespace sandcast::test {
namespace {

using Mode = NetworkRules::Mode;
constexpr const char* user_config = "~/.codex/config.toml";
constexpr const char* project = "./.codex/config.toml";
constexpr const char* trust = "[projects.\"/home/dev/project\"]\ntrust_level = \"trusted\"\n";
constexpr const char* own_profile =
    "default_permissions = 'mine'\n[permissions.mine]\nextends = ':workspace'\n"
    "[permissions.mine.filesystem]\n'~/private' = 'deny'\n";

TEST_CASE("Codex's defaults") {
  const Workbench bench("codex");
  const Enforced enforced = bench.today();
  CHECK(bench.writes(enforced, "./a"));
  CHECK(bench.writes(enforced, "/tmp/a"));
  CHECK_FALSE(bench.writes(enforced, "./.git/index.lock"));
  CHECK(bench.reads(enforced, "~/.ssh/id"));
  CHECK(enforced.network.mode == Mode::closed);
  CHECK_FALSE(enforced.network.listening("3000").allowed);
  CHECK(enforced.placeholders.seen_by_git.empty());
}

TEST_CASE("the strongest Codex file that selects a sandbox decides, if it is trusted") {
  Workbench bench("codex");
  bench.put(user_config, own_profile);
  bench.put(project, "sandbox_mode = 'workspace-write'\n");
  CHECK_FALSE(bench.reads(bench.today(), "~/private/x"));
  CHECK(gap(bench.today(), "untrusted") != "");
  bench.put(user_config, std::string(own_profile) + trust);
  CHECK(bench.reads(bench.today(), "~/private/x"));
  CHECK(gap(bench.today(), "legacy-wins") != "");
  CHECK(gap(bench.proposed(), "legacy-wins") == "");
}

TEST_CASE("on macOS, Codex opens the certificate service with the network") {
  Workbench bench("codex", Platform::macos);
  CHECK_FALSE(text::is_one_of("trustd", bench.today().systems));
  bench.put(user_config, std::string(own_profile) + "[permissions.mine.network]\nenabled = true\n");
  CHECK(text::is_one_of("trustd", bench.today().systems));
}

TEST_CASE("a host list counts only with the proxy switch") {
  Workbench bench("codex");
  const std::string listed =
      std::string(own_profile) + "[permissions.mine.network]\nenabled = true\ndomains = {'a.example:1' = 'allow'}\n";
  bench.put(user_config, listed);
  CHECK(bench.today().network.mode == Mode::open);
  CHECK(text::contains(gap(bench.today(), "network-open"), "ignored"));
  CHECK(bench.proposed().network.mode == Mode::listed);
  bench.put(user_config, listed + "[features.network_proxy]\nenabled = true\n");
  CHECK(bench.today().network.host("a.example", 443).allowed);
  CHECK_FALSE(bench.today().network.host("b.example", 443).allowed);
}

TEST_CASE("configs that stop Codex, or every command, are told") {
  for (const std::string bad :
       {"profile = 'x'", "a = ", "[permissions.x]", "default_permissions = 'none'", "'src' = 'write'",
        "'~/*.log' = 'write'", "'~/link' = 'deny'", "'~/project/file/x' = 'read'", "'~/project/.git/x' = 'read'",
        "'/tmp/a/b' = 'read'\n'/tmp/a/c' = 'read'"}) {
    CAPTURE(bad);
    Workbench bench("codex");
    bench.put("./file", "");
    bench.disk.put_symlink(bench.at("~/link"), "/tmp");
    bench.put(user_config, bad.starts_with('\'') ? own_profile + bad : bad);
    CHECK(gap(bench.today(), "config-rejected") != "");
  }
  Workbench bench("codex");
  bench.put(user_config, "a = ");
  CHECK_THROWS_AS(bench.render(), InputError);
}

TEST_CASE("legacy keys give way to the profile, and their roots carry over") {
  Workbench bench("codex");
  bench.disk.put_directory(bench.at("~/data"));
  bench.put(user_config,
            "# mine\r\nmodel = 'm'\r\nsandbox_mode = 'workspace-write'\r\n\r\n[sandbox_workspace_write]\r\n"
            "writable_roots = ['~/data'] # big\r\n[shell_environment_policy]\r\nexclude = ['A']\r\n");
  bench.add(RuleKind::deny_env, "B");
  for (const auto scope : {targets::Scope::local, targets::Scope::user}) {
    bench.options.scope = scope;
    CHECK(bench.writes(bench.proposed(), "~/data/x"));
    CHECK(values(bench.proposed().unset_env) == Strings{"A", "B"});
  }
  bench.apply();
  CHECK(bench.content(user_config).starts_with("# mine\r\nmodel = 'm'\r\ndefault_permissions = \"sandcast\"\r\n\r\n"));
  CHECK(text::contains(bench.content(user_config), "# big"));
  CHECK_FALSE(bench.apply());
}

TEST_CASE("trust and the network each need consent") {
  Workbench bench("codex");
  CHECK(bench.render().consents == std::vector{&targets::codex::trust_project});
  bench.add(RuleKind::host, "a.example");
  bench.add(RuleKind::deny_read, "~/.ssh");
  CHECK(bench.render().consents == std::vector{&targets::codex::open_network, &targets::codex::trust_project});
  bench.options.withheld = {&targets::codex::open_network, &targets::codex::guard_home};
  CHECK(bench.proposed().network.mode == Mode::closed);
  CHECK_FALSE(bench.reads(bench.proposed(), "~/.ssh/id"));
  bench.options.withheld = {&targets::codex::trust_project, &targets::codex::guard_home};
  CHECK(bench.reads(bench.proposed(), "~/.ssh/id"));
  CHECK(gap(bench.proposed(), "consent-withheld") != "");
  bench.options.withheld = targets::extra_consents();
  bench.apply();
  CHECK(bench.content(user_config) == trust);
  CHECK(bench.render().consents.empty());
}

TEST_CASE("with consent the home's secrets are hidden in a project that has no config, and nothing is granted there") {
  for (const std::string mode : {"", "read-only", "workspace-write"}) {
    INFO(mode);
    Workbench bench("codex");
    bench.put(user_config, mode.empty() ? "" : "sandbox_mode = \"" + mode + "\"\n");
    bench.add(RuleKind::deny_read, "~/.ssh");
    bench.add(RuleKind::host, "a.example");
    bench.add(RuleKind::write, "~/.cache/pip");
    bench.options.withheld.clear();
    bench.apply();
    CHECK_FALSE(bench.apply());
    CHECK(bench.writes(bench.today(), "./a"));
    bench.site.workspace = bench.at("~/elsewhere");
    bench.site.repository.reset();
    const Enforced elsewhere = bench.today();
    CHECK_FALSE(bench.reads(elsewhere, "~/.ssh/id"));
    CHECK_FALSE(bench.writes(elsewhere, "~/.cache/pip/a"));
    CHECK(bench.writes(elsewhere, "./a") == (mode != "read-only"));
    CHECK(elsewhere.network.mode == Mode::closed);
  }
}

TEST_CASE("Codex switches off optional requests once its proxy would end a command for them") {
  Workbench bench("codex");
  bench.put("./.codex/config.toml", "[shell_environment_policy.set]\nOWN = \"0\"\n");
  bench.options.off_switches = {{"OWN", "1"}, {"QUIET", "1"}};
  CHECK(bench.proposed().set_env == std::vector<SetVariable>{{"OWN", "0"}});
  bench.add(RuleKind::host, "a.example");
  CHECK(bench.proposed().network.refusal_ends_command);
  CHECK(bench.proposed().set_env ==
        std::vector<SetVariable>{{"NODE_USE_ENV_PROXY", "1"}, {"OWN", "0"}, {"QUIET", "1"}});
}

TEST_CASE("no Codex entry lifts a denial of the user's") {
  Workbench bench("codex");
  bench.put(user_config, std::string(own_profile) + "[permissions.mine.network.domains]\n'a.example' = 'deny'\n");
  bench.add(RuleKind::write, "~/private/cache");
  bench.add(RuleKind::host, "a.example");
  bench.add(RuleKind::host, "b.example");
  const Enforced enforced = bench.proposed();
  CHECK_FALSE(bench.reads(enforced, "~/private/cache/x"));
  CHECK_FALSE(enforced.network.host("a.example", 443).allowed);
  CHECK(enforced.network.host("b.example", 443).allowed);
}

TEST_CASE("each choice for credentials, in either order") {
  Workbench bench("codex");
  for (const char* secret : {"~/.ssh", "~/.config/gh", "./**/.env"}) bench.add(RuleKind::deny_read, secret);
  bench.add(RuleKind::deny_env, "GH_TOKEN");
  bench.add(RuleKind::outside, "gh pr view *");
  bench.add(RuleKind::outside, "git push *", false, true);
  bench.add(RuleKind::outside, "head -5");
  for (const std::string choice : {"hidden", "git-hosts", "readable", "hidden"}) {
    bench.options.answers["--codex-credentials"] = choice;
    bench.apply();
    const Enforced enforced = bench.today();
    const bool readable = choice == "readable";
    CHECK(bench.reads(enforced, "~/.config/gh/hosts.yml") == (choice != "hidden"));
    CHECK(enforced.unset_env.empty() == (choice != "hidden"));
    CHECK(bench.reads(enforced, "~/.ssh/id") == readable);
    CHECK(bench.reads(enforced, "./.env") == readable);
    CHECK(enforced.escapes.retry_keeps_hidden != readable);
    CHECK(values(enforced.escapes.excluded) == (readable ? Strings{"gh pr view *"} : Strings()));
  }
  CHECK(text::contains(gap(bench.today(), "rules-disabled"), "gh pr view"));
}

TEST_CASE("Codex gets something empty to guard, never a placeholder") {
  Workbench bench("codex");
  bench.disk.put_directory(bench.at("~/.claude"));
  bench.add(RuleKind::deny_write, "./.claude/settings.json", true);
  bench.add(RuleKind::deny_write, "./.claude/hooks");
  bench.add(RuleKind::deny_write, "./.mcp.json", true);
  bench.add(RuleKind::deny_read, "/tmp/a/b");
  const Enforced enforced = bench.proposed();
  CHECK(gap(enforced, "config-rejected") == "");
  CHECK_FALSE(bench.writes(enforced, "./.claude/hooks/x"));
  CHECK_FALSE(bench.writes(enforced, "./.mcp.json"));
  CHECK(enforced.placeholders.paths == Strings());
  CHECK(enforced.placeholders.swept_by_git == Strings());
  CHECK(text::contains(gap(enforced, "absent-guard"), "/tmp/a/b"));
}

TEST_CASE("no Codex entry needs a placeholder in a read-only folder") {
  Workbench bench("codex");
  bench.disk.put_directory(bench.at("~/.gemini"));
  bench.disk.put_directory(bench.at("./.gemini"));
  for (const char* guard : {"./.git/config.worktree", "./.gemini", "./.gemini/x"})
    bench.add(RuleKind::deny_write, guard, true);
  CHECK(gap(bench.proposed(), "config-rejected") == "");
}

TEST_CASE("two missing secrets get the folder that they share") {
  Workbench bench("codex");
  for (const char* secret : {"~/.cargo/credentials", "~/.cargo/credentials.toml", "~/.m2/settings.xml"})
    bench.add(RuleKind::deny_read, secret, true);
  CHECK(bench.render().folders == Strings{bench.at("~/.cargo")});
  bench.apply();
  CHECK(gap(bench.today(), "approvals-fail") == "");
  bench.disk.remove(bench.at("~/.cargo"));
  CHECK(text::contains(gap(bench.today(), "approvals-fail"), "~/.cargo"));
}

TEST_CASE("an installed Codex is asked whether it has a host list") {
  const TempDir folder;
  const auto answer = [&](const std::string& script) {
    write_atomically(folder.path() + "/codex", "#!/bin/sh\n" + script + "\n", 0755);
    Site site = example_site();
    site.environment["PATH"] = folder.path();
    return targets::codex::vet_host_list(site).problem;
  };
  CHECK(answer("echo 'network_proxy   experimental  false'") == "");
  CHECK(text::contains(answer("echo 'network_proxy   removed  false'"), "lacks"));
  CHECK(text::contains(answer("echo 'undo   stable  true'"), "lacks"));
  CHECK(text::contains(answer("exit 2"), "unknown"));
}

TEST_CASE("Codex: a granted file gets the entries without which Codex does not start, and loses them with the grant") {
  Workbench bench("codex");
  bench.put("~/.cargo/.package-cache", "");
  bench.add(RuleKind::write, "~/.cargo/.package-cache", true);
  bench.apply();
  CHECK(bench.writes(bench.today(), "~/.cargo/.package-cache"));
  CHECK(gap(bench.today(), "config-rejected") + gap(bench.today(), "missing-grant") == "");
  const std::string config = bench.content("./.codex/config.toml");
  std::swap(bench.policy, bench.options.withdrawn);
  CHECK_FALSE(text::contains(bench.render().files[0].content, "package-cache"));
  bench.put("./.codex/config.toml", text::replace_all(config, "\"~/.cargo/.package-cache/.aws\" = \"write\"\n", ""));
  CHECK(text::contains(gap(bench.today(), "config-rejected"), "~/.cargo/.package-cache is a file"));
}

TEST_CASE("Codex: the guards of a deleted checkout are warned of, and go with the next apply") {
  Workbench bench("codex");
  for (const char* guard : {"./lib/.git/hooks", "./lib/.git/config"}) {
    bench.put(guard, "");
    bench.add(RuleKind::deny_write, guard);
  }
  CHECK(text::contains(gap(bench.render(), "other-checkouts"), "./lib/.git"));
  bench.apply();
  for (const char* gone : {"./lib/.git/hooks", "./lib/.git/config", "./lib/.git", "./lib"})
    bench.disk.remove(bench.at(gone));
  bench.policy = {};
  CHECK(text::contains(gap(bench.today(), "config-rejected"), "sandcast apply"));
  CHECK(gap(bench.proposed(), "config-rejected") == "");
}

}  // namespace
}  // namespace sandcast::test
