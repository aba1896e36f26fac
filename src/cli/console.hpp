// The process's standard streams.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "report/terminal.hpp"

namespace sandcast::cli {

// To standard output, as it is: report/ has made it safe.
void print(std::string_view text);
// To standard error, as it is.
void print_aside(std::string_view text);
// To standard error, made safe, after "sandcast: ".
void print_error(std::string_view message);

// Colour only on a terminal and not under NO_COLOR.
report::Style output_style();

bool is_interactive();
// The trimmed answer; nothing at the end of input.
std::optional<std::string> ask(std::string_view question);
// Only "y" and "yes" agree.
bool confirm(std::string_view question);

// For a change: true under --yes, else what the user says. An InputError when there is nobody to ask.
bool agrees(bool yes, bool may_ask, std::string_view question);

// Draws a bar on a terminal's standard error once work has taken a second, and wipes it when done reaches total.
std::function<void(std::uint64_t, std::uint64_t)> progress_bar();

}  // namespace sandcast::cli
