#include "broker/packets.hpp"

#include <fmt/format.h>

#include <charconv>

namespace sandcast::broker {
namespace {

constexpr std::size_t length_digits = 4;
constexpr std::size_t max_content_bytes = 65'516;

}  // namespace

std::string packet(std::string_view content) {
  content = content.substr(0, max_content_bytes);
  return fmt::format("{:04x}{}", content.size() + length_digits, content);
}

std::string read_raw_packet(net::Stream& from) {
  std::string raw = from.take(length_digits);
  std::size_t size = 0;
  const char* end = raw.data() + raw.size();
  if (std::from_chars(raw.data(), end, size, 16).ptr != end || size == 3 || size > max_content_bytes + length_digits)
    throw net::StreamError("a malformed packet");
  return size > length_digits ? raw + from.take(size - length_digits) : raw;
}

std::string read_raw_section(net::Stream& from, std::size_t limit) {
  for (std::string raw; raw.size() <= limit;) {
    const std::string next = read_raw_packet(from);
    raw += next;
    if (next == flush_packet) return raw;
  }
  throw net::StreamError(fmt::format("a list of more than {} bytes", text::with_commas(limit)));
}

Strings read_section(net::Stream& from, std::size_t limit) {
  net::TextStream whole(read_raw_section(from, limit));
  Strings contents;
  for (std::string raw; (raw = read_raw_packet(whole)) != flush_packet;) contents.push_back(raw.substr(length_digits));
  return contents;
}

std::string section(const Strings& contents) {
  std::string raw;
  for (const auto& content : contents) raw += packet(content);
  return raw.append(flush_packet);
}

std::string_view without_line_end(std::string_view line) {
  return line.substr(0, line.size() - (line.ends_with('\n') ? 1 : 0));
}

}  // namespace sandcast::broker
