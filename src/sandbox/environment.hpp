// What a sandboxed command starts with.
#pragma once

#include <vector>

#include "sandbox/sandbox.hpp"

namespace sandcast::sandbox {

// Without the secret variables, and with TMPDIR and every common proxy variable pointing inside.
Environment command_environment(const Enforced& enforced, const Environment& ours, int proxy_port);

// Brings the stand-ins that those variables name up to date.
void write_stand_in_copies(const Enforced& enforced);

// Words in the form that exec takes, made ahead because a forked child must not allocate.
class ExecList {
 public:
  explicit ExecList(Strings words);
  explicit ExecList(const Environment& environment);
  ExecList(const ExecList&) = delete;
  ExecList& operator=(const ExecList&) = delete;

  char** get() { return pointers_.data(); }

 private:
  Strings words_;
  std::vector<char*> pointers_;
};

// Lowers this process's limits for good. False, with errno set, if one is refused. Does not allocate.
bool apply_limits(const Limits& limits);

}  // namespace sandcast::sandbox
