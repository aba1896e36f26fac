// Shows what the shell layer makes of NUL-separated commands on standard input, as one line of JSON each.
//   shell_dump words   the words of every simple command as written, with each expansion as U+0001
//   shell_dump run     the invocations, in the current folder and on the real disk
//   shell_dump time    only the CPU seconds that evaluating them all took, as for a history from another machine
#include <ctime>
#include <iostream>
#include <nlohmann/json.hpp>

#include "base/process.hpp"
#include "shell/shell.hpp"
#include "shell/syntax.hpp"

namespace {

using namespace sandcast;
using namespace sandcast::shell;
using nlohmann::json;

void collect(const Script& script, std::vector<Strings>& commands);

std::string collect(const Term& term, std::vector<Strings>& commands) {
  std::string word;
  for (const auto& piece : term.pieces) {
    word += piece.expansion ? std::string(1, unresolved_mark) : piece.text;
    if (!piece.expansion) continue;
    collect(piece.expansion->script, commands);
    collect(piece.expansion->subscript, commands);
    for (const auto& operand : piece.expansion->operands) collect(operand, commands);
  }
  return word;
}

std::string collect(const Assignment& assignment, std::vector<Strings>& commands) {
  std::string word = assignment.name + "=";
  for (const auto& value : assignment.values) word += collect(value, commands);
  return word;
}

void collect(const Script& script, std::vector<Strings>& commands) {
  for (const auto& command : script) {
    Strings words;
    for (const auto& assignment : command.assignments) words.push_back(collect(assignment, commands));
    for (const auto& term : command.words) {
      words.push_back(term.assignment ? collect(*term.assignment, commands) : collect(term, commands));
    }
    if (command.kind != Command::Kind::simple) words.clear();
    for (const auto& redirection : command.redirections) words.push_back(">" + collect(*redirection.target, commands));
    if (!words.empty()) commands.push_back(std::move(words));
    for (const auto& clause : command.clauses) {
      for (const auto& pattern : clause.patterns) collect(pattern, commands);
      collect(clause.script, commands);
    }
  }
}

json words_of(const std::string& command) {
  Budget budget;
  std::vector<Strings> commands;
  try {
    const Parsed parsed = parse(command, budget);
    collect(parsed.script, commands);
    return {{"commands", commands}, {"doubt", parsed.doubt}};
  } catch (const LimitPassed& limit) {
    return {{"commands", commands}, {"doubt", limit.what()}};
  }
}

json described(const Evaluation& evaluation) {
  json result{{"invocations", json::array()}, {"unknowns", json::array()}};
  for (const auto& invocation : evaluation.invocations) {
    Strings argv;
    for (const auto& word : invocation.argv) argv.push_back(word.text);
    result["invocations"].push_back(
        {{"argv", argv}, {"cwd", invocation.cwd.text}, {"conditional", invocation.conditional}});
  }
  for (const auto& unknown : evaluation.unknowns) result["unknowns"].push_back(unknown.what);
  return result;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc == 2 ? argv[1] : "";
  if (!text::is_one_of(mode, {"words", "run", "time"})) {
    std::cerr << "usage: shell_dump words|run|time < COMMANDS\n";
    return 2;
  }
  Strings commands;
  for (std::string command; std::getline(std::cin, command, '\0');) commands.push_back(command);
  const Site site{
      .home = value_of(current_environment(), "HOME"), .workspace = current_directory(), .on_disk = mode == "run"};
  const Scope scope{.site = &site, .disk = &real_disk(), .cwd = {site.workspace}, .disk_is_current = site.on_disk};
  const std::clock_t start = std::clock();
  for (const auto& command : commands) {
    if (mode == "time") {
      evaluate(command, scope);
      continue;
    }
    const json line = mode == "words" ? words_of(command) : described(evaluate(command, scope));
    std::cout << line.dump(-1, ' ', false, json::error_handler_t::replace) << '\n';
  }
  if (mode == "time") std::cout << static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC << '\n';
  return 0;
}
