// How enforcers match a command, as typed, against their lists of commands.
//
// Both need every part of a compound command to match. Claude Code looks past `timeout`, `env`, a few harmless
// variables, `$NAME` and `2>&1`, but not past any other redirect, a substitution, a backtick or `cd`.
// Codex takes literal words only, and knows a program by its base name.
#pragma once

#include "model/enforced.hpp"
#include "model/invocation.hpp"

namespace sandcast::replay {

// Whether the enforcer runs this exact text outside its sandbox.
bool runs_outside(const Form& form, const Escapes& escapes);

// Whether one of `entries` (exact commands, or prefixes ending in " *") names these words.
bool is_listed(const Strings& words, const Entries& entries);

// The words that the enforcer compares: without the wrappers or the folder that it looks past.
Strings compared_words(const Form::Part& part, Escapes::Dialect dialect);

}  // namespace sandcast::replay
