// Runs a command under an Enforced, the same value that the judge reads, so that forecast and kernel share one input.
// Linux uses namespaces and seccomp, macOS uses Seatbelt; on both, the only way out is the proxy.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "model/enforced.hpp"
#include "model/host.hpp"
#include "net/egress.hpp"
#include "net/observation.hpp"

namespace sandcast::sandbox {

// 0 is no limit.
struct Limits {
  std::uint64_t processes = 0;     // threads count too
  std::uint64_t memory_bytes = 0;  // of each process
  std::uint64_t cpu_seconds = 0;   // of each process
};

// A guarded path that had no guard for a moment, because something outside replaced or created it.
struct Exposure {
  std::string path;
  bool writable = false;  // otherwise it could only be read

  bool operator==(const Exposure&) const = default;
};

struct Job {
  Strings argv;             // not empty; argv[0] is looked up on the PATH of `environment`
  std::string cwd;          // absolute
  Environment environment;  // before secrets are dropped and TMPDIR and the proxy variables are set
  Site site;  // whose state folder holds the journal of placeholders, and whose git is kept from seeing them
  net::Routes routes;
  Limits limits;
  net::Observer observer = [](const net::Observation&) {};
  // Called from any thread when a port that is granted for listening cannot be opened on the host.
  std::function<void(int port)> port_is_taken = [](int) {};
  // Called as soon as the guards are back; for a path that could only be read, the first time.
  std::function<void(const std::vector<Exposure>&)> guards_were_off = [](const std::vector<Exposure>&) {};

  // False: the command shares our standard streams and terminal, and gets the signals sent to us.
  // True: it reads /dev/null, and its output is returned. Several threads may then run commands at once.
  bool capture = false;
  int timeout_ms = 0;  // 0: none

  bool ephemeral = false;  // writes go to an overlay that is thrown away; Linux only
  std::string keep_dir;    // where an ephemeral run's new and changed files are saved
};

// What an ephemeral run would have done to one path.
struct Change {
  enum class Kind : std::uint8_t { added, modified, deleted };
  Kind kind = Kind::added;
  std::string path;

  bool operator==(const Change&) const = default;
};

struct Outcome {
  int status = 0;  // 128 + N after signal N; 126 or 127 when the program could not be started
  int signal = 0;  // that N
  bool timed_out = false;
  bool interrupted = false;  // by Ctrl-C, which the shell learns only if we die of SIGINT too
  int start_error = 0;       // the errno when the program could not be started
  std::string out;           // when captured
  std::string err;

  std::string replaced_guard;  // the command was stopped because this path's guard was lifted and cannot be put back
  std::string why_not_restored;
  Strings exposed_guards;  // the paths of all exposures
  std::vector<Change> changes;
};

// Returns once the command and all that it started have ended. If any part of the sandbox cannot be set up, the
// command does not run, and the InputError gives the remedy.
Outcome run(const Enforced& enforced, const Job& job);

}  // namespace sandcast::sandbox
