// Running a helper program and waiting for it. Never used on text from a log.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"
#include "base/unique_fd.hpp"

namespace sandcast {

struct ProcessRequest {
  Strings argv;             // argv[0] is the program's path
  std::string cwd;          // empty: ours
  Environment environment;  // all that the program gets
  int timeout_ms = 10'000;
  std::string input;
  std::size_t max_output_bytes = std::size_t{16} << 20U;
};

struct ProcessResult {
  int status = 0;  // 128 + N after signal N; 127 when it could not start
  bool timed_out = false;
  std::string out;
  std::string err;
};

// At the timeout the program's whole process group is killed.
ProcessResult run_process(const ProcessRequest& request);

// A program that is talked to while it runs. It is killed with this object.
class RunningProcess {
 public:
  // The request's input, timeout and limit do not apply. A SystemError when it cannot start.
  explicit RunningProcess(const ProcessRequest& request);
  RunningProcess(const RunningProcess&) = delete;
  RunningProcess& operator=(const RunningProcess&) = delete;
  ~RunningProcess();

  // The start of what it has written to standard error.
  std::string errors() const;
  void kill() const;

  UniqueFd input;
  UniqueFd output;

 private:
  UniqueFd errors_;
  int pid_ = -1;
};

// Runs a program on our own streams and waits. With `errors`, its standard error is kept there instead.
int run_attached(const Strings& argv, const Environment& environment, std::string* errors = nullptr);

// Starts a program in a session of its own, with no streams, and does not wait for it.
void start_detached(const ProcessRequest& request);

// Replaces this process. Returns only by a SystemError.
[[noreturn]] void replace_process(const std::string& program, Strings argv, const Environment& environment);

// The first executable of that name in the absolute folders of `search_path`, skipping any within `avoid`.
std::optional<std::string> find_program(std::string_view name, std::string_view search_path, const Strings& avoid = {});

// Where this program lies.
std::string own_program();
Environment current_environment();
std::string current_directory();

}  // namespace sandcast
