// Nests scanned commands with tree-sitter-bash.
//
// On real commands the grammar silently misreads words, redirects and here-documents, and it is quadratic on some
// bad input. So it never sees them: it gets an outline in plain ASCII, such as `if c ; then c | c ; fi ;`, and its
// tree is lowered at once by putting the scanned commands back.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "shell/syntax.hpp"

namespace sandcast::shell {

struct Token {
  enum class Role : std::uint8_t {
    command,  // complete in itself
    opener,   // holds the head of a compound command
    divider,  // starts a clause: then, elif, else, do, or the patterns of a `case` arm, held as words
    arm_end,
    closer,  // holds the redirections and joint of a compound command
  };
  Role role = Role::command;
  std::string_view outline;  // how the grammar sees it
  Clause::End end = Clause::End::stop;
  Command command;
};

// Moves the commands out of `tokens`. Nothing, with `tokens` untouched, when they break the grammar.
std::optional<Script> nest(std::vector<Token>& tokens, UseGrammar use);

}  // namespace sandcast::shell
