#include "history/scanner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/path.hpp"
#include "history/limits.hpp"
#include "history/marks.hpp"
#include "history/results.hpp"

namespace sandcast::history {
namespace {

std::optional<Agent> author_of(Json record) {
  if (record.is_array() || record["history"].is_array()) return author_of(record["history"].or_else(record).front());
  const auto type = record["type"].raw();
  if (record["payload"] || record["record_type"] || type == "function_call" ||
      (record["id"] && record["timestamp"] && !record["source"] && !record["kind"] && type.empty())) {
    return Agent::codex;
  }
  if (record["projectHash"] || record["toolCalls"] || record["$set"] || (record["sessionId"] && record["messages"])) {
    return Agent::gemini;
  }
  if (record["source"] && (record["action"] || record["observation"] || record["kind"])) return Agent::openhands;
  if (!type.empty() && (record["sessionId"] || record["uuid"] || record["message"].is_object() ||
                        text::is_one_of(type, {"summary", "file-history-snapshot"}))) {
    return Agent::claude;
  }
  return std::nullopt;
}

std::unique_ptr<Reader> reader_for(Log& log, Surroundings surroundings) {
  switch (*log.agent) {
    case Agent::claude: return claude_reader(log);
    case Agent::codex: return codex_reader(log, surroundings);
    case Agent::gemini: return gemini_reader(log, surroundings);
    case Agent::openhands: return openhands_reader(log, surroundings);
  }
  return nullptr;
}

// A shell tool's name together with a command. A tool's definition has neither a string nor a list there.
bool looks_like_call(std::string_view line) {
  static constexpr std::array<std::string_view, 4> tools{R"("Bash")", R"("exec_command")", R"("shell_command")",
                                                         R"("run_shell_command")"};
  return has_mark<tools>(line) &&
         contains_any(line, {R"("command":")", R"("command": ")", R"("cmd":")", R"("cmd": ")", R"(\"cmd\":)"});
}

// The reading of one source.
class Pass {
 public:
  Pass(Log& log, JsonParser& parser, Surroundings surroundings, const std::function<bool(const Log&)>& is_wanted)
      : log_(log), parser_(parser), surroundings_(surroundings), is_wanted_(is_wanted) {}

  bool goes_on() const {
    return !log_.left_out && !log_.is_full() && (reader_ || unread_ < limits::records_to_recognise);
  }

  void take(const Record& record, Layout layout) {
    log_.line = layout == Layout::lines ? record.line : 0;
    if (is_of_no_use(record.text)) return;
    const Json json = parser_.parse(record.text, reader_ ? reader_->opened_keys() : JsonParser::Keys());
    if (!json) {
      ++(layout == Layout::lines ? log_.skipped_lines : log_.skipped_files);
      log_.note_problem(record.too_long
                            ? fmt::format("is longer than {} MB and was skipped", limits::record_bytes >> 20U)
                            : "is torn or not JSON and was skipped");
      return;
    }
    if (!reader_) {
      log_.agent = author_of(json);
      if (!log_.agent) {
        ++unread_;
        return;
      }
      reader_ = reader_for(log_, surroundings_);
    }
    reader_->read(json);
    if (log_.calls.empty() && !saw_unread_call_) saw_unread_call_ = looks_like_call(record.text);
    if (!log_.start_dir.empty()) decide();
  }

  void finish(const Source& source) {
    log_.line = 0;
    if (!reader_) {
      if (!source.expected) {
        log_ = {};
      } else if (unread_ > 0) {
        ++log_.skipped_files;
        warn("is not a log in any format that sandcast knows; a newer sandcast may read it");
      }
      return;
    }
    if (log_.left_out) return;
    reader_->finish();
    decide();
    if (log_.is_full()) warn("holds too many calls, so the rest was not read; split it into smaller files");
    const bool none_ran =
        std::none_of(log_.calls.begin(), log_.calls.end(), [](const auto& logged) { return logged.call.ran; });
    if ((log_.unknown_format && none_ran) || (saw_unread_call_ && log_.calls.empty() && log_.problems.empty())) {
      warn(
          fmt::format("seems to hold shell calls, but none could be read: {}'s log format may have changed; a newer "
                      "sandcast may read it",
                      traits_of(*log_.agent).title));
    }
  }

 private:
  // What is short or torn is parsed in any case, so that a fault in it is reported.
  bool is_of_no_use(std::string_view record) const {
    constexpr std::size_t shortest_skipped = 256;
    return decided_ && record.size() >= shortest_skipped && record.starts_with("{\"") && record.ends_with('}') &&
           !reader_->needs(record);
  }

  void decide() {
    if (!std::exchange(decided_, true)) log_.left_out = !is_wanted_(log_);
  }

  // About the whole log, so never crowded out by problems with single lines.
  void warn(std::string text) { log_.problems.push_back({log_.file, 0, std::move(text)}); }

  Log& log_;
  JsonParser& parser_;
  Surroundings surroundings_;
  const std::function<bool(const Log&)>& is_wanted_;
  std::unique_ptr<Reader> reader_;
  std::size_t unread_ = 0;
  bool decided_ = false;
  bool saw_unread_call_ = false;
};

}  // namespace

Log Scanner::scan(const Source& source, const Query& request, const std::function<bool(const Log&)>& is_wanted) {
  Log log{.with_file_uses = request.with_file_tools};
  Pass pass(log, parser_, {inner_parser_, request.project_roots}, is_wanted);
  for (const auto& file : source.files) {
    if (!pass.goes_on()) break;
    log.file = file;
    const auto layout = file.ends_with(".json") ? Layout::document : Layout::lines;
    const auto failure = files_.read(file, layout, [&](const Record& record) {
      pass.take(record, layout);
      return pass.goes_on();
    });
    if (failure) {
      ++log.skipped_files;
      log.problems.push_back({file, 0, *failure});
    }
  }
  pass.finish(source);
  if (log.session.empty()) log.session = path::basename(log.file);
  if (log.left_out) {
    log.calls = {};
    log.file_uses = {};
  }
  return log;
}

}  // namespace sandcast::history
