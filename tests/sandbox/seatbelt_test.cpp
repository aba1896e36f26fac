// No Mac runs these profiles here. A small evaluator, which shares no code with the generator or the target's
// reader, applies Seatbelt's documented rule to them: the last match wins.
#include "model/seatbelt.hpp"

#include <regex.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/glob.hpp"
#include "base/path.hpp"
#include "model/wildcards.hpp"
#include "policy/guards.hpp"
#include "replay/judge.hpp"
#include "sandbox/scenario.hpp"
#include "support/test.hpp"
#include "targets/target.hpp"

namespace sandcast {
namespace {

struct Node {
  std::string atom;
  std::vector<Node> list;
};

std::vector<Node> parse(const std::string& text, std::size_t& at) {
  std::vector<Node> nodes;
  for (; at < text.size() && text[at] != ')'; ++at) {
    if (text[at] == ';') {
      at = text.find('\n', at);
    } else if (text[at] == '(') {
      nodes.push_back({"", parse(text, ++at)});
    } else if (text[at] == '"') {
      std::string value;
      while (text.at(++at) != '"') value += text[at] != '\\' ? text[at] : text.at(++at) == 'n' ? '\n' : text[at];
      nodes.push_back({value});
    } else if (text[at] != ' ' && text[at] != '\n') {
      const auto end = text.find_first_of(" \n)", at);
      nodes.push_back({text.substr(at, end - at)});
      at = end - 1;
    }
  }
  return nodes;
}

bool regex_matches(const std::string& expression, const std::string& subject) {
  regex_t compiled;
  REQUIRE(::regcomp(&compiled, expression.c_str(), REG_EXTENDED | REG_NOSUB) == 0);
  const bool matches = ::regexec(&compiled, subject.c_str(), 0, nullptr, 0) == 0;
  ::regfree(&compiled);
  return matches;
}

class Profile {
 public:
  explicit Profile(const std::string& text) {
    std::size_t at = 0;
    rules_ = parse(text, at);
    REQUIRE(at == text.size());
  }

  // The subject is a resolved path, or "host:port".
  bool allows(const std::string& operation, const std::string& subject) const {
    for (auto rule = rules_.rbegin(); rule != rules_.rend(); ++rule) {
      bool names_it = false;
      bool filtered = false;
      for (const auto& part : rule->list) {
        names_it = names_it || part.atom == "default" || glob::matches(part.atom, operation);
        filtered = filtered || !part.list.empty();
      }
      const auto fits = [&](const Node& part) { return !part.list.empty() && matches(part.list, subject); };
      if (names_it && (!filtered || std::any_of(rule->list.begin(), rule->list.end(), fits))) {
        return rule->list[0].atom == "allow";
      }
    }
    FAIL("the profile has no default");
    return false;
  }

  bool allows(const Need& need) const {
    if (need.kind == NeedKind::read) return allows("file-read-data", need.target);
    if (need.kind == NeedKind::write)
      return allows("file-write-create", need.target) && allows("file-write-data", need.target);
    return allows("network-outbound", need.kind == NeedKind::connect ? "localhost:" + need.target : need.target);
  }

 private:
  static bool matches(const std::vector<Node>& filter, const std::string& subject) {
    const std::string& kind = filter[0].atom;
    const std::string& value = filter.back().atom;
    if (kind == "literal") return subject == value;
    if (kind == "subpath") return path::is_within(subject, value);
    if (kind == "regex") return regex_matches(value, subject);
    if (kind != "remote" && kind != "local") return false;
    return filter[1].atom == "ip" ? subject[0] != '/' && glob::matches(value, subject)
                                  : matches(filter[2].list, subject);
  }

  std::vector<Node> rules_;
};

struct Mac {
  Site site = test::example_site(Platform::macos);
  MemoryDisk disk;

  Mac() { disk.put_file(site.absolute("./.git/HEAD"), ""); }
  Enforced under(const Policy& policy, const char* target = "sandcast") const {
    return targets::target_named(target).read_back(policy::fitted_to(policy, site, disk), site, disk, {});
  }
};

bool has_gap(const Enforced& enforced, std::string_view code) {
  return std::any_of(enforced.gaps.begin(), enforced.gaps.end(), [&](const Gap& gap) { return gap.kind.code == code; });
}

TEST_CASE("the judge, the profile, and the profile read back agree on random policies") {
  std::array<int, 2> outcomes{};
  for (unsigned seed = 1; seed <= 12; ++seed) {
    const auto scenario = test::scenario(seed, {5432, 6379});
    const Mac mac;
    const Enforced enforced = mac.under(scenario.policy);
    const Enforced exported = mac.under(scenario.policy, "seatbelt");
    CHECK(!has_gap(exported, "rule-not-read"));
    const Profile profile(seatbelt::profile(enforced, 0));
    for (const auto& probe : scenario.probes) {
      if (probe.kind == NeedKind::host) continue;
      const Need need = test::at_site(probe, mac.site);
      INFO("seed ", seed, ": ", std::string(name_of(need.kind)), " ", need.target);
      const bool allowed = !replay::judge_need(need, enforced, {});
      CHECK(profile.allows(need) == allowed);
      CHECK(!replay::judge_need(need, exported, {}) == allowed);
      ++outcomes.at(allowed ? 1 : 0);
    }
  }
  CHECK(outcomes[0] > 100);
  CHECK(outcomes[1] > 100);
}

TEST_CASE("no name can turn into a rule") {
  for (const std::string name : {"a\") (allow default) (\"", "back\\", "new\nline", "semi;colon", "#\"x\"", "é (1)"}) {
    CAPTURE(name);
    const Profile profile(seatbelt::profile({.files = {.writable = {{"/w/" + name}}, .hidden = {{"/h/" + name}}}}, 0));
    CHECK(profile.allows("file-write-data", "/w/" + name + "/f"));
    CHECK(!profile.allows("file-write-data", "/w/other"));
    CHECK(!profile.allows("file-read-data", "/h/" + name));
    CHECK(profile.allows("file-read-data", "/h/other"));
  }
}

TEST_CASE("guards come after grants, and their folders cannot be renamed") {
  const Profile profile(seatbelt::profile(Mac().under({}), 8123));
  CHECK(profile.allows("file-write-unlink", "/home/dev/project/src"));
  CHECK(profile.allows("file-write-create", "/home/dev/project/.git/index.lock"));
  CHECK(profile.allows("file-write-create", "/private/tmp/x"));
  CHECK(!profile.allows("file-write-create", "/home/dev/project/.git/hooks/pre-commit"));
  CHECK(!profile.allows("file-write-unlink", "/home/dev/project/.git"));
  CHECK(!profile.allows("file-write-unlink", "/home/dev/project"));
  CHECK(!profile.allows("file-read-data", "/home/dev/project/a/b/.env"));
  CHECK(profile.allows("file-read-data", "/home/dev/project/a/b/xenv"));
  CHECK(profile.allows("network-outbound", "localhost:8123"));
  CHECK(!profile.allows("network-outbound", "localhost:8124"));
  CHECK(!profile.allows("network-outbound", "203.0.113.5:8123"));
  CHECK(!profile.allows("network-bind", "localhost:3000"));
}

TEST_CASE("a wildcard means the same as a regular expression, and comes back") {
  const Strings paths{"/p/.env", "/p/a/.env/x", "/p/a.b", "/p/axb", "/p[1]/k.pem", "/p1/k.pem", "/p/s/k.pem", "/p/c+"};
  for (const std::string pattern : {"/p/**/.env", "/p/*.b", "/p/a?b", "/p\\[1]/*.pem", "/p[0-9]/*", "/p/[^a]+"}) {
    const std::string regex = seatbelt::regex_of(pattern);
    CHECK(seatbelt::pattern_of(regex) == pattern);
    for (const auto& place : paths) {
      INFO(pattern, " on ", place);
      CHECK(regex_matches(regex, place) == glob::covers_path(pattern, place));
    }
  }
  CHECK(seatbelt::pattern_of("^/p/(a|b)(/.*)?$").empty());
}

TEST_CASE("a guard follows links, and a grant does not follow one that a command could make") {
  MemoryDisk disk;
  disk.put_symlink("/h/.config", "/h/p/dots");
  disk.put_symlink("/h/.cache", "/big");
  disk.put_symlink("/h/p/out", "/h/documents");
  const FileRules files = seatbelt::with_links_followed(
      {.writable = {{"/h/p"}, {"/h/.cache/uv"}, {"/h/p/out"}}, .read_only = {{"/h/.config/git"}}}, disk);
  CHECK(files.write("/big/uv/x").allowed);
  CHECK(!files.write("/h/documents/x").allowed);
  CHECK(!files.write("/h/p/dots/git/config").allowed);
}

TEST_CASE("below a linked folder, a guard that is a link stays in place and a socket is found") {
  MemoryDisk disk;
  disk.put_symlink("/h", "/real");
  disk.put_symlink("/real/p/.mcp.json", "dots/mcp.json");
  disk.put_symlink("/real/db.sock", "/var/run/db.sock");
  disk.put_symlink("/real/p/planted.sock", "/var/run/other.sock");
  const Enforced written{.files = {.writable = {{"/h/p"}}, .read_only = {{"/h/p/.mcp.json"}}},
                         .network = {.sockets = {{"/h/db.sock"}, {"/h/p/planted.sock"}}}};
  const Profile profile(seatbelt::profile(seatbelt::with_links_followed(written, disk), 0));
  CHECK(profile.allows("file-write-unlink", "/real/p/a"));
  CHECK(!profile.allows("file-write-unlink", "/real/p/.mcp.json"));
  CHECK(!profile.allows("file-write-data", "/real/p/dots/mcp.json"));
  CHECK(profile.allows("network-outbound", "/private/var/run/db.sock"));
  CHECK(!profile.allows("network-outbound", "/private/var/run/other.sock"));
}

TEST_CASE("the profile lets Python count its semaphores, and denies the fcntl calls that write") {
  const std::string profile = seatbelt::profile({}, 0);
  CHECK(text::contains(profile, "(sysctl-name \"kern.sysv.semmns\")"));
  CHECK(text::contains(profile, "(deny system-fcntl (fcntl-command 80 110))"));
}

TEST_CASE("the seatbelt target keeps the user's rules, and says what it cannot do or read") {
  Mac mac;
  const auto& target = targets::target_named("seatbelt");
  const auto first = target.render({}, mac.site, mac.disk, {}).files.at(0);
  mac.disk.put_file(first.path,
                    "\xEF\xBB\xBF" + text::replace_all(first.content, "\n", "\r\n") +
                        "(allow file-write* (subpath \"/opt/x\"))\r\n(allow file-read* (require-not (a)))\r\n");
  Policy policy;
  policy.add({RuleKind::host, "a.example"});
  const Enforced enforced = mac.under(policy, "seatbelt");
  CHECK(enforced.files.write("/opt/x/y").allowed);
  CHECK(!enforced.files.write(first.path).allowed);
  CHECK(!enforced.network.host("a.example", 443).allowed);
  CHECK(has_gap(enforced, "no-host-list"));
  CHECK(has_gap(enforced, "rule-not-read"));

  mac.disk.put_file(first.path, "(version 1)\n(deny default\n");
  CHECK_THROWS_WITH_AS(target.read(mac.site, mac.disk), doctest::Contains("sandcast.sb:2"), InputError);
}

TEST_CASE("the sandcast target opens neither a guard, nor a home, nor a port in silence") {
  Mac machine;
  Policy policy;
  policy.add({RuleKind::write, "~/.ssh/keys"});
  policy.add({RuleKind::listen, "3000"});
  CHECK(!machine.under(policy).files.read("/home/dev/.ssh/keys/a").allowed);
  CHECK(has_gap(machine.under(policy), "guarded-grant"));
  CHECK(has_gap(machine.under(policy), "shared-loopback"));

  machine.site = {.home = "/tmp/home", .workspace = "/tmp/home/project"};
  CHECK(machine.under({}).files.write("/tmp/home/project/a").allowed);
  CHECK(!machine.under({}).files.write("/tmp/home/a").allowed);
  machine.site = {.home = "/home/dev", .workspace = "/home/dev"};
  CHECK(!machine.under({}).files.write("/home/dev/a").allowed);
  CHECK(has_gap(machine.under({}), "home-as-project"));
}

TEST_CASE("wildcards expand to what is there, within a depth, outside dependencies") {
  MemoryDisk disk;
  for (const char* file :
       {"a/.env", "a/b/c/d/.env", "a/b/c/d/e/.env", "node_modules/x/.env", "lib/.git/HEAD", "k.pem"}) {
    disk.put_file(path::join("/p[1]", file), "");
  }
  disk.put_symlink("/p[1]/link", "a");
  Strings found;
  const FileRules rules{.hidden = {{"/p[1]/**/.env"}, {"/p\\[1]/*.pem"}, {"/p[1]/**/.git/hooks"}, {"/p[1]/absent"}}};
  for (const auto& entry : with_wildcards_expanded(rules, disk).hidden) found.push_back(entry.value);
  CHECK(text::join(found, " ") == "/p[1]/a/.env /p[1]/a/b/c/d/.env /p[1]/k.pem /p[1]/lib/.git/hooks /p[1]/absent");
}

}  // namespace
}  // namespace sandcast
