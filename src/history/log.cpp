#include "history/log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/path.hpp"
#include "history/limits.hpp"

namespace sandcast::history {

std::optional<std::size_t> Log::add(LoggedCall logged) {
  if (logged.call.command.size() > limits::command_bytes) {
    ++skipped_lines;
    note_problem(fmt::format("a command is longer than {} MB and was left out", limits::command_bytes >> 20U));
    return std::nullopt;
  }
  if (is_full()) return std::nullopt;
  if (logged.call.id.empty()) logged.call.id = fmt::format("{}:{}", path::basename(file), calls.size());
  kept_bytes += logged.call.command.size() + logged.call.cwd.size() + logged.call.id.size();
  kept_bytes += session.size() + start_dir.size();
  calls.push_back(std::move(logged));
  return calls.size() - 1;
}

void Log::add_file_use(LoggedFileUse use) {
  if (!with_file_uses || use.path.empty() || is_full()) return;
  kept_bytes += use.path.size() + use.id.size();
  file_uses.push_back(std::move(use));
}

bool Log::is_full() const {
  return calls.size() + file_uses.size() >= limits::calls_per_log || kept_bytes >= limits::kept_bytes_per_log;
}

void Log::note_problem(std::string text) {
  if (problems.size() < limits::problems_per_log) problems.push_back({file, line, std::move(text)});
}

std::string Log::locate(std::string_view recorded, std::string_view base) {
  if (recorded.size() > limits::name_bytes || recorded.find('\0') != std::string_view::npos) return {};
  if (recorded.starts_with(R"(\\?\)")) recorded.remove_prefix(4);
  std::string spelled(recorded);
  if (spelled.size() >= 3 && std::isalpha(static_cast<unsigned char>(spelled[0])) != 0 && spelled[1] == ':' &&
      (spelled[2] == '\\' || spelled[2] == '/')) {
    on_windows = true;
    spelled.replace(0, 2, "/" + text::lower(recorded.substr(0, 1)));
  }
  if (on_windows) std::replace(spelled.begin(), spelled.end(), '\\', '/');
  if (!path::is_absolute(spelled) && base.empty()) return {};
  const std::string place = path::join(base, spelled);
  std::string short_place = path::without_private(place);
  if (short_place.size() < place.size() && !platform) platform = Platform::macos;
  return short_place;
}

void advance_time(Millis& time, Json timestamp) {
  time = parse_time(timestamp.raw()).value_or(time);
}

std::string name_from(Json value) {
  const auto raw = value.raw();
  return raw.size() <= limits::name_bytes ? std::string(raw) : text::valid_utf8(raw.substr(0, limits::name_bytes));
}

std::string result_text(Json content) {
  if (content.is_string()) return content.ends(limits::result_end_bytes);
  std::string joined;
  for (const Json block : content) {
    if (!joined.empty()) joined += '\n';
    joined += block["text"].ends(limits::result_end_bytes);
  }
  return joined;
}

}  // namespace sandcast::history
