#include "model/rule.hpp"

#include "model/enforced.hpp"
#include "support/test.hpp"

namespace sandcast {
namespace {

Rule rule(std::string_view id) {
  return Rule::with_id(id).value();
}

TEST_CASE("an id gives its rule back, with the target parsed") {
  for (const auto& kind : rule_kinds()) {
    const std::string id = std::string(kind.name) + ":a:b *";
    CHECK(rule(id).portable_id() == id);
    CHECK(rule(id).is_guard() == kind.name.starts_with("deny_"));
  }
  CHECK_FALSE(Rule::with_id("hosts:a.example"));
  CHECK(rule("host:[::1]:8443").endpoint() == Endpoint{"::1", 8443});
  CHECK(rule("listen:3000").port() == 3000);
  CHECK(rule("listen:70000").port() == -1);
  CHECK(rule("outside:gh pr view *").command().words == "gh pr view");
  CHECK_FALSE(rule("outside:head -5").command().is_prefix);
  CHECK(rule("write:~/out").id(test::example_site()) == "write:/home/dev/out");
}

TEST_CASE("a rule covers what is narrower, and nothing beside or above it") {
  struct Row {
    const char* wider;
    Strings narrower;
    Strings others;
  };
  for (const Row& row : std::vector<Row>{
           {"host:a.example", {"host:a.example", "host:a.example:22"}, {"host:b.a.example", "write:a.example"}},
           {"host:a.example:443", {}, {"host:a.example", "host:a.example:80"}},
           {"write:.", {"write:./src/a"}, {"write:./.git", "write:~/x", "socket:./s"}},
           {"write:~/out", {"write:~/out/a"}, {"write:~/output", "write:~"}},
           {"connect:0", {"connect:5432"}, {"listen:5432"}},
           {"connect:5432", {}, {"connect:0", "connect:54321"}},
           {"outside:gh pr *", {"outside:gh pr", "outside:gh pr view *"}, {"outside:gh project *", "outside:gh *"}},
           {"outside:head -5", {}, {"outside:head -5 *", "outside:head -50"}},
           {"deny_read:./**/.env", {"deny_read:./a/.env", "deny_write:./.env"}, {"deny_read:./.envrc"}},
           {"deny_write:~/.vim", {"deny_write:~/.vim/a"}, {"deny_read:~/.vim"}},
           {"deny_env:AWS_*", {"deny_env:AWS_KEY"}, {"deny_env:MY_AWS_KEY"}}}) {
    INFO(row.wider);
    const Rule wider = rule(row.wider);
    CHECK(covers(wider, wider));
    for (const auto& id : row.narrower) CHECK_MESSAGE(covers(wider, rule(id)), id);
    for (const auto& id : row.others) CHECK_FALSE_MESSAGE(covers(wider, rule(id)), id);
  }
}

TEST_CASE("the deepest guard on a path is the one that stops it, and only hiding stops a read") {
  Policy policy;
  for (const char* id : {"deny_write:~/.config", "deny_write:~/.config/git", "deny_read:~/.config/gh"})
    policy.add(rule(id));
  const PathGuards guards(policy, test::example_site());
  CHECK(guards.against(NeedKind::write, "/home/dev/.config/git/config")->target() == "~/.config/git");
  CHECK(guards.against(NeedKind::write, "/home/dev/.config/gh/hosts.yml")->target() == "~/.config/gh");
  CHECK(guards.against(NeedKind::read, "/home/dev/.config/git/config") == nullptr);
}

}  // namespace
}  // namespace sandcast
