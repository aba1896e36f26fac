#include "policy/policy_file.hpp"

#include <array>

#include "base/error.hpp"
#include "base/sha256.hpp"
#include "policy/project_policy.hpp"
#include "support/test.hpp"

namespace sandcast::policy {
namespace {

constexpr std::string_view edited_by_hand = R"(# Owned by the platform team.
version = 1
[policy]
hosts = [
  # Staging
  "API.example",  # the test server
  "a-b.example:8443", "z.example",
  # more to come
]
writes = ["build/", { path = "~/notes.txt", file = true }]
listen = [3000, "0"]
outside = [{ command = "git push *", ask = true }]
[expect]
works = ["""
make # all
""", "ls"]
# The end.
)";

PolicyFile parsed(std::string_view content) {
  return parse_policy_file(content, "sandcast.toml");
}

std::string error_of(std::string_view content) {
  try {
    parse_policy_file(content, "sandcast.toml");
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

TEST_CASE("a policy file is read as people write it") {
  const PolicyFile file = parsed(edited_by_hand);
  Strings ids;
  for (const auto& rule : file.policy.rules()) ids.push_back(rule.portable_id());
  CHECK(text::join(ids, " ") ==
        "host:a-b.example:8443 host:api.example host:z.example write:./build write:~/notes.txt listen:0 listen:3000 "
        "outside:git push *");
  CHECK(file.policy.find(RuleKind::host, "api.example")->reason == "the test server");
  CHECK(file.policy.find(RuleKind::write, "~/notes.txt")->is_file);
  CHECK(file.policy.find(RuleKind::outside, "git push *")->asks);
  CHECK(file.expect_works == Strings{"make # all\n", "ls"});
  const std::string from_windows = "\xEF\xBB\xBF" + text::replace_all(edited_by_hand, "\n", "\r\n");
  CHECK(format_policy_file(parsed(from_windows)) == format_policy_file(file));
}

TEST_CASE("rewriting a policy file keeps its comments, and then changes nothing more") {
  PolicyFile file = parsed(edited_by_hand);
  const std::string written = format_policy_file(file);
  for (const char* kept : {"# Owned by the platform team.\n", "  # Staging\n  \"api.example\",  # the test server\n",
                           "  # more to come\n]", "]\n# The end.\n"}) {
    CHECK_MESSAGE(text::contains(written, kept), kept);
  }
  CHECK(format_policy_file(parsed(written)) == written);

  file.policy.add({RuleKind::host, "m.example"});
  CHECK(text::replace_all(format_policy_file(file), "  \"m.example\",\n", "") == written);
  file.policy.remove({RuleKind::host, "api.example"});
  CHECK(text::contains(format_policy_file(file), "# Staging"));
}

TEST_CASE("text from a log stays text in a policy file") {
  PolicyFile file;
  const std::string awkward = "~/a \"b\" \\ #c ]\n[policy]\x1b é";
  file.policy.add({RuleKind::write, awkward, "x\nhosts = [\"evil.example\"]\r\xff"});
  const PolicyFile back = parse_policy_file(format_policy_file(file), "sandcast.toml");
  REQUIRE(back.policy.rules().size() == 1);
  CHECK(back.policy.rules()[0].target() == awkward);
}

TEST_CASE("a malformed policy file names its line and a remedy") {
  constexpr std::array<std::array<std::string_view, 3>, 13> cases{{
      {"[policy]\n", ":1: the file has no version", "version = 1"},
      {"version = 3\n", ":1: version 3 is newer", "Upgrade"},
      {"version = \"1\"\n", ":1: the version is not", "version = 1"},
      {"version = 1\n<<<<<<< HEAD\n", ":2: is not valid TOML", "merge conflict"},
      {"version = 1\n[polcy]\n", ":2: `polcy` is not a table", "[policy]"},
      {"version = 1\n[policy]\ndeny_reads = []\n", ":3: [policy] has no key `deny_reads`", "deny_read,"},
      {"version = 1\n[policy]\nhosts = \"a.example\"\n", ":3: `hosts` is not a list", "hosts = ["},
      {"version = 1\n[policy]\nhosts = [\n\"https://a.example/\"]\n", ":4: `https://a.example/` is not a host",
       "api.example"},
      {"version = 1\n[policy]\nlisten = [70000]\n", ":3: this is not a port", "65535"},
      {"version = 1\n[policy]\nwrites = [\"$HOME/x\"]\n", ":3: `$HOME/x` would not be expanded", "~/"},
      {"version = 1\n[policy]\nwrites = [1]\n", ":3: this entry is empty or not text", "quotes"},
      {"version = 1\n[policy]\noutside = [{ command = \"gh\", asks = true }]\n", ":3: this entry has the wrong keys",
       "ask = true"},
      {"version = 1\n[review]\naccepted = [\"a.example\"]\n", ":3: `a.example` is not the id", "host:"},
  }};
  for (const auto& row : cases) {
    const std::string error = error_of(row[0]);
    CAPTURE(error);
    CHECK(error.starts_with("sandcast.toml" + std::string(row[1])));
    CHECK(text::contains(error, row[2]));
  }
}

TEST_CASE("a policy file is trusted only for the content and repository that were accepted") {
  Site site = test::example_site();
  const std::string path = "/home/dev/project/sandcast.toml";
  MemoryDisk disk;
  CHECK_FALSE(load_project_policy(site, disk));
  disk.put_file(path, "version = 1\n");
  CHECK_FALSE(load_project_policy(site, disk)->trusted);
  const auto accept = [&] {
    const Acceptance acceptance = acceptance_of(site, disk, "version = 1\n");
    disk.put_file(acceptance.path, acceptance.content);
  };
  accept();
  CHECK(load_project_policy(site, disk)->trusted);

  SUBCASE("line ends do not matter") {
    disk.put_file(path, "version = 1\r\n");
    CHECK(load_project_policy(site, disk)->trusted);
  }
  SUBCASE("other content") {
    disk.put_file(path, "version = 1\n[policy]\nhosts = [\"a.example\"]\n");
    CHECK_FALSE(load_project_policy(site, disk)->trusted);
  }
  SUBCASE("another repository") {
    site.repository->common_dir = "/home/dev/other/.git";
    CHECK_FALSE(load_project_policy(site, disk)->trusted);
  }
  SUBCASE("the same repository through a link") {
    disk.put_symlink("/home/dev/link", "/home/dev/project");
    site.repository->common_dir = "/home/dev/link/.git";
    CHECK(load_project_policy(site, disk)->trusted);
  }
  SUBCASE("a record of a newer version") {
    disk.put_file(acceptance_of(site, disk, "version = 1\n").path, "sandcast acceptance 2\n");
    CHECK_THROWS_WITH(load_project_policy(site, disk), doctest::Contains("Upgrade sandcast"));
  }
  SUBCASE("a record that lies in the project") {
    site.environment["XDG_STATE_HOME"] = "/home/dev/project/state";
    accept();
    CHECK_FALSE(load_project_policy(site, disk)->trusted);
  }
}

TEST_CASE("SHA-256 gives the digests of FIPS 180's examples") {
  CHECK(sha256("") == "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  CHECK(sha256("abc") == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  CHECK(sha256("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq") ==
        "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
}

}  // namespace
}  // namespace sandcast::policy
