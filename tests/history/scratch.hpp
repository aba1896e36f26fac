// A scratch home to write logs into, and the records that the tests are made of. Arguments are JSON text.
#pragma once

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/path.hpp"
#include "history/history.hpp"
#include "support/test.hpp"

namespace sandcast::history {

inline constexpr const char* claude_log = ".claude/projects/p/s.jsonl";
inline constexpr const char* codex_log = ".codex/sessions/rollout-a.jsonl";

struct Scratch {
  TempDir folder;
  Query request{.home = folder.path()};

  std::string write(const std::string& name, std::string_view content) const {
    auto file = path::join(folder.path(), name);
    make_directories(path::parent(file));
    write_atomically(file, content);
    return file;
  }
  History read() const { return read_history(request); }
};

inline History read_log(const std::string& name, std::string_view content) {
  const Scratch scratch;
  scratch.write(name, content);
  return scratch.read();
}

inline std::string commands_of(const History& history) {
  Strings commands;
  for (const auto& call : history.calls) commands.push_back(call.command);
  return text::join(commands, " ; ");
}

inline std::string escaped(std::string_view plain) {
  return text::replace_all(text::replace_all(text::replace_all(plain, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n");
}

inline std::string claude_call(std::string_view id, std::string_view command, std::string_view cwd = "/home/dev/app",
                               std::string_view time = "2026-03-01T10:00:00Z") {
  return fmt::format(R"({{"type":"assistant","sessionId":"s","cwd":"{}","timestamp":"{}","message":{{"content":[)"
                     R"({{"type":"tool_use","id":"{}","name":"Bash","input":{{"command":"{}"}}}}]}}}})"
                     "\n",
                     cwd, time, id, command);
}

inline std::string claude_result(std::string_view id, std::string_view output, bool is_error,
                                 std::string_view more = "") {
  return fmt::format(R"({{"type":"user",{}"message":{{"content":[)"
                     R"({{"type":"tool_result","tool_use_id":"{}","content":"{}","is_error":{}}}]}}}})"
                     "\n",
                     more, id, output, is_error);
}

inline std::string codex_record(std::string_view type, std::string_view payload,
                                std::string_view time = "2026-03-01T10:00:00Z") {
  return fmt::format("{{\"timestamp\":\"{}\",\"type\":\"{}\",\"payload\":{{{}}}}}\n", time, type, payload);
}

inline std::string codex_session(std::string_view id, std::string_view cwd = "/home/dev/app",
                                 std::string_view more = "") {
  return codex_record("session_meta", fmt::format(R"({}"id":"{}","cwd":"{}")", more, id, cwd));
}

inline std::string codex_call(std::string_view id, std::string_view command,
                              std::string_view time = "2026-03-01T10:00:00Z") {
  const auto arguments = escaped(fmt::format(R"({{"cmd":"{}"}})", command));
  return codex_record(
      "response_item",
      fmt::format(R"("type":"function_call","name":"exec_command","call_id":"{}","arguments":"{}")", id, arguments),
      time);
}

inline std::string codex_output(std::string_view id, std::string_view output) {
  return codex_record("response_item",
                      fmt::format(R"("type":"function_call_output","call_id":"{}","output":"{}")", id, output));
}

}  // namespace sandcast::history
