#include "infer/knowledge.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "infer/world.hpp"

namespace sandcast::test {
namespace {

// The message that a user file with this content is refused with.
std::string refusal_of(std::string_view content) {
  const TempDir folder;
  write_atomically(folder.path() + "/mine.toml", content);
  try {
    const infer::Knowledge knowledge(embedded::infer_files(), folder.path());
  } catch (const InputError& error) {
    return text::replace_all(error.what(), folder.path() + "/", "");
  }
  return "accepted";
}

void check_with_user_file(std::string_view content, std::initializer_list<std::string_view> examples) {
  const TempDir folder;
  write_atomically(folder.path() + "/mine.toml", content);
  World world;
  world.options.user_knowledge_dir = folder.path();
  for (const auto example : examples) world.check(example);
}

}  // namespace

TEST_CASE("the built-in knowledge passes its lint") {
  CHECK(text::join(infer::Knowledge(embedded::infer_files(), "").lint(), "\n") == "");
}

TEST_CASE("every example in the built-in knowledge holds") {
  const infer::Knowledge knowledge(embedded::infer_files(), "");
  int count = 0;
  for (const infer::Table* table : knowledge.tables()) {
    INFO(table->place);
    for (std::string_view example : table->examples) {
      const bool on_macos = example.starts_with("macos: ");
      if (on_macos || example.starts_with("linux: ")) example.remove_prefix(std::string_view("macos: ").size());
      World(table->files, on_macos ? Platform::macos : Platform::linux_os).check(example);
      ++count;
    }
  }
  CHECK(count > 150);
}

TEST_CASE("the lint finds what only built-in files can get wrong") {
  const std::vector<embedded::File> files{
      {"a.toml", "format = 1\n[one]\nbasis = 'traced'\nexamples = ['one => nothing']\n"},
      {"b.toml", "format = 1\n\n['two|one']\nbasis = 'traced'\n[three]\nbasis = 'traced'\nneeds = ['use @none']\n"}};
  const Strings faults = infer::Knowledge(files, "").lint();
  REQUIRE(faults.size() == 3);
  CHECK(faults[0] == "b.toml:3: \"one\" is already described at a.toml:2");
  CHECK(faults[1].starts_with("b.toml:3: \"two|one\" has no examples"));
  CHECK(faults[2].starts_with("b.toml:5: \"three\" uses @none, which is not defined"));
}

TEST_CASE("only the programs asked for are parsed") {
  const std::vector<embedded::File> files{{"a.toml", "format = 1\n[good]\nbasis = 'traced'\n[bad]\nbasis = \n"}};
  const infer::Knowledge knowledge(files, "");
  CHECK(knowledge.find("good") != nullptr);
  CHECK(knowledge.find("other") == nullptr);
  CHECK_THROWS_AS(knowledge.find("bad"), InputError);
}

TEST_CASE("a faulty user file is refused with file, line and remedy") {
  const std::string start = "format = 1\n[acme]\nbasis = 'documented'\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"[acme]\nbasis = 'traced'", "mine.toml:1: the format is not stated"},
      {"format = 2", "mine.toml:1: format 2 is newer"},
      {"format = 1\n[acme", "mine.toml:2: "},
      {"format = 1\nneeds = []", "mine.toml:2: \"needs\" stands outside"},
      {"format = 1\n\n[acme]", "mine.toml:3: \"acme\" has no basis"},
      {"format = 1\n['acme go']", "mine.toml:2: \"acme\" has no table of its own"},
      {start + "need = []", "mine.toml:4: \"need\" is not a key"},
      {start + "[acme.deploy]", "mine.toml:4: \"deploy\" is not a key"},
      {start + "needs = [\n'host a.example',\n'wirte ~/a']", "mine.toml:6: \"wirte\" is not a kind of need"},
      {start + "needs = ['write']", "mine.toml:4: a target is missing"},
      {start + "needs = ['write ~/a b']", "mine.toml:4: \"b\" is not a mark"},
      {start + "needs = ['write {home}/a']", "mine.toml:4: {home} is not a placeholder"},
      {start + "needs = ['write {cache']", "mine.toml:4: a brace is not closed"},
      {start + "needs = ['write a if windows']", "mine.toml:4: \"windows\" is not a condition"},
      {start + "needs = [3]", "mine.toml:4: \"needs\" takes text"},
      {start + "needs = ['use @nothing']", "mine.toml:2: \"acme\" uses @nothing"},
      {start + "options.output = '-o'", "mine.toml:4: \"output\" is not a role"},
      {start + "options.write = 'o'", "mine.toml:4: \"o\" is not an option"},
      {start + "operands = 'command read'", "mine.toml:4: a role follows"},
      {start + "project_code = 'yes'", "mine.toml:4: \"project_code\" takes true or false"},
      {start + "prefix_operands = 0", "mine.toml:4: \"prefix_operands\" takes a number"},
      {start + "handler = 'magic'", "mine.toml:4: \"handler\" has a value that is not known"},
      {start + "default = 'build'", "mine.toml:2: the default \"build\""},
  };
  for (const auto& each : cases) {
    const std::string message = refusal_of(each.first);
    CHECK(message.substr(0, each.second.size()) == each.second);
    CHECK(text::lines(message).size() == 2);
  }
}

TEST_CASE("a user file adds programs and replaces built-in ones, however it was saved") {
  const std::string content =
      "format = 1\n\n[acme]\nbasis = 'documented'\nneeds = ['write $ACME_CACHE | {cache}/acme']\n"
      "['acme deploy']\nneeds = ['host deploy.example upload']\n[cat]\nbasis = 'traced'\nneeds = ['listen 7']\n";
  for (const std::string& saved : {content, "\xEF\xBB\xBF" + text::replace_all(content, "\n", "\r\n")}) {
    check_with_user_file(
        saved, {"acme deploy => host deploy.example, write ~/.cache/acme",
                "ACME_CACHE=/tmp/c acme deploy => write /tmp/c, no write ~/.cache/acme", "acme destroy => unknown",
                "acme deploy --help => nothing", "acme --version => nothing",
                "acme deploy --version 2 => host deploy.example", "cat a => listen 7, no read", "tac a => read a"});
  }
}

TEST_CASE("a cache is the tool's default, but what it installs goes to review") {
  const World world;
  CHECK(world.need("gem install --user-install rake", NeedKind::write, "~/.cache/gem").source == Source::tool_default);
  CHECK(world.need("gem install --user-install rake", NeedKind::write, "~/.local/share/gem").source ==
        Source::command_text);
}

TEST_CASE("sets and values that refer to themselves end") {
  check_with_user_file(
      "format = 1\n['@a']\nneeds = ['use @a', 'use @a', 'use @a']\nvalue = '{@a}{@a} | {@a}'\n"
      "[acme]\nbasis = 'traced'\nneeds = ['use @a', 'write {@a}']\n[loop]\nbasis = 'traced'\nneeds = ['run "
      "loop;loop']\n",
      {"acme => unknown, nothing", "loop => unknown"});
}

}  // namespace sandcast::test
