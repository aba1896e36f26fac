// git's packets: four hexadecimal digits of length, then the content. Our own shims speak in them too.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"
#include "net/stream.hpp"

namespace sandcast::broker {

inline constexpr std::string_view flush_packet = "0000";

std::string packet(std::string_view content);
// The next one with its length in front. A StreamError for a malformed one.
std::string read_raw_packet(net::Stream& from);
// Up to and including the next flush, as they came.
std::string read_raw_section(net::Stream& from, std::size_t limit);
// The contents up to the next flush.
Strings read_section(net::Stream& from, std::size_t limit = std::size_t{1} << 20U);
std::string section(const Strings& contents);

std::string_view without_line_end(std::string_view line);

}  // namespace sandcast::broker
