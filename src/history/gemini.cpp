// Gemini CLI's chats: one JSON document, or a journal in which a call is written again as it changes.
// Neither records the project's folder, only a hash of it.
#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/disk.hpp"
#include "base/path.hpp"
#include "base/sha256.hpp"
#include "history/limits.hpp"
#include "history/log.hpp"
#include "history/results.hpp"

namespace sandcast::history {
namespace {

constexpr std::array<std::string_view, 7> gemini_keys = {"messages", "$set",     "toolCalls",       "args",
                                                         "result",   "response", "functionResponse"};

class GeminiReader : public Reader {
 public:
  GeminiReader(Log& log, Surroundings surroundings) : log_(log), surroundings_(surroundings) {}

  JsonParser::Keys opened_keys() const override { return gemini_keys; }

  void read(Json record) override {
    if (record["sessionId"] && log_.session.empty()) {
      log_.session = name_from(record["sessionId"]);
      project_hash_ = name_from(record["projectHash"]);
      advance_time(time_, record["startTime"]);
      find_project();
    }
    const Json messages = record["messages"].or_else(record["$set"]["messages"]);
    // Any absolute path in the chat may lead to the project, so look at all of them before the first call.
    for (const Json message : messages) guess_project(message);
    for (const Json message : messages) read_message(message);
    guess_project(record);
    read_message(record);
  }

 private:
  // The notes that Gemini CLI keeps in the folders above the chat.
  void find_project() {
    Strings candidates = surroundings_.known_projects;
    auto folder = path::parent(log_.file);
    for (int level = 0; level < 5; ++level, folder = path::parent(folder)) {
      if (const auto root = real_disk().read_text(folder + "/.project_root")) {
        log_.start_dir = log_.locate(text::trim(*root));
        return;
      }
      if (const auto list = real_disk().read_text(folder + "/projects.json")) {
        for (const Json entry : surroundings_.inner_parser.parse_copy(*list)["projects"])
          candidates.push_back(entry.key());
      }
    }
    for (const auto& candidate : candidates) {
      if (sha256(candidate) == project_hash_) log_.start_dir = log_.locate(candidate);
    }
  }

  void guess_project(Json message) {
    for (const Json tool_call : message["toolCalls"]) {
      for (const Json argument : tool_call["args"]) {
        if (!log_.start_dir.empty()) return;
        if (!path::is_absolute(argument.raw()) || argument.raw().size() > limits::name_bytes) continue;
        auto folder = path::normalize(argument.text());
        if (path::depth(folder) > limits::folder_depth) continue;
        for (; folder != "/"; folder = path::parent(folder)) {
          if (sha256(folder) == project_hash_) log_.start_dir = folder;
        }
      }
    }
  }

  void read_message(Json message) {
    advance_time(time_, message["timestamp"]);
    for (const Json tool_call : message["toolCalls"]) {
      advance_time(time_, tool_call["timestamp"]);
      const auto tool = tool_call["name"].raw();
      const Json args = tool_call["args"];
      if (tool == "run_shell_command") {
        read_shell_call(tool_call, args);
      } else if (text::is_one_of(tool, {"read_file", "write_file", "replace"})) {
        const auto file = args["file_path"].or_else(args["absolute_path"]).text();
        if (file.empty()) continue;
        log_.add_file_use({name_from(tool_call["id"]), log_.locate(file, log_.start_dir), tool != "read_file", time_});
      }
    }
  }

  void read_shell_call(Json tool_call, Json args) {
    const auto id = name_from(tool_call["id"]);
    auto found = by_id_.find(id);
    if (id.empty() || found == by_id_.end()) {
      const auto folder = args["dir_path"].or_else(args["directory"]).text();
      // Later copies gain the permissions that the sandbox suggests; only the first shows what the agent asked for.
      const auto index = log_.add({.call = {.id = id,
                                            .command = args["command"].text(),
                                            .cwd = log_.locate(folder, log_.start_dir),
                                            .time = time_,
                                            .background = args["is_background"].is_true(),
                                            .escalated = args["additional_permissions"].is_object()},
                                   .powershell = log_.on_windows});
      if (!index) return;
      found = by_id_.insert_or_assign(id, *index).first;
    }
    read_outcome(log_.calls[found->second].call, tool_call);
  }

  void read_outcome(Call& call, Json tool_call) {
    std::string output;
    std::string error;
    for (const Json part : tool_call["result"]) {
      const Json response = part["functionResponse"]["response"];
      output += result_text(response["output"]);
      error += result_text(response["error"]);
    }
    const auto status = tool_call["status"].raw();
    const bool denied = status == "error" && text::contains(error, "sandbox_expansion");
    const bool ended_badly = status == "error" && contains_any(error + output, {"Exit Code: ", "timed out", "timeout"});
    call.ran =
        !call.command.empty() && (denied || ended_badly || text::is_one_of(status, {"success", "executing", ""}));
    if (call.command.empty() && status == "success") log_.unknown_format = true;
    if (!call.ran) return;

    const auto exit_line = std::string_view(output).substr(std::min(output.rfind("\nExit Code: "), output.size()));
    call.failed = status == "error" || number_after(exit_line, "Exit Code: ").value_or(0) != 0;
    call.background = call.background || text::contains(output, "Command moved to background");
    call.sandbox_denied = denied;
    // The paths that the sandbox suggests are guesses; the command's own message is in the display text.
    learn_from_output(log_, call,
                      denied ? result_text(tool_call["resultDisplay"]) : text::replace_all(output, "Output: ", ""),
                      denied ? Sandboxed::yes : Sandboxed::unknown);
  }

  Log& log_;
  Surroundings surroundings_;
  std::string project_hash_;
  std::unordered_map<std::string, std::size_t> by_id_;
  Millis time_ = 0;
};

}  // namespace

std::unique_ptr<Reader> gemini_reader(Log& log, Surroundings surroundings) {
  return std::make_unique<GeminiReader>(log, surroundings);
}

}  // namespace sandcast::history
