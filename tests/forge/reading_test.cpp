#include "forge/reading.hpp"

#include <fmt/format.h>
#include <array>

#include "forge/table.hpp"
#include "support/test.hpp"

namespace sandcast::forge {
namespace {

// "VERB SUBJECT" for each claim, with a question mark where the forge must be asked; or "refused".
template <class Read>
std::string claims_of(const Read& read) try {
  Strings claims;
  for (const auto& claim : read().claims) {
    const std::string subject = claim.subject == Claim::Subject::all_public ? "public" : claim.repository;
    text::add_once(claims,
                   fmt::format("{}{} {}", name_of(claim.verb), claim.doubt == Claim::Doubt::none ? "" : "?", subject));
  }
  return text::join(claims, ", ");
} catch (const Unrecognised&) {
  return "refused";
}

Reading query(const std::string& text, const std::string& more = "") {
  return read_graphql(R"({"query":)" + string_literal(text) + more + "}");
}

TEST_CASE("a REST request is one verb on one repository, or is refused") {
  const std::vector<std::array<std::string, 4>> rows{
      {"GET", "/repos/Acme/App/pulls/1/comments?page=2", "", "read acme/app"},
      {"GET", "/repositories/7/issues", "", "read 7"},
      {"GET", "/repos/a/b/git/ref/heads%2Fx", "", "read a/b"},
      {"GET", "/user", "", ""},
      {"POST", "/repos/a/b/pulls", "{}", "pr a/b"},
      {"PATCH", "/repos/a/b/issues/3", "{}", "issue? a/b"},
      {"POST", "/repos/a/b/pulls/1/reviews", R"({"event":"COMMENT"})", "comment a/b"},
      {"POST", "/repos/a/b/pulls/1/reviews", R"({"event":["APPROVE"]})", "approve a/b"},
      {"PUT", "/repos/a/b/contents/x", R"({"branch":"x"})", "push? a/b"},
      {"PUT", "/repos/a/b/contents/x", R"({"branch":null})", "push-default a/b"},
      {"PUT", "/repos/a/b/contents/x", R"({"branch":"refs/heads/main"})", "push-default a/b"},
      {"POST", "/repos/a/b/git/refs", R"({"ref":"refs/tags/v1"})", "tag a/b"},
      {"PATCH", "/repos/a/b/git/refs/heads/x", R"({"force":"true"})", "push? a/b, force a/b"},
      {"GET", "/search/issues?q=x+repo:a/b", "", "read a/b"},
      {"GET", "/search/issues?q=x+repo:a/b+org:c", "", "read public"},
      {"GET", "/search/issues?q=%22repo:a/b%22", "", "read public"},
      {"GET", "/search/issues?q=repo:a/b+@c", "", "read public"},
      {"GET", "/repos/a/b/compare/main...a:x/y", "", "read a/b"},
      {"GET", "/repos/a/b/compare/main...c:d:main", "", "read a/b, read c/d"},
      {"GET", "/repos/a/b/compare/c:main..main", "", "refused"},
      {"GET", "/search/issues?q=NOT+repo:a/b", "", "read public"},
      {"GET", "/search/issues?q=repo:a/b+OR+x", "", "refused"},
      {"GET", "/search/issues?q=is:private", "", "refused"},
      {"GET", "/search/issues?q=repo:a/b&q=x", "", "refused"},
      {"GET", "/search/code?q=x", "", "refused"},
      {"POST", "/repos/a/b/pulls/1/reviews", R"({"event":"COMMENT","event":"APPROVE"})", "refused"},
      {"POST", "/repos/a/b/pulls/1/reviews", "event=APPROVE", "refused"},
      {"GET", "/repos/a/b/issues?_method=DELETE", "", "refused"},
      {"GET", "/repos/a/b/branches/main/protection", "", "refused"},
      {"GET", "/repos/a/b/actions/secrets", "", "refused"},
      {"GET", "/repos/a/b/pulls/%252e%252e/x", "", "refused"},
      {"GET", "/repos/a%2Fc/b", "", "refused"},
      {"GET", "/repos/a/b.git", "", "refused"},
      {"GET", "//repos/a/b", "", "refused"},
      {"PATCH", "/repos/a/b", "{}", "refused"},
      {"POST", "/repos/a/b/statuses/1", "{}", "refused"}};
  for (const auto& row : rows) {
    CAPTURE(row[1]);
    CHECK(claims_of([&] { return read_rest(row[0], row[1], row[2]); }) == row[3]);
  }
}

TEST_CASE("GraphQL is judged by its fields, whatever the aliases, fragments and variables") {
  const std::string repository = R"({ repository(owner: "a", name: "b") { )";
  const std::vector<std::array<std::string, 3>> rows{
      {repository + "pullRequests(first: 1) { nodes { author { login } } } } }", "", "read a/b"},
      {R"(query($n: String = "b") { viewer: repository(owner: "a", name: $n) { id } })", "", "read a/b"},
      {R"(query($n: String = "b") { repository(owner: "a", name: $n) { id } })", R"(,"variables":{"n":"c"})",
       "read a/c"},
      {R"({ nodes(ids: ["X", "Y"]) { id } })", "", "read X, read Y"},
      {R"({ repository(owner: """a""", name: "\u0062") { id } })", "", "read a/b"},
      {"{ viewer { login } __type(name: \"A\") { fields { name } } }", "", ""},
      {R"(mutation { ... on Mutation { a: mergePullRequest(input: {pullRequestId: "X"}) { __typename } } })", "",
       "merge X, read X"},
      {"mutation($i: I!) { closeIssue(input: $i) { __typename } }",
       R"(,"variables":{"i":{"issueId":"X","duplicateIssueId":null}})", "issue? X, read X"},
      {R"(query A { viewer { id } } mutation B { deleteIssue(input: {issueId: "X"}) { __typename } })",
       R"(,"operationName":"A")", ""},
      {R"(query A { viewer { id } } mutation B { deleteIssue(input: {issueId: "X"}) { __typename } })",
       R"(,"operationName":"B")", "refused"},
      {"query A { viewer { id } } query B { viewer { id } }", "", "refused"},
      {R"(mutation { createIssue(input: {repositoryId: "X", projectIds: ["P"]}) { __typename } })", "", "refused"},
      {"{ viewer { repositories(first: 9) { nodes { name } } } }", "", "refused"},
      {repository + "parent { object(expression: \"HEAD:x\") { id } } } }", "", "refused"},
      {repository + "issue(number: 1) { timelineItems { nodes { commit { id } } } } } }", "", "refused"},
      {repository + "deployKeys { nodes { key } } } }", "", "refused"},
      {repository + "...F } } fragment F on Repository { ...F }", "", "refused"},
      {"{ viewer { id @defer } }", "", "refused"},
      {repository + "issueTypes { nodes { name issues { nodes { body } } } } } }", "", "refused"},
      {repository + "issues(repositoryId: \"X\") { nodes { body } } } }", "", "refused"},
      {repository + "ref { compare(headRef: \"c:main\") { aheadBy } } } }", "", "refused"},
      {"subscription { a }", "", "refused"},
      {std::string(100, '{'), "", "refused"}};
  for (const auto& row : rows) {
    CAPTURE(row[0]);
    CHECK(claims_of([&] { return query(row[0], row[1]); }) == row[2]);
  }
}

TEST_CASE("a short request cannot cost much memory or time") {
  std::string uses;
  for (int count = 0; count < 2000; ++count) uses += " $v";
  const std::string large(std::size_t{1} << 20U, 'x');
  CHECK_THROWS_WITH_AS(
      query("query($v: ID) { nodes(ids: [" + uses + "]) { id } } #" + large, R"(,"variables":{"v":")" + large + "\"}"),
      "its variables expand too far", Unrecognised);
}

TEST_CASE("only what was judged is sent on") {
  CHECK(query("# a remark\nquery A { ...F } mutation B { x } fragment F on Query { viewer { id, login } } fragment G "
              "on Query { y }",
              R"(,"operationName":"A","extensions":{"a":1})")
            .body == R"({"query":"query A{...F} fragment F on Query{viewer{id login}}","variables":{}})");
  CHECK(text::contains(query(R"({ search(query: "x", type: ISSUE) { issueCount } })").body, "x is:public"));
  CHECK(text::contains(query(R"(query($q: String = "x") { search(query: $q, type: ISSUE) { issueCount } })").body,
                       R"("q":"x is:public")"));
  CHECK(read_rest("GET", "/repos/a/b/%70ulls?a=b;c=d", "").target == "/repos/a/b/pulls?a=b%3Bc%3Dd");
}

TEST_CASE("no id is learned from an answer in which an alias could forge one") {
  const std::string start = R"({ repository(owner: "a", name: "b") { )";
  CHECK(query(start + "id pullRequest(number: 1) { id } } }").id_sources.size() == 2);
  CHECK(query(start + "pullRequest(number: 1) { id: title } } }").id_sources.empty());
  CHECK(query(start + "pullRequest: parent { id } } }").id_sources.empty());
}

TEST_CASE("every row of the table names a verb") {
  for (const char* list : {"rest.changes", "graphql.mutations", "push_options"}) {
    for (const Node& row : table().at(list).items) {
      const std::string word = text::words(row.text).at(0);
      CHECK_MESSAGE((verb_named(word) || text::is_one_of(word, {"issue-or-pr", "review", "branch", "ref"})), row.key);
    }
  }
  for (const Node& row : table()["prompts"].items) CHECK(is_confirmed_each_time(verb_named(row.key).value()));
}

}  // namespace
}  // namespace sandcast::forge
