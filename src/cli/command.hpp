// A subcommand as data. The parser, --help, the man page and shell completions are all made from these,
// and only cli/parser.cpp pays for CLI11's header.
#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "base/text.hpp"

namespace sandcast::cli {

inline constexpr int exit_done = 0;
inline constexpr int exit_check_failed = 1;
inline constexpr int exit_bad_input = 2;
inline constexpr int exit_run_failed = 125;

struct Option {
  std::string name;                                   // "--target"; an operand has no dashes
  std::variant<bool*, std::string*, Strings*> value;  // a flag, a single value, or a repeatable one
  std::string value_name;                             // FILE, DIR and PATH complete as such
  std::string help;
  Strings choices;
};

// Each factory keeps its options' values alive in `run`'s captures.
struct Command {
  std::string name;
  std::string summary;
  std::string description;  // a paragraph or two for --help and the man page
  std::vector<Option> options;
  Strings examples;  // "sandcast x --y  # what it does"
  std::function<int()> run;
  int error_status = exit_bad_input;
};

}  // namespace sandcast::cli
