// Decides tests where that can be done without running anything.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "shell/context.hpp"

namespace sandcast::shell {

// `test` and `[`, or `[[`, in whose operands the right side of == is a pattern.
enum class TestSyntax : bool { single, doubled };
Status decide_test(std::span<const Word> operands, TestSyntax syntax, Context& context);

// `pattern` is as Expander::pattern gives it.
Status decide_match(const Word& subject, const Word& pattern, Budget& budget);

// Where PATH leads for a program: "" when it is not installed, nothing when that cannot be told.
std::optional<std::string> locate_program(const Word& name, Context& context);

}  // namespace sandcast::shell
