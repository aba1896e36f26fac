// What the readers refuse. Each limit is far above anything seen in real logs; docs/history.md lists them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sandcast::history::limits {

// One line of a log, or one whole JSON document. The longest real line is 2.1 MB.
inline constexpr std::size_t record_bytes = std::size_t{64} << 20U;
// Values kept from one record, and how deep they lie. Deeper ones are passed over.
inline constexpr std::size_t record_values = 1'000'000;
inline constexpr int record_depth = 32;

// One command. The longest real one is 18 kB.
inline constexpr std::size_t command_bytes = std::size_t{1} << 20U;
// Commands written out in one code-mode script.
inline constexpr std::size_t commands_per_script = 1000;
// A folder, a file name or an id.
inline constexpr std::size_t name_bytes = 4096;
// Calls and file edits in one log.
inline constexpr std::size_t calls_per_log = 500'000;
// The text kept for those.
inline constexpr std::size_t kept_bytes_per_log = std::size_t{256} << 20U;

// A .zst log may unpack to the allowance plus this many times its own size. Real logs shrink about tenfold.
inline constexpr std::uint64_t unpack_ratio = 200;
inline constexpr std::uint64_t unpack_allowance = std::uint64_t{128} << 20U;

// This much of each end of a result is searched for denials and remotes.
inline constexpr std::size_t result_end_bytes = 4096;
inline constexpr std::size_t facts_per_call = 16;
// The results of a longer command are not searched.
inline constexpr std::size_t searched_command_bytes = std::size_t{64} << 10U;
inline constexpr std::size_t worktrees = 2000;

inline constexpr int folder_depth = 32;
inline constexpr std::size_t problems_per_log = 3;
// A file whose first records are all of no known kind is not a log.
inline constexpr std::size_t records_to_recognise = 200;

}  // namespace sandcast::history::limits
