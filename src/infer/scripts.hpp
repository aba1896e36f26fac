// Seeing through scripts: programs named by a path, interpreters, and tasks whose definition cannot be seen.
#pragma once

#include <string_view>

#include "infer/run.hpp"

namespace sandcast::infer {

enum class Interpreter : std::uint8_t { by_name, itself, shell, python, javascript };

// Nothing when the file is missing, too large, binary, or overwritten with unknown content earlier in the command.
std::optional<std::string> visible_text(const Run& run, const std::string& file);
bool belongs_to_dependency(const std::string& file);

void follow_program_at_path(Run& run);
void follow_unknown_program(Run& run);

// `words` are the script and its arguments.
void follow_script(Run& run, Words words, Interpreter interpreter);
// The same for text that is not in a file of its own; `arguments` start with $0.
void follow_source(Run& run, const Word& content, Words arguments, Interpreter interpreter, Source source);
void follow_shell_text(Run& run, const Word& text, Words arguments, Source source);

// A task with a usual name (test, build, lint...) counts as project code; any other is unknown.
void follow_unseen_task(Run& run, std::string_view name);

}  // namespace sandcast::infer
