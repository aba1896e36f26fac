#include <random>

#include "base/error.hpp"
#include "support/test.hpp"
#include "targets/codex/rules.hpp"
#include "targets/editing/json_file.hpp"
#include "targets/editing/toml_file.hpp"

namespace sandcast::targets {
namespace {

struct Edit {
  std::string before;
  std::string after;
};

template <class Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

TEST_CASE("a JSON edit copies the file's style and leaves the rest as it is") {
  for (const auto& edit : std::vector<Edit>{
           {"", "{\n  \"a\": {\n    \"b\": [\n      \"x\"\n    ]\n  }\n}\n"},
           {"{\"z\":1.50}", "{\"z\":1.50, \"a\": {\"b\": [\"x\"]}}"},
           {"\xEF\xBB\xBF{\r\n\r\n\t\"a\": {}\r\n}",
            "\xEF\xBB\xBF{\r\n\r\n\t\"a\": {\r\n\t\t\"b\": [\r\n\t\t\t\"x\"\r\n\t\t]\r\n\t}\r\n}"},
           {"{\n    \"a\": {\"b\": [\"\\u00e9\",  \"q\"]}\n}\n",
            "{\n    \"a\": {\"b\": [\"\\u00e9\",  \"q\",  \"x\"]}\n}\n"},
           {R"({"a":{"b":["\u0078"]}})", R"({"a":{"b":["\u0078"]}})"},
           {R"({"a":{"b":["x"]},"a":{"b":[]}})", R"({"a":{"b":["x"]},"a":{"b":["x"]}})"},
       }) {
    JsonFile file("f.json", edit.before);
    file.add_strings("a.b", {"x", "x"});
    CHECK(file.content() == edit.after);
  }
}

TEST_CASE("JSON items and keys are removed from any position") {
  JsonFile file("f.json", R"({"k": true, "l": ["a", "b", 80, "c", "a"], "m": ["a"], "k": 1})");
  file.remove_items("l", {"a", "80"});
  file.remove_items("m", {"a"});
  file.remove("k");
  CHECK(file.content() == R"({"l": ["b", "c"], "m": []})");
}

std::string places_in(const Node& node) {
  std::string told = node.key + "=" + node.text;
  for (const std::size_t number : {node.line, node.start, node.begin, node.end}) told += " " + std::to_string(number);
  for (const auto& item : node.items) told += "(" + places_in(item) + ")";
  return told;
}

TEST_CASE("after any edits a JSON file knows its values as a fresh reading does") {
  std::mt19937 random(1);
  const auto any = [&](const Strings& choices) { return choices[random() % choices.size()]; };
  for (int round = 0; round < 300; ++round) {
    JsonFile file("f.json",
                  any({"", R"({"a":{"n":12,"l":["x"]},"l":[1,"y"]})", "{\r\n\t\"l\": [\r\n\"x\"\r\n],\r\n\"n\": 1}"}));
    for (int step = 0; step < 12; ++step) {
      const std::string parent = any({"", "a.", "a.b."});
      switch (random() % 4) {
        case 0: file.set(parent + "n", any({"7", "1234", "{\n\"k\": [1]\n}", R"("q\"")"})); break;
        case 1: file.add_strings(parent + "l", {any({"x", "y"}), any({"z", "é"})}); break;
        case 2: file.remove_items(parent + "l", {any({"x", "y", "z", "1"})}); break;
        default: file.remove(parent + any({"n", "l", "b"}));
      }
      REQUIRE(places_in(file.root()) == places_in(parse_json("f.json", file.content())));
    }
  }
}

TEST_CASE("bad JSON is refused with its line, and without quoting it") {
  const auto error = [](const std::string& content) {
    return error_of([&] { JsonFile("f.json", content).set("a.b", "1"); });
  };
  CHECK(error("{\n  // ghp_secret\n}").starts_with("f.json:2: is not valid JSON"));
  CHECK_FALSE(text::contains(error("{\"token\": ghp_secret}"), "ghp"));
  CHECK(error("{\"a\": 1,\n\n}").starts_with("f.json:3:"));
  CHECK(error(std::string("{}\0x", 4)).starts_with("f.json:1: is not valid JSON"));
  CHECK(error(R"({"a": "\udc00"})").starts_with("f.json:1: is not valid JSON"));
  CHECK(error("[]").starts_with("f.json:1: is not a JSON object"));
  CHECK(error("{\n\"a\": 3}").starts_with("f.json:2: a is not an object"));
  CHECK(text::contains(error(std::string(100'000, '[') + std::string(100'000, ']')), "nested more than 100"));
}

TEST_CASE("a TOML key goes into its table, however that is written") {
  for (const auto& edit : std::vector<Edit>{
           {"", "[a.b]\nk = true\n"},
           {"x = 1 # one", "x = 1 # one\n\n[a.b]\nk = true\n"},
           {"[a.b] # mine\r\n  j = 1 # j\r\n\r\n# next\r\n[c]\r\n",
            "[a.b] # mine\r\n  j = 1 # j\r\n  k = true\r\n\r\n# next\r\n[c]\r\n"},
           {"[ 'a' . \"\\u0062\" ]\nk=false  # off\n", "[ 'a' . \"\\u0062\" ]\nk=true  # off\n"},
           {"[a]\nb.j = 1\nz = 2\n", "[a]\nb.j = 1\nb.k = true\nz = 2\n"},
           {"a = { b = { j = 1 }, z = [{b = 1}] }\n", "a = { b = { j = 1, k = true }, z = [{b = 1}] }\n"},
           {"a = {}\n", "a = {b.k = true}\n"},
           {"[a.b.c]\nk = 1\n", "[a.b.c]\nk = 1\n\n[a.b]\nk = true\n"},
           {"s = \"\"\"\n[a.b]\nk = \\\"\"\"\"\"\nd = 2026-03-01 10:00:00\n",
            "s = \"\"\"\n[a.b]\nk = \\\"\"\"\"\"\nd = 2026-03-01 10:00:00\n\n[a.b]\nk = true\n"},
       }) {
    TomlFile file("f.toml", edit.before);
    file.set({"a", "b"}, {{"k", "true"}});
    CHECK(file.checked_content() == edit.after);
  }
}

TEST_CASE("a top-level TOML key goes above the first table and its comment") {
  for (const auto& edit : std::vector<Edit>{
           {"\xEF\xBB\xBF[t]\n", "\xEF\xBB\xBFk = 1\n\n[t]\n"},
           {"#:schema s\n# about t\n[t]\n", "#:schema s\nk = 1\n\n# about t\n[t]\n"},
           {"m = 2\n\n[t]\nk = 3\n", "m = 2\nk = 1\n\n[t]\nk = 3\n"},
           {"# only a comment", "# only a comment\n\nk = 1\n"},
       }) {
    TomlFile file("f.toml", edit.before);
    file.set({}, {{"k", "1"}});
    CHECK(file.checked_content() == edit.after);
  }
}

TEST_CASE("TOML comments outlive removals and additions") {
  TomlFile file("f.toml", "a = 1 # why\nb = 2\nl = [\n  'x', # first\n]\nt = { p = 1, q = 2, r = 3 }\n");
  for (const Strings& key : {Strings{"a"}, {"b"}, {"t", "p"}, {"t", "r"}, {"none"}}) file.remove(key);
  file.add_strings({}, "l", {"x", "y"});
  CHECK(file.checked_content() == "# why\nl = [\n  'x', \"y\", # first\n]\nt = { q = 2 }\n");
}

TEST_CASE("bad TOML is refused with its line") {
  CHECK(error_of([] { TomlFile("f.toml", "a = 1\nb = ghp_secret\n"); }).starts_with("f.toml:2: is not valid TOML"));
  CHECK(text::contains(error_of([] { TomlFile("f.toml", text::join(Strings(50'000, "a"), ".") + "=1"); }), "dots"));
  TomlFile file("f.toml", "a = 1\n");
  file.set({"a"}, {{"k", "1"}});
  CHECK(text::contains(error_of([&] { file.checked_content(); }), "where a table belongs"));
}

TEST_CASE("Codex's rules are read with their alternatives, and other code is noticed") {
  const auto file = codex::parse_rules(
      "\xEF\xBB\xBF# prefix_rule(pattern=[\"rm\"])\r\nprefix_rule(\r\n  pattern = ['git', [\"push\", \"fetch\"]],\r\n"
      "  decision = \"prompt\", match = [\"git push\"],\r\n)\r\nprefix_rule([\"echo\", \"a b\"])\r\n"
      "network_rule(host=\"a.example\", protocol=\"http\", decision=\"deny\")\r\n");
  Strings found;
  for (const auto& rule : file.commands) found.push_back(rule.decision + " " + rule.prefix);
  CHECK(found == Strings{"prompt git push", "prompt git fetch", "allow echo 'a b'"});
  CHECK(file.hosts.at(0).prefix == "a.example");
  CHECK(file.understood);
  CHECK_FALSE(codex::parse_rules("for x in ['a']:\n  prefix_rule(pattern=[x])\n").understood);
}

TEST_CASE("JSON comments, where they are allowed, stay with what they speak of") {
  for (const auto& edit : std::vector<Edit>{
           {"// top\n{\n  \"u\": \"a//b\" // why\n}\n", "// top\n{\n  \"u\": \"a//b\", // why\n  \"k\": 1\n}\n"},
           {"{\r\n  \"u\": 0 /* a\r\n b */\r\n}", "{\r\n  \"u\": 0,\r\n  \"k\": 1 /* a\r\n b */\r\n}"},
           {"{ /* \"k\": 2 */ }", "{\"k\": 1 /* \"k\": 2 */ }"},
       }) {
    JsonFile file("f.json", edit.before, JsonDialect::comments);
    file.set("k", "1");
    CHECK(file.content() == edit.after);
  }
  CHECK(error_of([] { JsonFile("f.json", "{\n/* open }", JsonDialect::comments); }).starts_with("f.json:2:"));
}

TEST_CASE("JSON in UTF-16 is refused as that") {
  CHECK(text::contains(error_of([] { JsonFile("f.json", std::string("\xFF\xFE{\0}\0", 6)); }), "Save it as UTF-8"));
}

}  // namespace
}  // namespace sandcast::targets
