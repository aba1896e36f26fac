// Instants as milliseconds since 1970, UTC.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sandcast {

using Millis = std::int64_t;
inline constexpr Millis millis_per_day = 86'400'000;

// "2026-03-01", or that with "T10:00[:00[.123]]" and an optional "Z" or "+01:00". No zone means UTC.
std::optional<Millis> parse_time(std::string_view text);

std::string format_date(Millis time);  // 2026-03-01
std::string format_time(Millis time);  // 2026-03-01T10:00:00Z
Millis now();

}  // namespace sandcast
