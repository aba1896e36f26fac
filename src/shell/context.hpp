// All that one evaluation knows at a given point: the shell's state, the files, and what the shell inherited.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "shell/files.hpp"
#include "shell/limits.hpp"
#include "shell/shell.hpp"
#include "shell/state.hpp"

namespace sandcast::shell {

class Context {
 public:
  explicit Context(const Scope& given);

  const Scope& scope;
  const Site& site;
  mutable Budget budget;
  Files files;
  State state;
  Status last_status = Status::undecided;
  Word sourced_file;        // being read now, or ""
  std::size_t guesses = 0;  // how often a variable was taken for unset only because nobody is known to have set it
  std::size_t temp_files = 0;
  std::set<std::string, std::less<>> exported_early;  // by `export NAME`, before any value was known

  // Null when nothing is known: the command may have inherited it or not.
  std::shared_ptr<const Variable> find(std::string_view name) const;
  // What a variable that find() does not know is taken to hold: the default for XDG_CACHE_HOME and the like.
  Word presumed_value(std::string_view name) const;
  // As "$name" expands.
  Word value(std::string_view name) const;

  // A copy to change and hand to store().
  Variable edit(std::string_view name);
  void store(std::string_view name, Variable variable);
  void assign(std::string_view name, Word word, bool append = false);
  void assign_array(std::string_view name, std::vector<Word> words, bool append);
  void assign_element(std::string_view name, const Word& key, Word word);
  // The key that a subscript stands for: itself in an associative array, else the value of its arithmetic.
  Word key_for(const Variable* array, const Word& subscript);

  // For a command from the past, today's variables say too little to decide a test on.
  bool guessed_since(std::size_t earlier) const { return guesses != earlier && !scope.disk_is_current; }

  State snapshot();
  Variables environment();

 private:
  bool arguments_are_counted() const;
  std::optional<Word> special_value(std::string_view name) const;
};

}  // namespace sandcast::shell
