#include "apply/reversal.hpp"

#include "base/error.hpp"
#include "support/test.hpp"

namespace sandcast::apply {
namespace {

struct ReversalCase {
  std::optional<std::string> before;
  std::string after;
  std::string edited;
  std::string left;
};

void check_reversals(const std::string& path, const std::vector<ReversalCase>& cases) {
  for (const auto& one : cases) {
    CAPTURE(one.edited);
    CHECK(reversed({path, path, one.before, one.after}, one.edited).value_or("removed") == one.left);
  }
}

TEST_CASE("JSON loses what apply wrote and keeps later edits, however it has been laid out since") {
  const std::string applied = R"({"s": {"on": true, "l": ["a", {"n": 1}]}})";
  check_reversals("f.json", {
                                {{}, applied, R"({"k.x":1,"s":{"l":["a",{"n":1}],"on":true}})", R"({"k.x":1})"},
                                {{},
                                 applied,
                                 R"({"s": {"on": false, "l": ["mine", "a", {"n": 1}]}})",
                                 R"({"s": {"on": false, "l": ["mine"]}})"},
                                {{}, applied, applied + "\n", "removed"},
                                {{}, applied, R"({"s": 3})", R"({"s": 3})"},
                                {R"({"s": {"on": false, "gone": 1, "l": ["a", "b"]}})", applied,
                                 R"({"s": {"on": true, "l": ["a", {"n": 1}]}, "x": 1})",
                                 R"({"s": {"on": false, "l": ["a", "b"], "gone": 1}, "x": 1})"},
                            });
  CHECK_THROWS_AS(reversed({"f.json", "f.json", {}, applied}, "{,"), InputError);
}

TEST_CASE("TOML loses what apply wrote and keeps later edits and comments") {
  const std::string profile = "\n[permissions.p]\nextends = \"x\"\n\n[permissions.p.fs]\n\"~/.a\" = \"deny\"\n";
  check_reversals(
      "f.toml",
      {
          {"# mine\nmode = \"old\"\n", "# mine\nd = \"p\"\n" + profile,
           "# mine\nd = \"p\"\n" + profile + "\n[tui]\nx = 1\n", "# mine\nmode = \"old\"\n\n[tui]\nx = 1\n"},
          {"e = ['a', 'b']\r\n", "e = ['a', \"c\"]\r\n", "e = ['a', \"c\", 'mine']\r\n",
           "e = ['a', 'mine', \"b\"]\r\n"},
          {{}, "[t.\"/a.b\"]\nk = 1\n", "[t.\"/a.b\"] # note\nk = 1\n[t.c]\nk = 1\n", "# note\n[t.c]\nk = 1\n"},
          {{}, "[t]\nk = 1\n", "[t]\nk = 1\n\n", "removed"},
      });
  // Without the keys around it, what is left of the profile would stop Codex or open its network.
  CHECK_THROWS_AS(reversed({"f.toml", "f.toml", {}, profile}, profile + "\"~/.b\" = \"deny\"\n"), InputError);
}

TEST_CASE("other files lose the lines that apply wrote") {
  check_reversals("exclude", {
                                 {"a\n", "a\n# begin\nx\n# end\n", "top\r\na\r\n# begin\r\nmine\r\nx\r\n# end\r\nlast",
                                  "top\r\na\r\nmine\r\nlast\r\n"},
                                 {"a\nold\nz\n", "a\nnew\nz\n", "a\nnew\nz\nmine\n", "a\nold\nz\nmine\n"},
                                 {"a\n", "a\nx\ny\n", "b\nx changed\ny\n", "b\nx changed\n"},
                                 {{}, "x\ny\n", "y\n", "removed"},
                             });
}

}  // namespace
}  // namespace sandcast::apply
