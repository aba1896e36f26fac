#include "document/parse.hpp"

#include "support/test.hpp"

namespace sandcast {
namespace {

Place fault_in(const std::string& name, std::string_view content) {
  try {
    parse_document(name, content);
  } catch (const InputError& error) {
    CHECK_FALSE(text::contains(error.what(), "hunter2"));
    return error.place();
  }
  return {};
}

TEST_CASE("the three formats give one tree, with lines, however the file was saved") {
  const Environment files{{"f.json", "{\n\"a\": {\n\n\"b\":\n [\"x\", \"y\",], // note\n}}\n"},
                          {"f.toml", "\n[a]\n\nb = ['x',\n 'y'] # note\n"},
                          {"f.yml", "\na:\n\n  b:\n    - x # note\n    - y\n"}};
  for (const auto& [name, clean] : files) {
    for (const auto& saved : {clean, "\xEF\xBB\xBF" + clean, text::replace_all(clean, "\n", "\r\n")}) {
      INFO(saved);
      const Node root = parse_document(name, saved);
      CHECK(root.at("a.b").strings() == Strings{"x", "y"});
      CHECK(root["a"].line == 2);
      CHECK(root.at("a.b").line == 4);
      CHECK_FALSE(root.at("a.c.d").present());
    }
  }
}

TEST_CASE("a fault has its file and line, and does not quote the text") {
  CHECK(fault_in("f.json", "{\n\"a\": hunter2}") == Place{"f.json", 2});
  CHECK(fault_in("f.toml", "a = 1\nb = hunter2\n") == Place{"f.toml", 2});
  CHECK(fault_in("f.yml", "a: 1\nb: *hunter2\n") == Place{"f.yml", 2});
  CHECK_FALSE(parse_if_valid("f.json", "{").present());
}

TEST_CASE("each JSON dialect takes no more than it says") {
  CHECK_THROWS_AS(parse_json("f", "[1 /* c */]"), InputError);
  CHECK(parse_json("f", "[\"//\" /* c */]", JsonDialect::comments).strings() == Strings{"//"});
  CHECK_THROWS_AS(parse_json("f", "[1,]", JsonDialect::comments), InputError);
  CHECK_THROWS_AS(parse_json("f", "[1] /* open", JsonDialect::trailing_commas), InputError);
}

TEST_CASE("YAML aliases are followed, but cannot multiply a file without bound") {
  CHECK(parse_yaml("f", "a: &x {k: 1, m: 2}\nb: {<<: *x, k: 3}\n").at("b.k").text == "3");
  std::string bomb = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i) {
    const std::string last = "*a" + std::to_string(i - 1);
    bomb += "a" + std::to_string(i) + ": &a" + std::to_string(i) + " [" + last + ", " + last + "]\n";
  }
  CHECK(fault_in("f.yml", bomb).line > 0);
}

}  // namespace
}  // namespace sandcast
