// What holds alike for Claude Code, Codex and srt.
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

}  // namespace
}  // namespace sandcast::test
