#include <random>

#include "shell/support.hpp"
#include "shell/syntax.hpp"

namespace sandcast::shell::test {
namespace {

std::string described(const Script& script);

std::string described(const Term& term) {
  std::string text = term.written();
  for (const auto& piece : term.pieces) {
    if (piece.expansion) text += described(piece.expansion->script);
  }
  return text + ",";
}

std::string described(const Script& script) {
  std::string text = "[";
  for (const auto& command : script) {
    text.append(command.negated ? "!" : "").append(command.timed ? "time " : "");
    for (const auto& assignment : command.assignments) text += assignment.name + "=";
    for (const auto& word : command.words) text += described(word);
    for (const auto& each : command.redirections) text += std::to_string(each.fd) + ">" + described(*each.target);
    text += "(" + std::to_string(static_cast<int>(command.joint)) + ")";
  }
  return text + "]";
}

}  // namespace

TEST_CASE("plain commands read the same with and without tree-sitter") {
  const Strings fragments = {"a ",    "b",     " -",        " 'c d'", " \"$x\"", " A=1 ", " >f",  " 2>&1 ", " <<E ",
                             "\nE\n", " && c", " || d",     " | e",   " |& e",   "; f",   " & g", "\n",     "\\\n",
                             " ! ",   "time ", " $(h | i)", "`j`",    " # k",    " |",    ";"};
  std::mt19937 random(1);
  int clean = 0;
  for (int round = 0; round < 3'000; ++round) {
    std::string command = "a";
    for (auto length = random() % 14; length > 0; --length) command += fragments[random() % fragments.size()];
    INFO(command);
    Budget budget;
    const Parsed fast = parse(command, budget);
    const Parsed full = parse(command, budget, UseGrammar::always);
    CHECK_EQ(fast.doubt, full.doubt);
    CHECK_EQ(described(fast.script), described(full.script));
    clean += full.doubt.empty() ? 1 : 0;
  }
  CHECK_GT(clean, 1'500);
}

}  // namespace sandcast::shell::test
