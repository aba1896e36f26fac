// What holds alike for Claude Code, Codex and srt.
#include <rapidcheck.h>

#include "targets/workbench.hpp"

namespace sandcast::test {
namespace {

void add_usual_rules(Workbench& bench) {
  bench.add(RuleKind::host, "pypi.example");
  bench.add(RuleKind::write, "~/.cache/pip");
  bench.add(RuleKind::write, "./.git");
  bench.add(RuleKind::listen, "0");
  bench.add(RuleKind::outside, "git push *", false, true);
  bench.add(RuleKind::deny_read, "~/.ssh");
  bench.add(RuleKind::deny_read, "~/.netrc", true);
  bench.add(RuleKind::deny_read, "./**/.env", true);
  bench.add(RuleKind::deny_write, "./.git/hooks");
  bench.add(RuleKind::deny_write, "./.git/config", true);
  bench.add(RuleKind::deny_write, "./.git/commondir", true);
  bench.add(RuleKind::deny_write, "./.envrc", true);
  bench.add(RuleKind::deny_write, "~/.bashrc", true);
  bench.add(RuleKind::deny_env, "GH_TOKEN");
}

template <class Check>
void for_each_target(Check check, Platform platform = Platform::linux_os) {
  for (const std::string name : {"claude", "codex", "srt"}) {
    CAPTURE(name);
    Workbench bench(name, platform);
    add_usual_rules(bench);
    check(bench);
  }
}

TEST_CASE("a rendered policy reads back as granted and guarded, here or for another machine") {
  for (const auto platform : {Platform::linux_os, Platform::macos}) {
    for (const bool on_disk : {true, false}) {
      const auto check = [&](Workbench& bench) {
        bench.site.on_disk = on_disk;
        const Enforced enforced = bench.proposed();
        CHECK(bench.writes(enforced, "./src/a.c"));
        CHECK(bench.writes(enforced, "./.git/index.lock"));
        CHECK(bench.writes(enforced, "~/.cache/pip/wheel"));
        CHECK(bench.writes(enforced, enforced.tmpdir + "/x"));
        CHECK_FALSE(bench.writes(enforced, "~/.cache/other"));
        CHECK_FALSE(bench.writes(enforced, "./.git/hooks/pre-commit"));
        CHECK_FALSE(bench.writes(enforced, "./.git/config"));
        CHECK_FALSE(bench.writes(enforced, "./.git/commondir"));
        CHECK_FALSE(bench.reads(enforced, "~/.netrc"));
        CHECK_FALSE(bench.reads(enforced, "~/.ssh/id_ed25519"));
        CHECK_FALSE(bench.reads(enforced, "./web/.env"));
        CHECK(enforced.network.host("pypi.example", 443).allowed);
        CHECK_FALSE(enforced.network.host("other.example", 443).allowed);
        CHECK(enforced.network.listening("3000").allowed);
        CHECK(values(enforced.unset_env) == Strings{"GH_TOKEN"});
        CHECK(enforced.placeholders.seen_by_git == Strings());
        for (const auto& told : enforced.gaps) CHECK(told.kind.code != "");
      };
      for_each_target(check, platform);
    }
  }
}

TEST_CASE("a second rendering changes nothing") {
  for_each_target([](Workbench& bench) {
    bench.put("./.env", "KEY=1\n");
    CHECK(bench.apply());
    CHECK_FALSE(bench.apply());
  });
}

TEST_CASE("the config's own arrival gives a second rendering nothing more to guard") {
  for_each_target([](Workbench& bench) {
    bench.add(RuleKind::deny_write, "./.claude/settings.local.json", true);
    bench.add(RuleKind::deny_write, "./.codex");
    bench.apply();
    CHECK_FALSE(bench.apply());
  });
}

TEST_CASE("withdrawn grants go, and the others stay") {
  const auto check = [](Workbench& bench) {
    bench.add(RuleKind::host, "old.example:8443");
    bench.add(RuleKind::write, "~/.old");
    bench.apply();
    for (const Rule& rule : {Rule{RuleKind::host, "old.example:8443"}, Rule{RuleKind::write, "~/.old"},
                             Rule{RuleKind::outside, "git push *"}, Rule{RuleKind::listen, "0"}}) {
      bench.policy.remove(rule);
      bench.options.withdrawn.add(rule);
    }
    const Enforced enforced = bench.proposed();
    CHECK(values(enforced.network.allowed) == Strings{"pypi.example"});
    CHECK_FALSE(bench.writes(enforced, "~/.old/x"));
    CHECK(bench.writes(enforced, "~/.cache/pip/x"));
    CHECK(enforced.escapes.excluded.empty());
    CHECK_FALSE(enforced.network.listening("80").allowed);
  };
  for_each_target(check, Platform::macos);
}

TEST_CASE("a shared file holds no personal path") {
  for_each_target([](Workbench& bench) {
    bench.options.scope = targets::Scope::project;
    bench.disk.put_symlink(bench.at("~/.netrc"), "/mnt/dev/netrc");
    for (const char* path : {"~/clients/acme", "/mnt/data", "/tmp/dev/out"}) bench.add(RuleKind::write, path);
    const auto rendering = bench.render();
    for (const char* part : {"dev/", "acme", "/mnt", ".git/commondir"})
      CHECK_FALSE(text::contains(rendering.files[0].content, part));
    CHECK(text::contains(gap(rendering, "personal-path"), "~/clients/acme"));
    CHECK(bench.writes(bench.proposed(), "~/.cache/pip/x"));
    CHECK(bench.writes(bench.proposed(), "./.git/index"));
    CHECK_FALSE(bench.writes(bench.proposed(), "./.git/hooks/x"));
  });
}

TEST_CASE("a shared file puts no placeholder into a Linux clone's .git, wherever it was written") {
  for (const auto platform : {Platform::linux_os, Platform::macos}) {
    for (const bool is_repository : {true, false}) {
      CAPTURE(is_repository);
      const auto check = [&](Workbench& bench) {
        Workbench teammate(bench.target.name());
        bench.options.scope = targets::Scope::project;
        if (!is_repository) bench.site.repository.reset();
        const auto config = bench.render().files[0];
        teammate.put(config.path, config.content);
        teammate.put("~/.codex/config.toml", "projects.'" + teammate.site.project() + "'.trust_level = 'trusted'\n");
        const Enforced enforced = teammate.today();
        CHECK(values(enforced.unset_env) == Strings{"GH_TOKEN"});
        CHECK_FALSE(text::is_one_of(teammate.at("./.git/commondir"), values(enforced.files.read_only)));
        CHECK_FALSE(teammate.writes(enforced, "./.git/hooks/pre-commit"));
      };
      for_each_target(check, platform);
    }
  }
}

TEST_CASE("text that would turn into syntax is refused") {
  for (const Rule& rule : std::vector<Rule>{{RuleKind::write, "~/a*"},
                                            {RuleKind::write, "~/a\nb"},
                                            {RuleKind::write, "~/\xFF"},
                                            {RuleKind::host, "*.example"},
                                            {RuleKind::host, "a.example\", \"*"},
                                            {RuleKind::outside, "*"},
                                            {RuleKind::outside, "git * push"},
                                            {RuleKind::outside, "gh:*"},
                                            {RuleKind::outside, "gh), Bash(rm *"},
                                            {RuleKind::connect, "80, 22"}}) {
    CAPTURE(rule.target());
    for_each_target([&](Workbench& bench) {
      const std::string clean = bench.render().files[0].content;
      bench.policy.add(rule);
      CHECK(bench.render().files[0].content == clean);
      CHECK(gap(bench.render(), "not-literal") != "");
    });
  }
}

TEST_CASE("symlinks are followed for caches and secrets, but carry no grant out of the project or to the home") {
  for_each_target([](Workbench& bench) {
    bench.put("/data/netrc", "");
    bench.disk.put_directory("/data/cache");
    bench.disk.put_symlink(bench.at("~/.cache"), "/data/cache");
    bench.disk.put_symlink(bench.at("~/.netrc"), "/data/netrc");
    bench.disk.put_symlink(bench.at("./out"), "/data");
    bench.disk.put_symlink(bench.at("~/.tool"), "/home");
    bench.add(RuleKind::write, "./out");
    bench.add(RuleKind::write, "~/.tool");
    const Enforced enforced = bench.proposed();
    for (const char* path : {"~/.cache/pip/x", "/data/cache/pip/x"}) CHECK(bench.writes(enforced, path));
    for (const char* path : {"/data/x", "~/x"}) CHECK_FALSE(bench.writes(enforced, path));
    for (const char* path : {"~/.netrc", "/data/netrc"}) CHECK_FALSE(bench.reads(enforced, path));
    CHECK(gap(enforced, "config-rejected") == "");
  });
}

TEST_CASE("a missing lock file is made, but not a missing output") {
  for_each_target([](Workbench& bench) {
    bench.add(RuleKind::write, "~/.cargo/.package-cache", true);
    bench.add(RuleKind::write, "~/Downloads/build.zip", true);
    const Enforced enforced = bench.proposed();
    CHECK(bench.writes(enforced, "~/.cargo/.package-cache"));
    CHECK_FALSE(bench.writes(enforced, "~/Downloads/build.zip"));
    CHECK(text::contains(gap(enforced, "missing-grant"), "build.zip"));
  });
}

TEST_CASE("on Linux a guard needs something to hold on to") {
  for_each_target([](Workbench& bench) {
    bench.put("./a/run.sh", "");
    bench.add(RuleKind::deny_write, "./**/*.sh", true);
    const Enforced enforced = bench.proposed();
    CHECK_FALSE(bench.writes(enforced, "./a/run.sh"));
    CHECK(bench.writes(enforced, "./a/new.sh"));
    CHECK(bench.writes(enforced, "./.envrc"));
    CHECK(text::contains(gap(enforced, "absent-guard"), "./.envrc"));
    bench.put("./.envrc", "");
    CHECK_FALSE(bench.writes(bench.proposed(), "./.envrc"));
  });
}

TEST_CASE("git's exclude file gains only what git would see, and keeps its own lines") {
  Workbench bench("srt");
  bench.put("./.git/info/exclude", "*.o\r\n.zshrc");
  bench.put("./.gitignore", ".*profile\n!.profile\n.idea/\n");
  bench.apply();
  const std::string content = bench.content("./.git/info/exclude");
  CHECK(content.starts_with("*.o\r\n.zshrc\r\n# sandcast: begin"));
  for (const char* line : {"\n/.bashrc\r", "\n/.idea\r", "\n/.vscode\r\n!/.vscode/\r"})
    CHECK(text::contains(content, line));
  for (const char* line : {"/.zshrc", "/.zprofile", "!/.idea/", "!/.bashrc/"})
    CHECK_FALSE(text::contains(content, line));
  // .gitignore is the stronger file.
  CHECK(bench.today().placeholders.seen_by_git == Strings{bench.at("./.profile")});
  CHECK(text::contains(gap(bench.proposed(), "git-sees"), "./.profile"));
  CHECK_FALSE(bench.apply());
}

TEST_CASE("any path reads back as itself or is refused, and opens nothing else") {
  const Strings pieces{"a", "é", " ", "\"",    "'", "\\", "(", ")", "#", "!",
                       "*", "[", "{", "$HOME", "~", "\n", ".", "=", ":", ","};
  const auto awkward = rc::gen::map(rc::gen::resize(4, rc::gen::container<Strings>(rc::gen::elementOf(pieces))),
                                    [](const Strings& parts) { return "n" + text::join(parts, ""); });
  CHECK(rc::check([&] {
    Workbench bench(*rc::gen::element<std::string>("claude", "codex", "srt"),
                    *rc::gen::element(Platform::linux_os, Platform::macos));
    const std::string granted = "~/.w/" + *awkward;
    const std::string secret = "~/.s/" + *awkward;
    bench.options.scope = *rc::gen::element(targets::Scope::local, targets::Scope::project, targets::Scope::user);
    bench.add(RuleKind::write, granted);
    bench.add(RuleKind::deny_read, secret);
    const Enforced enforced = bench.proposed();
    const std::string refused = gap(enforced, "not-literal");
    RC_ASSERT(gap(enforced, "config-rejected").empty());
    RC_ASSERT(bench.writes(enforced, granted + "/x") != text::contains(refused, "write:~/.w/"));
    RC_ASSERT(bench.reads(enforced, secret + "/x") == text::contains(refused, "deny_read:~/.s/"));
    RC_ASSERT(!bench.writes(enforced, "~/.w/x") && !bench.writes(enforced, granted + "x"));
    bench.apply();
    RC_ASSERT(!bench.apply());
  }));
}

TEST_CASE("a project that no config can name, or that is the home, is told as that") {
  for_each_target([](Workbench& bench) {
    bench.add(RuleKind::deny_read, "./.env", true);
    CHECK(gap(bench.render(), "project-path") + gap(bench.render(), "home-as-project") == "");
    bench.site.repository.reset();
    bench.site.workspace = bench.site.home + "/[2024] app";
    CHECK(text::contains(gap(bench.render(), "project-path"), ".env stays readable"));
    bench.site.workspace = bench.site.home;
    CHECK(text::contains(gap(bench.render(), "home-as-project"), "whole home"));
  });
}

TEST_CASE("a folder that is no repository gets no .git") {
  for_each_target([](Workbench& bench) {
    bench.site.repository.reset();
    bench.site.workspace = bench.site.home + "/notes";
    bench.disk.put_directory(bench.site.workspace);
    bench.add(RuleKind::write, "./.git");
    bench.apply();
    CHECK_FALSE(bench.disk.exists(bench.at("./.git")));
  });
}

TEST_CASE("a formatter is kept off placeholders and our files, if the project uses it") {
  Workbench bench("claude");
  bench.apply();
  CHECK_FALSE(bench.disk.exists(bench.at("./.prettierignore")));
  CHECK_FALSE(bench.today().placeholders.unignored.at(".prettierignore").empty());

  bench.put("./package.json", R"({"devDependencies": {"prettier": "3", "markdownlint-cli2": "0"}})");
  bench.put("./.prettierignore", "dist\r\n.zshrc");
  bench.apply();
  const std::string content = bench.content("./.prettierignore");
  CHECK(content.starts_with("dist\r\n.zshrc\r\n# sandcast: begin"));
  for (const char* line : {"\n/.bashrc\r", "\n/.claude/settings.local.json\r"}) CHECK(text::contains(content, line));
  CHECK_FALSE(text::contains(content, "/.zshrc"));
  for (const auto& unignored : bench.today().placeholders.unignored) CHECK(unignored.second == Strings());
  CHECK(text::contains(bench.content("./.git/info/exclude"), "/.claude/.markdownlint-cli2.yaml"));
}

TEST_CASE("no ignore file is written through a link") {
  Workbench bench("codex");
  bench.put("./.prettierrc", "{}");
  bench.put("~/.bashrc", "");
  bench.disk.put_directory(bench.at("~/elsewhere"));
  bench.disk.put_symlink(bench.at("./.prettierignore"), bench.at("~/.bashrc"));
  bench.disk.put_symlink(bench.at("./.agents"), bench.at("~/elsewhere"));
  for (const auto& file : bench.render().files) {
    CHECK_FALSE(text::contains(file.path, ".prettierignore"));
    CHECK_FALSE(text::contains(file.path, ".agents"));
  }
}

TEST_CASE("the guard that older versions put on sandcast.toml is taken out, unless the policy has it") {
  for_each_target([](Workbench& bench) {
    bench.put("./sandcast.toml", "version = 1\n");
    bench.add(RuleKind::deny_write, "./sandcast.toml", true);
    bench.apply();
    CHECK_FALSE(bench.writes(bench.proposed(), "./sandcast.toml"));
    bench.options.withdrawn.add({RuleKind::deny_write, "./sandcast.toml"});
    CHECK(text::contains(bench.render().files.at(0).content, "sandcast.toml"));
    bench.policy.remove({RuleKind::deny_write, "./sandcast.toml"});
    CHECK_FALSE(text::contains(bench.render().files.at(0).content, "sandcast.toml"));
  });
}

}  // namespace
}  // namespace sandcast::test
