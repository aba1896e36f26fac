#include "broker/push.hpp"

#include "broker/ancestry.hpp"
#include "broker/gate.hpp"
#include "support/test.hpp"

namespace sandcast::broker {
namespace {

using namespace std::string_literals;

const std::string one(40, '1');
const std::string two(40, '2');

Push push_from(const std::string& raw) {
  net::TextStream stream(raw);
  return Push::read(stream);
}

TEST_CASE("a push is written anew, with no capability that could change how its pack is read") {
  const Push push = push_from(
      section({"shallow " + one, one + " " + two + " refs/heads/a\0 report-status push-options=x agent=git"s}));
  CHECK(push.text() == section({"shallow " + one + "\n", one + " " + two + " refs/heads/a\0 report-status"s}));
  CHECK(push.report({"no"}) == section({"unpack ok\n", "ng refs/heads/a no\n"}));
  CHECK(push_from(section({one + " " + two + " refs/heads/a\0push-options"s}) + section({"ci.skip\n"})).options ==
        Strings{"ci.skip"});
}

TEST_CASE("anything but a plain push is refused") {
  const std::string ids = one + " " + two + " ";
  for (const std::string& raw :
       {section({"push-cert\0report-status"s}), section({ids + "HEAD"}), section({ids + "refs/heads/../tags/a"}),
        section({ids + "refs/heads/a\nrefs/heads/b"}), section({ids + "refs/heads/a b"}), section({"1 2 refs/heads/a"}),
        "0003"s, "00zz"s, "0040short"s, section(Strings(2001, ids + "refs/heads/a"))}) {
    CHECK_THROWS_AS(push_from(raw), net::StreamError);
  }
}

TEST_CASE("a commit's parents are only those that git would read") {
  CHECK(parents_in("tree t\nparent a\nparent b\nauthor x\nparent c\n\nparent d\n") == Strings{"a", "b"});
  CHECK(parents_in("parent a\nparent b\n").empty());
  CHECK(commits_in("x commit 2\nab\ny commit 0\n\n") == std::vector<std::string_view>{"ab", ""});
  CHECK_THROWS_AS(commits_in("x commit 9\nab\n"), net::StreamError);
}

TEST_CASE("a grant lets any call read, and only an opened verb changes anything") {
  std::vector<Ruling::Outcome> told;
  const Gate gate{{"f.example/a/b:read", "f.example/a/b:pr", "f.example/a/b:push", "f.example/a/b:merge"},
                  {"f.example/a/b:push"},
                  {},
                  [&](const Ruling& ruling) { told.push_back(ruling.outcome); }};
  for (const Verb verb : {Verb::read, Verb::push, Verb::pr, Verb::merge, Verb::tag})
    gate.refusal_of({"f.example/a/b", verb}, "");
  using enum Ruling::Outcome;
  CHECK(told == std::vector{allowed, allowed, unasked, unconfirmed, ungranted});
  CHECK(gate.refusal_of({"f.example/a/bc"}, "").value().ends_with("sandcast allow forge:f.example/a/bc:read"));
  CHECK(gate.never("f.example", "GET /a?token=ghp_0123456789abcdefghijklmnopqrstuvwxyz\n\x1b[2J")
            .find_first_of("\n\x1b") == npos);
}

TEST_CASE("an address is one repository in one spelling, or none") {
  const std::vector<std::pair<std::string, std::string>> rows{
      {"https://me:secret@F.example/Acme/App.git/", "f.example/acme/app"},
      {"git@f.example:acme/app.git", "f.example/acme/app"},
      {"ssh://git@ssh.github.com:443/acme/app", "github.com/acme/app"},
      {"https://f.example:8443/group/sub/app", "f.example:8443/group/sub/app"},
      {"http://f.example/acme/app", ""},
      {"https://f.example/acme/app/../secret", ""},
      {"https://f.example/acme/app%2f..", ""},
      {"https://f.example/acme/app?x=", ""},
      {"-oProxyCommand=x:acme/app", ""},
      {"-l@f.example:acme/app", ""},
      {"f.example:acme/app';id'", ""},
      {"f.example:--upload-pack", ""}};
  for (const auto& row : rows) {
    const auto remote = Remote::parse(row.first);
    CHECK_MESSAGE((remote ? remote->repository() : "") == row.second, row.first);
  }
}

}  // namespace
}  // namespace sandcast::broker
