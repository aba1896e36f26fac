#include "cli/console.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdlib>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace sandcast::cli {
namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

void print(std::string_view text) {
  // A reader that has seen enough, such as `head`, is no error.
  if (!write_all(STDOUT_FILENO, text) && errno != EPIPE) throw SystemError("write to standard output", errno);
}

void print_aside(std::string_view text) {
  write_all(STDERR_FILENO, text);
}

void print_error(std::string_view message) {
  print_aside("sandcast: " + report::printable(message) + "\n");
}

report::Style output_style() {
  report::Style style;
  if (::isatty(STDOUT_FILENO) == 0) return style;
  style.colour = variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  if (winsize size{}; ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    style.width = std::clamp<std::size_t>(size.ws_col, 72, 120);
  }
  return style;
}

bool is_interactive() {
  return ::isatty(STDIN_FILENO) != 0;
}

std::optional<std::string> ask(std::string_view question) {
  print_aside(std::string(question) + " ");
  std::string answer;
  for (char c = 0; ::read(STDIN_FILENO, &c, 1) == 1; answer += c) {
    if (c == '\n') return std::string(text::trim(answer));
  }
  return std::nullopt;
}

bool confirm(std::string_view question) {
  return text::is_one_of(text::lower(ask(std::string(question) + " [y/N]").value_or("")), {"y", "yes"});
}

bool agrees(bool yes, bool may_ask, std::string_view question) {
  if (yes) return true;
  if (!may_ask)
    throw InputError("", "nothing was changed, as there is no terminal to ask on",
                     "Give --yes to agree, or --dry-run just to look.");
  const bool agreed = confirm(question);
  if (!agreed) print_aside("Nothing was changed.\n");
  return agreed;
}

std::function<void(std::uint64_t, std::uint64_t)> progress_bar() {
  if (::isatty(STDERR_FILENO) == 0 || variable("TERM") == "dumb") return {};
  using Clock = std::chrono::steady_clock;
  return
      [due = Clock::now() + std::chrono::seconds(1), drawn = false](std::uint64_t done, std::uint64_t total) mutable {
        constexpr std::uint64_t cells = 30;
        if (done >= total) {
          if (drawn) print_aside("\r\x1b[K");
          drawn = false;
        } else if (Clock::now() >= due) {
          const std::string bar(done * cells / total, '#');
          print_aside(fmt::format("\rReading history [{:<{}}] {:2}%", bar, cells, done * 100 / total));
          drawn = true;
          due = Clock::now() + std::chrono::milliseconds(100);
        }
      };
}

}  // namespace sandcast::cli
