// Finds, reads, de-duplicates and orders the shell calls of every agent. Logs are streamed; only calls are kept.
// The result does not depend on the number of threads or on the order in which files are found.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "model/call.hpp"
#include "model/site.hpp"

namespace sandcast::history {

struct Query {
  std::string home;         // where the agents' folders lie
  Environment environment;  // for CLAUDE_CONFIG_DIR, CODEX_HOME and the like
  Strings paths;            // log files, or folders above logs, read in place of those; a missing one is an InputError
  // Keeps the sessions that started within one of these folders, or in a worktree of one that the logs show.
  // Empty keeps all.
  Strings project_roots;
  std::optional<Millis> since;
  bool with_file_tools = true;  // their records are a large part of a log
  unsigned threads = 0;
  // Bytes read so far and in all. Called from any thread, one call at a time.
  std::function<void(std::uint64_t, std::uint64_t)> progress;
};

// A file or line that was passed over, or a log that seems to be in a format we do not know.
struct Problem {
  std::string file;
  std::uint64_t line = 0;  // 0: the whole file
  std::string text;
};

// An agent's use of its own file tools, which no command sandbox confines.
struct FileToolUse {
  Agent agent = Agent::claude;
  std::string path;
  bool writes = false;
  std::size_t count = 0;
  Millis last = 0;
};

struct History {
  std::vector<Call> calls;  // oldest first
  std::vector<FileToolUse> file_tool_uses;
  std::size_t files = 0;
  std::size_t skipped_lines = 0;
  std::size_t skipped_files = 0;
  std::size_t powershell_calls = 0;  // not analysed, and not among `calls`
  std::vector<Problem> problems;     // the first few of each file

  std::optional<std::string> recorded_home;
  std::optional<Platform> recorded_platform;
  bool recorded_on_windows = false;

  Strings looked_in;
  Strings other_projects;  // start folders of the sessions left out; filled when no call was kept
};

History read_history(const Query& request);

}  // namespace sandcast::history
