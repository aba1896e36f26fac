// Shell text to invocations, without running anything. Safe to call from any thread.
// Programs are not interpreted here: `sudo x` and `bash -c x` come out as they stand, for infer/ to unwrap.
// What changes the shell's own state is: cd, pushd, export, set, functions, `source`, `eval`, `trap`, `time`, `exec`.
#pragma once

#include <string_view>
#include <vector>

#include "base/disk.hpp"
#include "model/invocation.hpp"
#include "model/need.hpp"
#include "model/site.hpp"

namespace sandcast::shell {

struct Scope {
  const Site* site = nullptr;  // for "~", $HOME, $TMPDIR (see temp_stand_in), $PATH and the user's variables
  const Disk* disk = nullptr;
  Word cwd;
  Variables environment;        // set by an enclosing command; passed on to every invocation
  std::vector<Word> arguments;  // $0, $1, ...
  // The disk is as the command will find it, so tests such as `[ -f x ]` and `command -v x` can be decided.
  // False for a command from the past: both branches then count.
  bool disk_is_current = false;
};

struct Evaluation {
  std::vector<Invocation> invocations;  // in running order; a substitution comes before the command it feeds
  std::vector<Unknown> unknowns;        // doubtful syntax, a passed limit, a sourced file that cannot be seen
  Form form;
};

Evaluation evaluate(std::string_view text, const Scope& scope);

}  // namespace sandcast::shell
