// What shell text would run, worked out without running it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace sandcast {

// Stands in a word for a stretch that could not be resolved: "~/backup/$(date)" gives "/home/dev/backup/\x01".
inline constexpr char unresolved_mark = '\x01';

struct Word {
  std::string text;      // after expansion and quote removal
  bool pattern = false;  // holds an unquoted wildcard that was not expanded against the disk

  bool known() const { return text.find(unresolved_mark) == std::string::npos; }
  bool operator==(const Word&) const = default;
};

using Variables = std::map<std::string, Word, std::less<>>;

struct Redirect {
  enum class Mode : std::uint8_t { read, write, append };
  Mode mode = Mode::write;
  int fd = 1;
  Word path;  // absolute unless it starts unresolved; descriptor copies such as 2>&1 are not listed
};

struct Invocation {
  std::vector<Word> argv;  // empty for bare redirects, as in `> f` or `{ ...; } > f`
  Word cwd;
  Variables environment;  // what the text exported or put in front of the command, over the inherited variables
  std::vector<Redirect> redirects;
  std::optional<Word> input;  // standard input when it is text: a here-document, a here-string, `echo x |`

  int pipeline = 0;  // invocations of one pipeline share a number above 0
  int stage = 0;     // position in that pipeline
  // Its output becomes words or a file of another command: that one's index in the same list, else -1.
  int substituted_into = -1;
  bool background = false;
  bool conditional = false;    // on a branch that could not be decided
  bool tolerated = false;      // the text carries on by design if it fails: `a || b`, `if a`, `! a`
  bool here_document = false;  // some shells write a temporary file for one
};

// The outline of a command as typed. Enforcers match exclusions and prompts against this, not against what it does.
struct Form {
  // One simple command outside any substitution.
  struct Part {
    Strings words;               // quotes removed; expansions, "~" and wildcards as written
    Strings assignments;         // names set in front of it
    bool file_redirect = false;  // to or from any file but /dev/null
    bool null_redirect = false;  // to or from /dev/null
    bool fd_redirect = false;    // 2>&1
    bool here_document = false;  // or a here-string
    bool substitution = false;   // $(...), `...` or <(...)
    bool expansion = false;      // $NAME or ${...}
    bool tilde_or_glob = false;  // unquoted
  };

  std::vector<Part> parts;
  bool compound = false;    // has a loop, if, case, function, group or subshell
  bool background = false;  // has a trailing or inner &
  bool backtick = false;    // has a backtick anywhere, even in single quotes
  bool doubtful = false;    // did not parse cleanly
};

}  // namespace sandcast
