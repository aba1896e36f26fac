// A program's words, sorted into subcommands, options and operands by its knowledge entry.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "infer/entry.hpp"
#include "infer/words.hpp"

namespace sandcast::infer {

struct Option {
  std::string name;  // as typed
  const OptionRule* rule = nullptr;
  std::optional<Word> value;

  bool is(std::string_view spelling) const;
};

struct Arguments {
  const Entry* entry = nullptr;
  Strings subcommands;
  std::optional<Word> unlisted;  // a word that stands where a subcommand should, but is none
  bool by_wildcard = false;      // the first operand matched a "*" table
  std::vector<Option> options;
  std::vector<Word> operands;
  std::optional<std::size_t> separator;  // how many operands come before "--"

  // The words taken by a `command` or `script` role.
  std::vector<Word> tail;
  Role tail_role = Role::rest;

  bool has(std::string_view spelling) const;
  bool has_any(std::initializer_list<std::string_view> spellings) const;
  // The last value given, or null.
  const Word* value(std::string_view spelling) const;
  std::vector<Word> values(std::string_view spelling) const;
  std::string_view subcommand(std::size_t level = 0) const;
};

// Decides an operand rule's condition on the arguments read so far.
using ConditionCheck = std::function<bool(const Condition&)>;

// `words` starts after the program's name.
void parse_arguments(const Entry& program, Words words, const ConditionCheck& holds, Arguments& arguments);

// One for each operand.
std::vector<Role> operand_roles(const Arguments& arguments, const ConditionCheck& holds);

}  // namespace sandcast::infer
