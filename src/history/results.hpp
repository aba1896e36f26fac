// The few facts that are kept from a command's output: what a sandbox denied, and which git remotes it shows.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "history/log.hpp"

namespace sandcast::history {

// Whether the call ran in a sandbox. "Permission denied" and a failed look-up are everyday errors outside one.
enum class Sandboxed : std::uint8_t { no, unknown, yes };

// Whether the call's output can teach anything; most cannot, and need not be unescaped. Set `failed` first: what a
// successful `cat` or `grep` prints is a file's text, not a denial. `output` is the string as the log has it, if it is
// one.
bool is_worth_reading(const Call& call, std::string_view output, Sandboxed sandboxed);
void learn_from_output(Log& log, Call& call, std::string_view output, Sandboxed sandboxed);

// Marks the call as denied and keeps the target, if it is well formed and new.
void add_denial(Call& call, Denial denial);

// The number that follows the first `label`.
std::optional<std::int64_t> number_after(std::string_view text, std::string_view label);

using text::contains_any;
using text::starts_with_any;

}  // namespace sandcast::history
