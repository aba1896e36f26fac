// OpenHands' events, one to a file or exported as a list. In 0.x `action` and `observation` are strings beside
// their details; in 1.x they are objects. The shell lives on between calls and reports its folder after each.
#include <algorithm>
#include <array>
#include <tuple>
#include <unordered_map>

#include "base/disk.hpp"
#include "base/path.hpp"
#include "history/log.hpp"
#include "history/results.hpp"

namespace sandcast::history {
namespace {

constexpr std::array<std::string_view, 8> openhands_keys = {"history",  "action",  "observation", "args",
                                                            "metadata", "content", "extras",      "events"};

class OpenHandsReader : public Reader {
 public:
  OpenHandsReader(Log& log, Surroundings surroundings) : log_(log) {
    const auto folder = path::parent(log.file);
    const bool in_events = path::basename(folder) == "events";
    const bool is_export = !in_events && path::basename(path::parent(folder)) != "v1_conversations";
    const auto conversation = in_events ? path::parent(folder) : folder;
    log.session = path::basename(is_export ? log.file : conversation);
    if (const auto state = real_disk().read_text(conversation + "/base_state.json")) {
      log.start_dir = log.locate(surroundings.inner_parser.parse_copy(*state)["workspace"]["working_dir"].text());
    }
  }

  JsonParser::Keys opened_keys() const override { return openhands_keys; }

  void read(Json record) override {
    const Json list = record.is_array() ? record : record["history"].or_else(record["events"]);
    for (const Json event : list) read_event(event);
    read_event(record);
  }

  // Files come in any order, so results meet their calls only now.
  void finish() override {
    std::stable_sort(log_.calls.begin(), log_.calls.end(), [](const LoggedCall& left, const LoggedCall& right) {
      return std::tuple(left.call.time, left.call.id.size()) < std::tuple(right.call.time, right.call.id.size());
    });
    std::string cwd = log_.start_dir;
    for (auto& logged : log_.calls) {
      Call& call = logged.call;
      const auto found = outcomes_.find(call.id);
      logged.answered = found != outcomes_.end();
      const Outcome outcome = logged.answered ? found->second : Outcome();
      if (cwd.empty() && !text::contains(call.command, "cd ")) cwd = outcome.folder_after;
      if (log_.start_dir.empty()) log_.start_dir = cwd.empty() ? outcome.folder_after : cwd;
      call.cwd = cwd;
      if (logged.answered) call.ran = !outcome.refused;
      call.failed = outcome.exit_code > 0;
      call.background = call.background || outcome.exit_code < 0;
      learn_from_output(log_, call, outcome.output, Sandboxed::no);
      if (!outcome.folder_after.empty()) cwd = outcome.folder_after;
    }
  }

 private:
  struct Outcome {
    bool refused = false;
    std::int64_t exit_code = 0;  // -1: still running
    std::string folder_after;
    std::string output;
  };

  void read_event(Json event) {
    advance_time(time_, event["timestamp"]);
    const Json action = event["action"];
    const Json observation = event["observation"];
    const auto kind = action["kind"].raw();
    const auto cause = name_from(event["cause"].or_else(event["action_id"]));
    if (action.raw() == "run" || kind == "TerminalAction" || kind == "ExecuteBashAction") {
      read_command(event, action.is_object() ? action : event["args"]);
    } else if (text::is_one_of(action.raw(), {"read", "write", "edit"}) || text::contains(kind, "Editor")) {
      const Json details = action.is_object() ? action : event["args"];
      const bool writes = action.raw() != "read" && details["command"].raw() != "view";
      log_.add_file_use({name_from(event["id"]), log_.locate(details["path"].text()), writes, time_});
    } else if (observation.raw() == "run") {
      read_result(cause, event["extras"], event["content"]);
    } else if (text::is_one_of(observation["kind"].raw(), {"TerminalObservation", "ExecuteBashObservation"})) {
      read_result(cause, observation, observation["content"].or_else(observation["output"]));
    } else if (observation.raw() == "user_rejected" || event["kind"].raw() == "UserRejectObservation") {
      outcomes_[cause].refused = true;
    }
  }

  void read_command(Json event, Json details) {
    // Keystrokes for a running program, a request for more output, or the user's own command.
    if (details["is_input"].raw() == "true" || event["source"].raw() == "user") return;
    if (!details["command"].is_string()) log_.unknown_format = true;
    const auto state = details["confirmation_state"].raw();
    auto command = details["command"].text();
    if (command.empty()) return;
    log_.add({.call = {.id = name_from(event["id"]),
                       .command = std::move(command),
                       .time = time_,
                       .ran = state != "rejected" && state != "awaiting_confirmation"}});
  }

  void read_result(const std::string& cause, Json details, Json content) {
    const Json metadata = details["metadata"];
    auto output = result_text(content);
    // Only what git prints is of use later.
    if (!text::contains(details["command"].raw(), "git ")) output = std::string();
    outcomes_[cause] = {.exit_code = metadata["exit_code"].or_else(details["exit_code"]).integer().value_or(0),
                        .folder_after = log_.locate(metadata["working_dir"].text()),
                        .output = std::move(output)};
  }

  Log& log_;
  std::unordered_map<std::string, Outcome> outcomes_;  // by the action's id
  Millis time_ = 0;
};

}  // namespace

std::unique_ptr<Reader> openhands_reader(Log& log, Surroundings surroundings) {
  return std::make_unique<OpenHandsReader>(log, surroundings);
}

}  // namespace sandcast::history
