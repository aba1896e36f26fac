// What one log yields, and the interface of the readers that fill it: one for each agent.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "history/history.hpp"
#include "history/json.hpp"

namespace sandcast::history {

struct LoggedCall {
  Call call;
  bool copied = false;      // a fork's copy of another session's call
  bool answered = false;    // its result was seen
  bool powershell = false;  // only counted
};

struct LoggedFileUse {
  std::string id;
  std::string path;
  bool writes = false;
  Millis time = 0;
};

struct Log {
  std::string file;
  std::optional<Agent> agent;
  std::string session;
  std::string parent_session;  // the one it was forked from
  std::string start_dir;
  std::string repository_url;
  std::optional<Platform> platform;
  bool on_windows = false;

  std::vector<LoggedCall> calls;
  std::vector<LoggedFileUse> file_uses;
  std::vector<Strings> worktree_lists;  // each printed by `git worktree list`

  bool with_file_uses = true;
  bool left_out = false;        // another project's, so not read to its end
  bool unknown_format = false;  // something looked like a shell call but could not be read as one
  std::size_t skipped_lines = 0;
  std::size_t skipped_files = 0;
  std::vector<Problem> problems;

  std::uint64_t line = 0;      // being read
  std::size_t kept_bytes = 0;  // in calls and file uses

  // The call's index in `calls`; nothing, with a problem noted, if it is past a limit.
  std::optional<std::size_t> add(LoggedCall logged);
  void add_file_use(LoggedFileUse use);
  void note_problem(std::string text);
  bool is_full() const;

  // A recorded path, made absolute and normalised; "C:\x" becomes "/c/x". Empty if it cannot be placed.
  std::string locate(std::string_view recorded, std::string_view base = {});
};

// What a reader may use besides its own log.
struct Surroundings {
  JsonParser& inner_parser;  // for JSON within a string, and for small files beside the log
  const Strings& known_projects;
};

class Reader {
 public:
  virtual ~Reader() = default;
  // The keys of the objects and arrays that it looks into.
  virtual JsonParser::Keys opened_keys() const = 0;
  // False if a look at its text shows that the record can be passed over unparsed.
  virtual bool needs(std::string_view /*record*/) const { return true; }
  virtual void read(Json record) = 0;
  virtual void finish() {}
};

std::unique_ptr<Reader> claude_reader(Log& log);
std::unique_ptr<Reader> codex_reader(Log& log, Surroundings surroundings);
std::unique_ptr<Reader> gemini_reader(Log& log, Surroundings surroundings);
std::unique_ptr<Reader> openhands_reader(Log& log, Surroundings surroundings);

// Keeps `time` when the record has none, so that such a call stays beside its neighbours.
void advance_time(Millis& time, Json timestamp);

// An id or a name, cut to limits::name_bytes.
std::string name_from(Json value);

// The ends of a result that is a string or a list of text blocks.
std::string result_text(Json content);

}  // namespace sandcast::history
