#include "base/text.hpp"

#include <random>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "base/secrets.hpp"
#include "base/time.hpp"
#include "support/test.hpp"

using namespace sandcast;
using Pairs = std::vector<std::pair<std::string, std::string>>;

TEST_CASE("lines read the same with CRLF and a byte-order mark") {
  CHECK(text::lines("\xEF\xBB\xBF"
                    "a\r\n\r\nb\r\n") == text::lines("a\n\nb"));
  CHECK(text::lines("").empty());
}

TEST_CASE("malformed UTF-8 is replaced and good UTF-8 kept") {
  CHECK(text::valid_utf8("café 😀") == "café 😀");
  CHECK(text::valid_utf8("a\xC3") == "a�");
  CHECK(text::valid_utf8("\xED\xA0\x80") == "���");
  CHECK(text::valid_utf8("\xC0\xAF") == "��");
}

TEST_CASE("shell quoting") {
  for (const auto& row : Pairs{{"a/b.c", "a/b.c"},
                               {"", "''"},
                               {"a b", "'a b'"},
                               {"it's", R"('it'\''s')"},
                               {"~", "'~'"},
                               {"$(x)", "'$(x)'"}}) {
    CHECK(text::shell_quote(row.first) == row.second);
  }
  CHECK(text::shell_join({"A=1", "B=2"}) == "'A=1' B=2");
}

TEST_CASE("counts") {
  CHECK(text::counted(1, "call") == "1 call");
  CHECK(text::counted(1234567, "call") == "1,234,567 calls");
}

TEST_CASE("paths as text") {
  for (const auto& row :
       Pairs{{"/a//b/./c/", "/a/b/c"}, {"/a/../../b", "/b"}, {"a/../../b", "../b"}, {"/", "/"}, {"./", "."}}) {
    CHECK(path::normalize(row.first) == row.second);
  }
  CHECK(path::join("/a", "/b") == "/b");
  CHECK(path::parent("/a") == "/");
  CHECK(path::is_within("/a/b", "/a"));
  CHECK_FALSE(path::is_within("/ab", "/a"));
  CHECK_FALSE(path::is_within("/a", ""));
  CHECK(path::rebase("/a/b/c", "/a/b", "/x") == "/x/c");
}

TEST_CASE("wildcards") {
  CHECK(glob::matches("*.[ch]pp", "a.hpp"));
  CHECK_FALSE(glob::matches("[!a-c]?", "bx"));
  CHECK(glob::matches("a[", "a["));
  CHECK(glob::matches_path("/p/**/.env", "/p/.env"));
  CHECK(glob::matches_path("/p/**/.env", "/p/a/b/.env"));
  CHECK_FALSE(glob::matches_path("/p/*/.env", "/p/a/b/.env"));
  CHECK(glob::covers_path("/p/*/hooks", "/p/a/hooks/pre-commit"));
  // Backtracking over every star would never finish this one.
  CHECK_FALSE(glob::matches("*a*a*a*a*a*a*a*a*a*a*a*a*b", std::string(2000, 'a')));
}

TEST_CASE("times") {
  CHECK(parse_time("1970-01-02") == millis_per_day);
  CHECK(parse_time("2026-03-01T10:00:00.250123Z") == *parse_time("2026-03-01T11:00+01:00") + 250);
  CHECK(format_time(*parse_time("2024-02-29 23:59:59")) == "2024-02-29T23:59:59Z");
  for (const auto* bad : {"", "2026-02-30", "2026-03-01T25:00", "2026-03-01x", "yesterday"})
    CHECK_FALSE(parse_time(bad));
}

TEST_CASE("secrets are masked") {
  const std::string body = "A1b2C3d4E5f6G7h8I9j0";
  for (const auto& row : Pairs{
           {"echo ghp_" + body, "echo ***"},
           {"x/sk-ant-" + body + "/y", "x/***/y"},
           {"eyJ" + body + ".abc.def z", "*** z"},
           {"API_TOKEN=hunter2 make", "API_TOKEN=*** make"},
           {"export PGPASSWORD='a b'; psql", "export PGPASSWORD='***'; psql"},
           {R"("credentials": { "token": "x" })", R"("credentials": { "token": "***" })"},
           {"tool --password hunter2 x", "tool --password *** x"},
           {R"(-d '{"apiKey": "hunter2"}')", R"(-d '{"apiKey": "***"}')"},
           {"git clone https://me:pw@git.example/r", "git clone https://***@git.example/r"},
           {"curl -H 'Authorization: Basic abc=' x", "curl -H 'Authorization: ***' x"},
           {"curl -u me:pw x", "curl -u me:*** x"},
           {"curl 'x?access_token=abc&b=1'", "curl 'x?access_token=***&b=1'"},
           {"mysql -uroot -phunter2 db", "mysql -uroot -p*** db"},
           {"a -----BEGIN RSA PRIVATE KEY-----\nabc\n-----END b", "a ***-----END b"},
       }) {
    CHECK(mask_secrets(row.first) == row.second);
  }
}

TEST_CASE("ordinary commands are not masked") {
  for (const auto* command :
       {"npm_config_registry=x npm i", "grep -n token src/a.ts", "TOKEN=$X run", "ssh://git@git.example/r",
        "docker run -u 1000:1000 x", "git push -u origin main", "cat ~/.aws/credentials", "task-list-of-things",
        "git config credential.helper store", "gh secret set API_TOKEN --body-file x", "mount -o /p /mnt",
        "~/.aws/credentials: hidden", "~/.vault-token: hidden"}) {
    CHECK(mask_secrets(command) == command);
  }
}

TEST_CASE("searching and normalising by blocks give what the plain ways do") {
  std::mt19937 random(1);
  const auto some = [&](std::string_view letters, std::size_t longest) {
    std::string made(random() % longest, ' ');
    for (char& c : made) c = letters[random() % letters.size()];
    return made;
  };
  for (int round = 0; round < 5000; ++round) {
    const std::string whole = some("ab\xC3", 90);
    const std::string part = some("ab\xC3", 7);
    const std::size_t from = random() % 50;
    REQUIRE(text::find(whole, part, from) == whole.find(part, from));
    // A relative path takes the plain way.
    const std::string below = "x/x/x/x/x/x/x/x/x" + some("aaaaaaaaaab/.", 60);
    REQUIRE(path::normalize("/" + below) == "/" + path::normalize(below));
  }
}
