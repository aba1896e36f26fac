#include "base/time.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

namespace sandcast {
namespace {

// Takes `digits` digits off the front; -1 if they are not there.
int take_number(std::string_view& text, std::size_t digits) {
  int number = 0;
  for (std::size_t at = 0; at < digits; ++at) {
    if (at >= text.size() || text[at] < '0' || text[at] > '9') return -1;
    number = 10 * number + (text[at] - '0');
  }
  text.remove_prefix(digits);
  return number;
}

bool take(std::string_view& text, char expected) {
  if (!text.starts_with(expected)) return false;
  text.remove_prefix(1);
  return true;
}

std::optional<Millis> parse_clock(std::string_view text) {
  const int hour = take_number(text, 2);
  const int minute = take(text, ':') ? take_number(text, 2) : -1;
  const int second = take(text, ':') ? take_number(text, 2) : 0;
  if (std::min({hour, minute, second}) < 0 || hour > 23 || minute > 59 || second > 60) return std::nullopt;
  Millis time = ((hour * Millis{60} + minute) * 60 + second) * 1000;
  if (take(text, '.')) {
    for (int scale = 100, digit = 0; (digit = take_number(text, 1)) >= 0; scale /= 10) time += digit * scale;
  }
  const bool behind = take(text, '-');
  if (behind || take(text, '+')) {
    const int hours = take_number(text, 2);
    take(text, ':');
    const int minutes = text.empty() ? 0 : take_number(text, 2);
    if (hours < 0 || minutes < 0) return std::nullopt;
    time += (behind ? 1 : -1) * (hours * Millis{60} + minutes) * 60'000;
  }
  return text.empty() || text == "Z" ? std::optional(time) : std::nullopt;
}

}  // namespace

std::optional<Millis> parse_time(std::string_view text) {
  const int year = take_number(text, 4);
  const int month = take(text, '-') ? take_number(text, 2) : -1;
  const int day = take(text, '-') ? take_number(text, 2) : -1;
  if (std::min({year, month, day}) < 0) return std::nullopt;
  const auto date = std::chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  const Millis midnight = std::chrono::sys_days(date).time_since_epoch().count() * millis_per_day;
  if (text.empty()) return midnight;
  const auto clock = take(text, 'T') || take(text, ' ') ? parse_clock(text) : std::nullopt;
  return clock ? std::optional(midnight + *clock) : std::nullopt;
}

std::string format_date(Millis time) {
  const std::chrono::sys_time<std::chrono::milliseconds> instant{std::chrono::milliseconds(time)};
  const std::chrono::year_month_day date(std::chrono::floor<std::chrono::days>(instant));
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                     static_cast<unsigned>(date.day()));
}

std::string format_time(Millis time) {
  const Millis seconds = (time % millis_per_day + millis_per_day) % millis_per_day / 1000;
  return fmt::format("{}T{:02}:{:02}:{:02}Z", format_date(time), seconds / 3600, seconds / 60 % 60, seconds % 60);
}

Millis now() {
  const auto since_epoch = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(since_epoch).count();
}

}  // namespace sandcast
