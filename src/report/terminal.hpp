// Text for a terminal. Whatever came from a log, a config or a file name goes through printable() or one_line().
#pragma once

#include <string>
#include <string_view>

namespace sandcast::report {

// Secrets masked; control characters, direction overrides and bad UTF-8 spelled out as escapes. Line feeds stay.
std::string printable(std::string_view untrusted);

// The same without masking, for a diff that must show exactly what is written.
std::string without_controls(std::string_view untrusted);

// printable() on a single line of at most `width` characters.
std::string one_line(std::string_view untrusted, std::size_t width = 100);

// Characters, not bytes; colour codes do not count.
std::size_t width_of(std::string_view text);
std::string padded(std::string_view text, std::size_t width);

// Breaks a paragraph at spaces, indenting every line after the first, which is taken to start at that indent.
std::string wrapped(std::string_view paragraph, std::size_t width, std::size_t indent);

struct Style {
  bool colour = false;
  std::size_t width = 100;

  std::string bold(std::string_view text) const { return paint("1", text); }
  std::string dim(std::string_view text) const { return paint("2", text); }
  std::string red(std::string_view text) const { return paint("31", text); }
  std::string green(std::string_view text) const { return paint("32", text); }
  std::string yellow(std::string_view text) const { return paint("33", text); }
  std::string cyan(std::string_view text) const { return paint("36", text); }
  std::string paint(std::string_view code, std::string_view text) const;
};

}  // namespace sandcast::report
