// Codex's rollouts, from the bare items of 2025 to code mode. In code mode a command can be in the script, in a
// CommandExecution item or in both, so the two are merged.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "base/path.hpp"
#include "history/codex_script.hpp"
#include "history/limits.hpp"
#include "history/log.hpp"
#include "history/marks.hpp"
#include "history/results.hpp"

namespace sandcast::history {
namespace {

constexpr std::array<std::string_view, 9> codex_keys = {
    "payload", "item", "command", "action", "output", "content", "git", "sandbox_policy", "permission_profile"};

std::string_view between(std::string_view text, std::string_view open, std::string_view close) {
  const auto at = text.find(open);
  if (at == npos) return {};
  text.remove_prefix(at + open.size());
  return text.substr(0, text.find(close));
}

std::string path_of_url(const std::string& url) {
  if (!url.starts_with("file://")) return url;
  // Percent escapes are bytes, not characters.
  std::string decoded;
  for (std::size_t at = 7; at < url.size(); ++at) {
    const auto digits = url.substr(at + 1, 2);
    const bool escape =
        url[at] == '%' && digits.size() == 2 && digits.find_first_not_of("0123456789abcdefABCDEF") == npos;
    decoded += escape ? static_cast<char>(std::stoi(digits, nullptr, 16)) : url[at];
    if (escape) at += 2;
  }
  return text::valid_utf8(decoded.size() > 2 && decoded[2] == ':' ? decoded.substr(1) : decoded);
}

// A string as it is, the script of ["bash", "-lc", SCRIPT], or any other argument list quoted.
std::string command_text(Json command) {
  if (!command.is_array()) return command.text();
  Strings argv;
  for (const Json word : command) argv.push_back(word.text());
  if (argv.size() == 3 && text::is_one_of(path::basename(argv[0]), {"bash", "zsh", "sh"}) &&
      text::is_one_of(argv[1], {"-lc", "-c"})) {
    return argv[2];
  }
  if (argv.size() == 2 && text::is_one_of(argv[0], {"apply_patch", "applypatch"})) return "apply_patch\n" + argv[1];
  return text::shell_join(argv);
}

bool is_patch(std::string_view command) {
  if (command.starts_with("cd ")) command = between(command, "&& ", "*** End Patch");
  return starts_with_any(command, {"apply_patch", "applypatch"}) && text::contains(command, "*** Begin Patch");
}

// Whether Codex's own message, as opposed to a command's output, says that the command never started.
bool is_codex_refusal(std::string_view message) {
  if (contains_any(message, {"Sandbox(Denied", "SandboxDenied", "failed in sandbox", "ProcessFailed"})) return false;
  return contains_any(message,
                      {"Rejected(", "CreateProcess", "approval policy is", "unsupported call", "rejected by user",
                       "aborted by user", "failed to parse function arguments", "blocked by policy"}) ||
         message == "aborted";
}

class CodexReader : public Reader {
 public:
  CodexReader(Log& log, Surroundings surroundings) : log_(log), inner_(surroundings.inner_parser) {}

  JsonParser::Keys opened_keys() const override { return codex_keys; }

  bool needs(std::string_view record) const override {
    // A record's first key, met again, shows a torn line with another after it.
    static constexpr std::array<std::string_view, 8> marks{"\"function_call", "\"custom_tool_call", "\"call_id",
                                                           "\"command",       "\"exec_command\"",   "\"turn_context",
                                                           "\"session_meta",  "\"timestamp"};
    return !record.starts_with("{\"timestamp") || has_mark<marks>(record);
  }

  void read(Json record) override {
    const Json item = record["payload"].or_else(record);
    const auto type = item["type"].or_else(record["type"]).raw();
    timestamp_ = record["timestamp"];
    if (type == "session_meta" || (type.empty() && record["id"])) {
      read_session(item);
    } else if (type == "turn_context") {
      read_turn(item);
    } else if (type == "function_call") {
      read_function_call(item);
    } else if (type == "local_shell_call") {
      const Json action = item["action"];
      add_direct(name_from(item["call_id"].or_else(item["id"])), action, action["working_directory"]);
    } else if (type == "custom_tool_call") {
      read_custom_call(item);
    } else if (type == "function_call_output" || type == "custom_tool_call_output") {
      read_output(name_from(item["call_id"]), item["output"]);
    } else if (type == "item_completed" && item["item"]["type"].raw() == "CommandExecution") {
      read_execution(item["item"]);
    } else if (type == "message" && cwd_.empty()) {
      read_environment_context(item["content"]);
    }
  }

  void finish() override {
    if (!log_.start_dir.empty()) return;
    // The oldest logs name only the folders of single calls. The session began at or above all of them.
    std::string common;
    for (const auto& logged : log_.calls) {
      const auto& cwd = logged.call.cwd;
      if (common.empty()) common = cwd;
      while (!cwd.empty() && !path::is_within(cwd, common) && path::depth(common) > 3) common = path::parent(common);
    }
    log_.start_dir = common;
  }

 private:
  struct Pending {
    std::vector<std::size_t> calls;
    Sandboxed sandboxed = Sandboxed::unknown;
    bool is_script = false;
  };

  void read_session(Json meta) {
    advance_time(time_, timestamp_);
    // A fork repeats its parent's header after its own.
    if (!log_.session.empty()) {
      if (log_.parent_session.empty()) log_.parent_session = name_from(meta["id"]);
      return;
    }
    log_.session = name_from(meta["id"]);
    log_.parent_session = name_from(meta["forked_from_id"].or_else(meta["parent_thread_id"]));
    log_.repository_url = name_from(meta["git"]["repository_url"]);
    move_to(meta["cwd"].text());
  }

  void move_to(std::string_view folder) {
    cwd_ = log_.locate(folder, cwd_);
    if (log_.start_dir.empty()) log_.start_dir = cwd_;
  }

  void read_turn(Json turn) {
    move_to(turn["cwd"].text());
    prompts_off_ = turn["approval_policy"].raw() == "never";
    reviewed_by_model_ = turn["approvals_reviewer"] && turn["approvals_reviewer"].raw() != "user";
    const Json policy = turn["sandbox_policy"];
    const Json mode = policy["type"].or_else(policy["mode"]).or_else(turn["permission_profile"]["type"]);
    if (mode)
      sandboxed_ = text::is_one_of(mode.raw(), {"danger-full-access", "disabled"}) ? Sandboxed::no : Sandboxed::yes;
  }

  void read_environment_context(Json content) {
    const auto message = result_text(content);
    if (!text::trim(message).starts_with("<environment_context>")) return;
    move_to(between(message, "<cwd>", "</cwd>"));
    move_to(text::trim(between(message, "Current working directory: ", "\n")));
  }

  void read_function_call(Json item) {
    const auto tool = item["name"].raw();
    const auto id = name_from(item["call_id"]);
    const Json given = item["arguments"];
    if (text::is_one_of(tool, {"exec_command", "shell", "shell_command", "container.exec"})) {
      const Json arguments = inner_.parse_copy(given.text());
      add_direct(id, arguments, arguments["workdir"]);
    } else if (tool == "write_stdin") {
      // Its output continues that of the call which opened the process.
      const auto opener = by_process_.find(name_from(inner_.parse_copy(given.text())["session_id"]));
      if (opener != by_process_.end()) pending_[id] = opener->second;
    } else if (tool == "apply_patch") {
      add_patch(id, inner_.parse_copy(given.text())["input"].text(), cwd_);
    } else if (text::contains(given.raw(), R"(\"cmd\":)") && !text::contains(tool, "__")) {
      log_.unknown_format = true;
    }
  }

  std::optional<std::size_t> add_call(std::string id, std::string command, std::string_view workdir, bool escalated) {
    advance_time(time_, timestamp_);
    auto cwd = log_.locate(workdir, cwd_);
    const bool has_command = !command.empty();
    return log_.add({.call = {.id = std::move(id),
                              .command = std::move(command),
                              .cwd = std::move(cwd),
                              .time = time_,
                              .ran = has_command,
                              .sandboxed = sandboxed_ == Sandboxed::yes && !escalated,
                              .escalated = escalated,
                              .prompts_off = prompts_off_,
                              .approval = escalated && reviewed_by_model_ ? Approval::automatic : Approval::unrecorded},
                     .powershell = log_.on_windows});
  }

  void add_direct(const std::string& id, Json arguments, Json workdir) {
    auto command = command_text(arguments["cmd"].or_else(arguments["command"]));
    if (is_patch(command)) {
      add_patch(id, command, log_.locate(workdir.text(), cwd_));
      return;
    }
    if (command.empty() && arguments) log_.unknown_format = true;
    const Json permissions = arguments["sandbox_permissions"];
    const bool escalated =
        (permissions && permissions.raw() != "use_default") || arguments["with_escalated_permissions"].is_true();
    if (const auto index = add_call(id, std::move(command), workdir.text(), escalated)) {
      if (text::contains(arguments["shell"].raw(), "bash")) log_.calls[*index].powershell = false;
      pending_[id] = {.calls = {*index}, .sandboxed = sandboxed_};
    }
  }

  void add_patch(const std::string& id, std::string_view patch, const std::string& base) {
    advance_time(time_, timestamp_);
    for (const auto line : text::lines(patch)) {
      if (starts_with_any(line, {"*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "})) {
        log_.add_file_use({id, log_.locate(text::trim(line.substr(line.find(':') + 1)), base), true, time_});
      }
    }
  }

  void read_custom_call(Json item) {
    const auto id = name_from(item["call_id"]);
    if (item["name"].raw() == "apply_patch") add_patch(id, item["input"].text(), cwd_);
    if (item["name"].raw() != "exec") return;
    forget_old_commands();
    saw_script_ = true;
    auto script = read_script(item["input"].text());
    if (script.commands.size() >= limits::commands_per_script) {
      log_.note_problem(fmt::format("only the first {} commands of a script were read", limits::commands_per_script));
    }
    for (const auto& patch : script.patches) add_patch(id, patch, cwd_);
    Pending pending{.sandboxed = sandboxed_, .is_script = true};
    for (std::size_t place = 0; place < script.commands.size(); ++place) {
      auto& found = script.commands[place];
      const bool computed = text::contains(found.command, computed_text);
      const auto call_id = place == 0 ? id : fmt::format("{}#{}", id, place + 1);
      if (const auto index = add_call(call_id, std::move(found.command), found.workdir, found.escalated)) {
        pending.calls.push_back(*index);
        (computed ? computed_ : awaiting_item_).push_back(*index);
      }
    }
    pending_[id] = std::move(pending);
  }

  // Forgets the oldest commands that never got an item, which keeps the search for a match short.
  void forget_old_commands() {
    computed_.clear();
    if (awaiting_item_.size() > limits::commands_per_script) {
      awaiting_item_.erase(awaiting_item_.begin(), awaiting_item_.end() - limits::commands_per_script / 2);
    }
  }

  // The call that an item of code mode reports on: the one written out, else one that was computed, else a new one.
  std::optional<std::size_t> call_for(Json item) {
    auto command = command_text(item["command"]);
    const auto folder = path_of_url(item["cwd"].text());
    const auto cwd = log_.locate(folder, cwd_);
    const auto same_text = [&](std::size_t index) { return log_.calls[index].call.command == command; };
    const auto same_place = [&](std::size_t index) { return same_text(index) && log_.calls[index].call.cwd == cwd; };
    auto match = std::find_if(awaiting_item_.rbegin(), awaiting_item_.rend(), same_place);
    if (match == awaiting_item_.rend()) match = std::find_if(awaiting_item_.rbegin(), awaiting_item_.rend(), same_text);
    std::size_t index = 0;
    if (match != awaiting_item_.rend()) {
      index = *match;
      awaiting_item_.erase(std::next(match).base());
    } else if (!computed_.empty() && command.size() <= limits::command_bytes) {
      index = computed_.front();
      computed_.erase(computed_.begin());
      log_.kept_bytes += command.size();
      log_.calls[index].call.command = std::move(command);
    } else {
      return add_call(name_from(item["id"]), std::move(command), folder, false);
    }
    log_.calls[index].call.cwd = cwd;
    return index;
  }

  void read_execution(Json item) {
    if (text::is_one_of(item["source"].raw(), {"user_shell", "unified_exec_interaction"})) return;
    const auto direct = pending_.find(name_from(item["id"]));
    const bool is_direct = direct != pending_.end() && !direct->second.is_script;
    if (!is_direct && !saw_script_ && !item["id"].raw().starts_with("exec-")) return;
    const auto index = is_direct ? direct->second.calls.front() : call_for(item);
    if (!index) return;
    auto& logged = log_.calls[*index];
    logged.answered = true;
    const auto exit_code = item["exit_code"].integer();
    logged.call.ran = exit_code && !logged.call.command.empty() && item["status"].raw() != "declined";
    if (!logged.call.ran) return;
    logged.call.failed = *exit_code != 0;
    logged.call.background = false;
    if (!is_direct) learn(logged.call, result_text(item["aggregated_output"]), sandboxed_);
  }

  void learn(Call& call, std::string_view output, Sandboxed sandboxed) {
    learn_from_output(log_, call, output, call.escalated ? Sandboxed::no : sandboxed);
  }

  void read_output(const std::string& id, Json output) {
    const auto found = pending_.find(id);
    if (found == pending_.end()) return;
    if (found->second.is_script) {
      read_script_output(found->second, output);
      return;
    }
    auto& logged = log_.calls[found->second.calls.front()];
    const bool is_first = !std::exchange(logged.answered, true);
    if (!logged.call.ran) return;
    if (read_json_result(logged.call, output, found->second.sandboxed)) return;

    const auto raw = (output.is_array() ? output.front()["text"] : output).raw();
    if (!starts_with_any(raw, {"Chunk ID:", "Command:", "Exit code:", "Wall time"})) {
      const auto message = result_text(output);
      if (is_first || !is_codex_refusal(message)) read_message(logged.call, message, found->second.sandboxed);
      return;
    }
    const auto header = raw.substr(0, raw.find("\\nOutput:"));
    const auto exit_code =
        number_after(header, header.starts_with("Exit") ? "Exit code: " : "Process exited with code ");
    if (exit_code) logged.call.failed = *exit_code != 0;
    const auto process = number_after(header, "Process running with session ID ");
    logged.call.background = process.has_value();
    if (process) by_process_[std::to_string(*process)] = found->second;
    if (!is_worth_reading(logged.call, output.raw(), found->second.sandboxed)) return;
    const auto whole = result_text(output);
    learn(logged.call, std::string_view(whole).substr(std::min(whole.find("\nOutput:"), whole.size())),
          found->second.sandboxed);
  }

  // A result that is JSON within a string, as the `shell` tool gives and as scripts print.
  bool read_json_result(Call& call, Json output, Sandboxed sandboxed) {
    if (!output.raw().starts_with('{')) return false;
    const Json result = inner_.parse_copy(output.text());
    if (!result["output"].is_string()) return false;
    call.failed = result["exit_code"].or_else(result["metadata"]["exit_code"]).integer().value_or(0) != 0;
    call.background = static_cast<bool>(result["session_id"]);
    learn(call, result_text(result["output"]), sandboxed);
    return true;
  }

  // Words of Codex's own in place of a result.
  void read_message(Call& call, std::string_view message, Sandboxed sandboxed) {
    if (is_codex_refusal(message)) {
      call.ran = false;
      return;
    }
    if (starts_with_any(message, {"exec_command failed", "failed in sandbox", "execution error", "Script error"})) {
      call.failed = true;
      if (contains_any(message, {"Denied", "sandbox denied"})) {
        call.sandbox_denied = true;
        sandboxed = Sandboxed::yes;
      }
      // The output is quoted within the message, once or twice.
      learn(call, text::replace_all(unescape(unescape(message)), ": \"", ":\n"), sandboxed);
    } else {
      learn(call, message, sandboxed);
    }
  }

  // A script prints what it likes, so its output says little about any one command unless there is only one left.
  void read_script_output(const Pending& script, Json output) {
    std::vector<Call*> open;
    for (const auto index : script.calls) {
      if (!log_.calls[index].answered) open.push_back(&log_.calls[index].call);
    }
    const bool any_escalated = std::any_of(open.begin(), open.end(), [](const Call* call) { return call->escalated; });
    for (const Json block : output) {
      const auto printed = block["text"].ends(limits::result_end_bytes);
      if (printed.starts_with("Script error")) {
        for (Call* call : open) {
          if (text::contains(printed, "SyntaxError")) call->ran = false;
          const bool is_cause = open.size() == 1 || (is_codex_refusal(printed) && call->escalated == any_escalated);
          if (is_cause) read_message(*call, printed, script.sandboxed);
        }
      } else if (open.size() == 1 && !read_json_result(*open.front(), block["text"], script.sandboxed)) {
        learn(*open.front(), printed, script.sandboxed);
      }
    }
  }

  Log& log_;
  JsonParser& inner_;
  Json timestamp_;  // of the record being read; parsed only when a call needs it
  Millis time_ = 0;
  std::string cwd_;
  Sandboxed sandboxed_ = Sandboxed::unknown;
  bool prompts_off_ = false;
  bool reviewed_by_model_ = false;
  bool saw_script_ = false;

  std::unordered_map<std::string, Pending> pending_;     // by call id
  std::unordered_map<std::string, Pending> by_process_;  // commands still running
  std::vector<std::size_t> awaiting_item_;               // commands written out in scripts
  std::vector<std::size_t> computed_;                    // those of the latest script that are not
};

}  // namespace

std::unique_ptr<Reader> codex_reader(Log& log, Surroundings surroundings) {
  return std::make_unique<CodexReader>(log, surroundings);
}

}  // namespace sandcast::history
