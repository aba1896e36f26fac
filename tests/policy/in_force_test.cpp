#include "policy/in_force.hpp"

#include "support/test.hpp"

namespace sandcast::policy {
namespace {

using Reason = SetAside::Reason;

Decisions stored(bool trusted) {
  return {parse_policy_file(R"(version = 1
[policy]
hosts = ["a.example"]
writes = ["~/out", "~/kept", "~/.ssh", "./.git"]
deny_read = ["./keys"]
[review]
accepted = ["host:b.example"]
refused = ["write:/home/dev/out", "deny_read:./keys"])",
                            "f"),
          trusted};
}

std::map<std::string, Reason> reasons(const std::vector<SetAside>& grants) {
  std::map<std::string, Reason> all;
  for (const auto& grant : grants) all[grant.rule.portable_id()] = grant.reason;
  return all;
}

TEST_CASE("an accepted file counts, but for what is refused or past the limits") {
  const auto in_force = policy_in_force(stored(true), test::example_site(), MemoryDisk());
  CHECK(in_force.portable.portable_ids() ==
        Strings{"host:a.example", "write:./.git", "write:~/kept", "deny_read:./keys"});
  CHECK(reasons(in_force.withheld) == std::map<std::string, Reason>{{"write:~/out", Reason::refused}});
  REQUIRE(in_force.rejected.size() == 1);
  CHECK(text::contains(in_force.rejected[0].why_never, "guarded"));
  CHECK(in_force.accepted.portable_ids() == Strings{"host:b.example"});
  CHECK(in_force.fitted.find(RuleKind::deny_read, "~/.ssh"));
}

TEST_CASE("of a file that is not accepted only the guards count") {
  const auto in_force = policy_in_force(stored(false), test::example_site(), MemoryDisk());
  CHECK(in_force.portable.portable_ids() == Strings{"deny_read:./keys"});
  CHECK(in_force.fitted.only(Effect::grant).empty());
  CHECK(in_force.accepted.empty());
  CHECK(in_force.rejected.empty());
  CHECK(reasons(in_force.withheld).at("write:~/.ssh") == Reason::unaccepted);
}

TEST_CASE("what is decided now overrules the file") {
  Decisions decisions = stored(true);
  decisions.offline = true;
  decisions.accepted.add({RuleKind::write, "~/out"});
  decisions.refused.add({RuleKind::write, "~/kept"});
  const auto in_force = policy_in_force(decisions, test::example_site(), MemoryDisk());
  CHECK(in_force.portable.only(Effect::grant).portable_ids() == Strings{"write:./.git", "write:~/out"});
  CHECK(reasons(in_force.withheld) ==
        std::map<std::string, Reason>{{"host:a.example", Reason::offline}, {"write:~/kept", Reason::refused}});
}

TEST_CASE("a link to a guarded folder is rejected, and git's data counts in a linked worktree") {
  MemoryDisk disk;
  disk.put_directory("/home/dev/.ssh");
  disk.put_symlink("/home/dev/kept", ".ssh");
  disk.put_file("/home/dev/w/.git", "gitdir: /home/dev/main/.git/worktrees/w\n");
  disk.put_file("/home/dev/main/.git/worktrees/w/commondir", "../..\n");
  const auto in_force =
      policy_in_force(stored(true), site_at(disk, Platform::linux_os, "/home/dev", "/home/dev/w", {}), disk);
  CHECK(reasons(in_force.rejected).contains("write:~/kept"));
  CHECK(in_force.fitted.find(RuleKind::write, "~/main/.git/objects"));
}

TEST_CASE("beside what was last accepted, a file adds guards and takes grants away, and nothing else") {
  Decisions decisions = stored(false);
  decisions.file.policy.add({RuleKind::outside, "gh pr view *"});
  decisions.last_accepted = parse_policy_file(R"(version = 1
[policy]
hosts = ["a.example", "gone.example"]
outside = [{ command = "gh pr view *", ask = true }]
deny_read = ["./old"])",
                                              "f");
  const auto in_force = policy_in_force(decisions, test::example_site(), MemoryDisk());
  CHECK(in_force.portable.portable_ids() ==
        Strings{"host:a.example", "outside:gh pr view *", "deny_read:./keys", "deny_read:./old"});
  CHECK(in_force.portable.of(RuleKind::outside).at(0).asks);
  CHECK(in_force.accepted.rules().empty());
}

}  // namespace
}  // namespace sandcast::policy
