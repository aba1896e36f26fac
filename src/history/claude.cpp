// Claude Code's transcripts: a call is a tool_use block, and its result a later tool_result block with that id.
#include <algorithm>
#include <array>
#include <cctype>
#include <unordered_map>
#include <utility>

#include "base/path.hpp"
#include "history/limits.hpp"
#include "history/log.hpp"
#include "history/marks.hpp"
#include "history/results.hpp"

namespace sandcast::history {
namespace {

constexpr std::array<std::string_view, 9> claude_keys = {"message",  "content",       "input",
                                                         "data",     "toolUseResult", "permissionDecision",
                                                         "snapshot", "attachment",    "sandboxViolations"};

// The name of the folder that holds the transcripts of sessions started in `folder`.
std::string slug_of(std::string folder) {
  const auto is_replaced = [](char letter) { return std::isalnum(static_cast<unsigned char>(letter)) == 0; };
  std::replace_if(folder.begin(), folder.end(), is_replaced, '-');
  return folder;
}

// A sub-agent starts wherever its parent had moved to; the transcript's own path tells where the session began.
std::string start_of_session(const std::string& cwd, const std::string& file) {
  for (auto folder = cwd; folder != "/"; folder = path::parent(folder)) {
    for (const auto& spelled : {folder, path::with_private(folder)}) {
      if (text::contains(file, "/" + slug_of(spelled) + "/")) return folder;
    }
  }
  return cwd;
}

// Whether an error result stands for a command that never started.
bool is_claude_refusal(Json record, std::string_view output) {
  if (record["toolDenialKind"] || record["permissionDecision"]["decision"].raw() == "reject") return true;
  if (record["sandboxed"] || starts_with_any(output, {"Exit code ", "Command timed out", "Command failed"})) {
    return false;
  }
  // Later releases start every failure with its exit code, so other text comes from a hook or a rule.
  if (!starts_with_any(record["version"].raw(), {"0.", "1.", "2.0."})) return true;
  return starts_with_any(output, {"<tool_use_error>", "The user doesn't want", "Permission ", "[Query interrupted",
                                  "Claude requested permissions", "Blocked", "BLOCKED"}) ||
         contains_any(output, {"requires approval", "needs approval", "blocked by hook", "PreToolUse:"});
}

class ClaudeReader : public Reader {
 public:
  explicit ClaudeReader(Log& log) : log_(log) {}

  JsonParser::Keys opened_keys() const override { return claude_keys; }

  bool needs(std::string_view record) const override {
    // A record's first key, met again, shows a torn line with another after it.
    static constexpr std::array<std::string_view, 7> marks{"\"PowerShell",     "\"tool_use", "\"command",   "\"Bash",
                                                           "\"permissionMode", "\"platform", "\"parentUuid"};
    return log_.session.empty() || has_mark<marks>(record, [&](std::string_view rest) {
             constexpr std::string_view result = R"("tool_use_id":")";
             if (!rest.starts_with(result)) return log_.with_file_uses || !rest.starts_with(R"("tool_use")");
             rest.remove_prefix(result.size());
             return by_id_.contains(std::string(rest.substr(0, std::min(rest.find('"'), limits::name_bytes))));
           });
  }

  void read(Json record) override {
    if (log_.session.empty()) log_.session = name_from(record["sessionId"]);
    if (log_.start_dir.empty()) {
      const auto cwd = log_.locate(record["cwd"].text());
      if (!cwd.empty()) log_.start_dir = start_of_session(cwd, log_.file);
    }
    const auto type = record["type"].raw();
    if (type == "assistant" || type == "user" || type == "permission-mode") {
      if (const Json mode = record["permissionMode"]) prompts_off_ = mode.raw() == "bypassPermissions";
      read_message(record, record);
    } else if (type == "progress") {
      read_message(record, record["data"]["message"]);
    } else if (type == "attachment") {
      const auto platform = record["attachment"]["snapshot"]["platform"].raw();
      if (platform == "linux") log_.platform = Platform::linux_os;
      if (platform == "darwin") log_.platform = Platform::macos;
    }
  }

 private:
  // `entry` is the record itself, or a sub-agent's record within it.
  void read_message(Json record, Json entry) {
    for (const Json block : entry["message"]["content"]) {
      const auto type = block["type"].raw();
      if (type == "tool_use") {
        advance_time(time_, entry["timestamp"].or_else(record["timestamp"]));
        read_tool_use(record, block);
      } else if (type == "tool_result") {
        read_result(entry, block);
      }
    }
  }

  void read_tool_use(Json record, Json block) {
    const auto tool = block["name"].raw();
    const Json input = block["input"];
    auto id = name_from(block["id"]);
    // Monitor can also watch a web socket, which is no command.
    const bool is_monitor = tool == "Monitor" && input["command"];
    if (tool == "Bash" || tool == "PowerShell" || is_monitor) {
      if (!id.empty() && by_id_.contains(id)) return;
      const Json origin = record["requestSessionId"];
      const auto index = log_.add({.call = {.id = id,
                                            .command = input["command"].text(),
                                            .cwd = log_.locate(record["cwd"].text(), log_.start_dir),
                                            .time = time_,
                                            .ran = input["command"].is_string(),
                                            .background = is_monitor || input["run_in_background"].is_true(),
                                            .escalated = input["dangerouslyDisableSandbox"].is_true(),
                                            .prompts_off = prompts_off_},
                                   .copied = origin && origin.raw() != record["sessionId"].raw(),
                                   .powershell = tool == "PowerShell"});
      if (index) by_id_.emplace(std::move(id), *index);
    } else if (text::is_one_of(tool, {"Read", "Write", "Edit", "MultiEdit", "NotebookEdit"})) {
      const auto file = input["file_path"].or_else(input["notebook_path"]).text();
      if (file.empty()) return;
      log_.add_file_use({std::move(id), log_.locate(file, log_.start_dir), tool != "Read", time_});
    } else if (input["command"] && !starts_with_any(tool, {"mcp__", "SlashCommand", "Skill"})) {
      log_.unknown_format = true;
    }
  }

  void read_result(Json entry, Json block) {
    const auto found = by_id_.find(name_from(block["tool_use_id"]));
    if (found == by_id_.end() || std::exchange(log_.calls[found->second].answered, true)) return;
    Call& call = log_.calls[found->second].call;
    const bool is_error = block["is_error"].is_true();
    if (!call.ran && !is_error) log_.unknown_format = true;
    if (!call.ran || (is_error && is_claude_refusal(entry, result_text(block["content"])))) {
      call.ran = false;
      return;
    }
    call.failed = is_error;
    call.background = call.background || entry["toolUseResult"]["backgroundTaskId"];
    if (const Json source = entry["permissionDecision"]["source"]) {
      call.approval = source.raw().starts_with("user") ? Approval::by_person : Approval::automatic;
    }
    for (const Json violation : entry["sandboxViolations"]) {
      const auto port = static_cast<int>(std::clamp<std::int64_t>(violation["port"].integer().value_or(0), 0, 65535));
      add_denial(call, {.kind = NeedKind::host, .target = text::lower(violation["host"].text()), .port = port});
    }
    auto sandboxed = call.escalated ? Sandboxed::no : Sandboxed::unknown;
    if (const Json flag = entry["sandboxed"]) sandboxed = flag.is_true() ? Sandboxed::yes : Sandboxed::no;
    call.sandboxed = sandboxed == Sandboxed::yes;
    if (is_worth_reading(call, block["content"].raw(), sandboxed))
      learn_from_output(log_, call, result_text(block["content"]), sandboxed);
  }

  Log& log_;
  std::unordered_map<std::string, std::size_t> by_id_;
  Millis time_ = 0;
  bool prompts_off_ = false;
};

}  // namespace

std::unique_ptr<Reader> claude_reader(Log& log) {
  return std::make_unique<ClaudeReader>(log);
}

}  // namespace sandcast::history
