// Shell text as a tree that owns its strings. Lists and pipelines are flat, so depth grows only with real nesting.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "shell/limits.hpp"

namespace sandcast::shell {

struct Assignment;
struct Command;
struct Expansion;
using Script = std::vector<Command>;

struct Piece {
  std::string text;  // without quotes; for an expansion, as written
  bool quoted = false;
  std::shared_ptr<const Expansion> expansion;

  bool is_bare() const { return !quoted && !expansion; }
};

// A word as written.
struct Term {
  std::vector<Piece> pieces;
  std::shared_ptr<const Assignment> assignment;  // set for the NAME=VALUE operands of `export` and its kin

  // The text if it has no quotes or expansions, else "".
  std::string_view bare() const {
    return pieces.size() == 1 && pieces[0].is_bare() ? std::string_view(pieces[0].text) : std::string_view();
  }
  // Quotes removed, expansions as written.
  std::string written() const;
};

struct Expansion {
  // `opaque` is a form with no value here, such as zsh's ${(f)x}; substitutions in its operand still run.
  enum class Kind : std::uint8_t { parameter, arithmetic, command, process_in, process_out, opaque };
  Kind kind = Kind::parameter;
  char prefix = 0;  // '#' or '!'
  std::string name;
  Term subscript;
  std::string operation;  // ":-", "%%", "//", ":"...
  std::vector<Term> operands;
  Script script;
};

struct Assignment {
  std::string name;
  Term subscript;
  bool append = false;
  bool array = false;
  std::vector<Term> values;  // one, unless `array`
};

struct Redirection {
  enum class Kind : std::uint8_t { read, write, append, read_write, copy, here_document, here_string };
  Kind kind = Kind::write;
  int fd = 1;
  std::shared_ptr<Term> target;  // shared because a here-document's body is read after its command
};

// What ties a command to the next one.
enum class Joint : std::uint8_t { sequence, background, and_if, or_if, pipe };

struct Clause {
  Script script;
  std::vector<Term> patterns;  // of a `case` arm
  enum class End : std::uint8_t { stop, fall_through, test_next } end = End::stop;
};

struct Command {
  enum class Kind : std::uint8_t {
    simple,
    test,          // [[ words ]]
    arithmetic,    // (( word ))
    group,         // one clause
    subshell,      // one clause
    if_else,       // condition, body, condition, body..., and perhaps a last body
    while_loop,    // condition, body
    until_loop,    // condition, body
    for_each,      // one clause; `variable` takes each of `words`
    select,        // as for_each
    for_counting,  // one clause; the three `words` are its start, test and step
    case_of,       // one clause an arm; `words` holds the subject
  };
  Kind kind = Kind::simple;
  Joint joint = Joint::sequence;
  bool negated = false;  // of the pipeline that this command starts
  bool timed = false;
  std::vector<Assignment> assignments;
  std::vector<Term> words;
  std::vector<Redirection> redirections;
  std::vector<Clause> clauses;
  std::string variable;
  std::string function;  // when set, the command is not run but becomes the body of this function
};

struct Parsed {
  // After a syntax error, the simple commands that could be made out.
  Script script;
  std::string doubt;  // the first thing that was wrong, or ""
};

// Text without compound commands skips tree-sitter unless `always` is asked for.
enum class UseGrammar : std::uint8_t { when_needed, always };

// Throws LimitPassed.
Parsed parse(std::string_view text, Budget& budget, UseGrammar use = UseGrammar::when_needed);

constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
constexpr bool is_name_character(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
// Length of the variable name that `text` starts with.
std::size_t name_length(std::string_view text);
inline bool is_name(std::string_view text) {
  return !text.empty() && name_length(text) == text.size();
}

}  // namespace sandcast::shell
