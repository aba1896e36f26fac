// What a shell remembers between commands. Cheap to copy, since every subshell and undecided branch does.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "model/invocation.hpp"
#include "shell/syntax.hpp"

namespace sandcast::shell {

// How a command ends. An ordinary program is `presumed` to succeed: what follows `&&` runs, what follows `||` may.
enum class Status : std::uint8_t { success, failure, presumed, undecided };

constexpr Status status_of(bool succeeded) {
  return succeeded ? Status::success : Status::failure;
}
constexpr bool is_decided(Status status) {
  return status == Status::success || status == Status::failure;
}
constexpr Status negate(Status status) {
  return is_decided(status) ? status_of(status == Status::failure) : Status::undecided;
}

inline Word unresolved() {
  return {std::string(1, unresolved_mark)};
}
// The text is the very value: nothing in it is unresolved or an unexpanded wildcard.
inline bool is_exact(const Word& word) {
  return !word.pattern && word.known();
}
bool all_exact(const std::vector<Word>& words);
// The work of copying them.
std::size_t weight_of(const std::vector<Word>& words);
// A word that covers both: itself if they are equal, else unresolved below the folder that two paths share.
Word either(const Word& one, const Word& other);
// The absolute, normalised path, unless it starts unresolved.
Word absolute(const Word& path, const Word& cwd);

struct Variable {
  std::vector<Word> values;  // none when it is unset
  Strings keys;              // of an array, one for each value
  bool array = false;
  bool associative = false;
  bool exported = false;
  bool untracked = false;  // declared with -i, -n, -l or -u, so that what is assigned is not what it holds

  bool operator==(const Variable&) const = default;
};

struct State {
  Word cwd;
  std::vector<Word> folder_stack;
  std::map<std::string, std::shared_ptr<const Variable>, std::less<>> variables;
  std::map<std::string, const Command*, std::less<>> functions;
  std::vector<Word> arguments;  // $1, $2...
  bool export_all = false;
  bool no_glob = false;
  bool dot_glob = false;

  // The work of copying it.
  std::size_t weight() const;
  // Makes this cover `other` too: whatever differs becomes unresolved.
  void merge(const State& other, Budget& budget);
  // Whether anything that was resolved in `earlier` is different now.
  bool changed_since(const State& earlier) const;
};

}  // namespace sandcast::shell
