#include <random>

#include "model/enforced.hpp"
#include "model/host.hpp"
#include "support/test.hpp"

using namespace sandcast;

TEST_CASE("a URL gives its real host") {
  const std::vector<std::pair<std::string, Endpoint>> rows{
      {"https://A.example./x", {"a.example", 443}},
      {"http://good.example@evil.example:81/", {"evil.example", 81}},
      {"https://evil.example#@good.example", {"evil.example", 443}},
      {"git+ssh://git@a.example/r", {"a.example", 22}},
      {"git@a.example:o/r.git", {"a.example", 22}},
      {"http://[::1]:8080", {"::1", 8080}}};
  for (const auto& row : rows) CHECK_MESSAGE(parse_url(row.first).value().endpoint == row.second, row.first);
  for (const auto* text : {"a.example", "file:///x", "https://a.example:99999", "./a@b:c"})
    CHECK_FALSE_MESSAGE(parse_url(text), text);
}

TEST_CASE("addresses are classified in every spelling") {
  const std::vector<std::pair<HostClass, Strings>> rows{
      {HostClass::loopback,
       {"localhost", "app.localhost", "127.1", "2130706433", "0x7f.0.0.1", "0.0.0.0", "::1", "::ffff:127.0.0.1"}},
      {HostClass::metadata,
       {"169.254.169.254", "2852039166", "::ffff:a9fe:a9fe", "fd00:ec2::254", "metadata.google.internal"}},
      {HostClass::link_local, {"169.254.1.1", "fe80::1"}},
      {HostClass::private_address,
       {"10.0.0.1", "172.31.0.1", "192.168.1.1", "100.64.0.1", "fd12::1", "64:ff9b::10.0.0.1"}},
      {HostClass::public_address, {"172.32.0.1", "203.0.113.7", "2001:db8::7"}},
      {HostClass::name, {"a.example", "dead.beef", "10.0.0.1.example"}}};
  for (const auto& row : rows) {
    for (const auto& host : row.second) CHECK_MESSAGE(classify_host(host) == row.first, host);
  }
}

TEST_CASE("host patterns") {
  CHECK(host_matches("A.example", "a.example", 443));
  CHECK(host_matches("*.a.example", "x.y.a.example", 443));
  CHECK_FALSE(host_matches("*.a.example", "a.example", 443));
  CHECK_FALSE(host_matches("*.a.example", "xa.example", 443));
  CHECK(host_matches("**.a.example", "a.example", 443));
  CHECK_FALSE(host_matches("a.example:443", "a.example", 80));
  CHECK_FALSE(host_matches("*.0.0.1", "10.0.0.1", 80));
  CHECK_FALSE(is_valid_host("a.example\"]"));
}

TEST_CASE("a path entry covers what lies below it") {
  CHECK(path_covers("/p/.git", "/p/.git/hooks"));
  CHECK_FALSE(path_covers("/p/.git", "/p/.github"));
  CHECK(path_covers("/p/**/.env", "/p/.env"));
  CHECK(path_covers("/p/**/.env", "/p/*/.env"));
  CHECK(path_covers("/p/app/[id]", "/p/app/[id]/page.tsx"));
  CHECK_FALSE(path_covers("/p/**/.env", "/q/.env"));
}

TEST_CASE("a denial wins, unless the enforcer lets a deeper grant reopen it") {
  FileRules files{.writable = {{"/p"}, {"/p/.git/objects"}},
                  .read_only = {{"/p/.git"}},
                  .hidden = {{"/p/**/.env"}, {"/s"}},
                  .readable = {{"/s/pub"}}};
  CHECK(files.write("/p/a").allowed);
  CHECK_FALSE(files.write("/q").allowed);
  CHECK_FALSE(files.write("/p/a/.env").allowed);
  CHECK_FALSE(files.write("/p/.git/objects/x").allowed);
  CHECK(files.read("/s/pub/x").allowed);
  CHECK_FALSE(files.read("/s/key").allowed);
  files.deepest_wins = true;
  CHECK(files.write("/p/.git/objects/x").allowed);
  CHECK_FALSE(files.read("/p/.git/objects/.env").allowed);
}

TEST_CASE("portable paths name no person") {
  const Site site = test::example_site();
  for (const auto* portable : {".", "./.git/hooks", "~", "~/.ssh", "~/project2", "/tmp"}) {
    CHECK(site.portable(site.absolute(portable)) == portable);
  }
  CHECK(Rule{RuleKind::write, "~/.npm"}.id(site) == "write:/home/dev/.npm");
}

TEST_CASE("an index changes no decision") {
  std::mt19937 random(1);
  const auto some = [&](const Strings& parts, const char* separator) {
    std::string made;
    for (auto count = random() % 5; count > 0; --count) made += separator + parts[random() % parts.size()];
    return made.empty() ? separator : made;
  };
  for (int round = 0; round < 300; ++round) {
    FileRules plain{.deepest_wins = round % 2 == 0, .wildcard_grants_stop = round % 3 == 0};
    for (Entries* list : {&plain.writable, &plain.read_only, &plain.hidden, &plain.readable}) {
      for (auto count = random() % (round % 10 == 0 ? 200 : 6); count > 0; --count)
        list->push_back({some({"a", "b", "ab", "*", "**", "a?", "a[b]", "[ab]"}, "/"), std::to_string(count)});
    }
    FileRules indexed = plain;
    indexed.index();
    Entries commands;
    for (int i = 0; i < 3; ++i) commands.push_back({some({"a", "b", "*"}, " ").substr(1)});
    for (int i = 0; i < 30; ++i) {
      const std::string place = some({"a", "b", "ab", "[ab]"}, "/");
      const auto told = [&](const FileRules& rules) {
        const Decision decision = rules.write(place);
        return std::pair(decision.allowed, decision.entry != nullptr ? *decision.entry : Entry());
      };
      REQUIRE_MESSAGE(told(plain) == told(indexed), place);
      const std::string command = some({"a", "b", "ab"}, " ").substr(1);
      REQUIRE(CommandPatterns(commands).cover(command) ==
              (covering(commands, TargetForm::command, command) != nullptr));
    }
  }
}
