// What a knowledge file says, once parsed. docs/knowledge.md gives the meaning of every field.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "model/need.hpp"

namespace sandcast::infer {

// A stretch of a target: literal text or a placeholder.
struct Piece {
  enum class Kind : std::uint8_t {
    literal,
    variable,
    option,
    operand,  // `text` is a number, "last", "args" or "input"
    folder,   // `text` is "~", "cache", "tmp", "git_dir"...
    nearest,  // the folder at or above the working folder that holds `text`
    key,
    urls,
    version,
    remote,
    registry,
    shared,
  };
  Kind kind = Kind::literal;
  std::string text;
  std::vector<Piece> file;  // of `key`, `urls` and `version`
};
using Template = std::vector<Piece>;

struct Test {
  enum class Kind : std::uint8_t {
    platform,
    option,
    variable,
    operand_count,
    operand,
    unresolved,
    exists,
    has,
    filled,
    warm,
    tracked,
    mentions,
    code,
    setting,  // `name` is "started" or "tolerated"
    shared
  };
  Kind kind = Kind::platform;
  bool negated = false;
  bool when_unseen = false;  // the answer for a project file when there is no checkout
  std::string name;
  std::optional<std::string> argument;  // a glob, or the text that a file must hold
  Template file;
};
// Holds when one test of every term does; so an empty one always holds.
using Condition = std::vector<std::vector<Test>>;

struct Choice {
  std::vector<Template> alternatives;
  Condition condition;
};

struct NeedLine {
  enum class Action : std::uint8_t { need, use, run, unknown };
  Action action = Action::need;
  Need need;        // all but target and origin
  std::string set;  // of `use`
  Choice target;
  bool always = false;
  bool is_public = false;
  bool for_review = false;
  bool for_names = false;
};

enum class Role : std::uint8_t {
  flag,
  attached,
  value,
  read,
  tree,
  write,
  folder,
  edit,
  remove,
  url,
  upload,
  listen,
  socket,
  chdir,
  assign,
  shell,
  python,
  javascript,
  // From here on a role takes all the remaining words.
  command,
  script,
  rest,
};

inline bool takes_the_rest(Role role) {
  return role >= Role::command;
}

struct OptionRule {
  Role role = Role::flag;
  Strings spellings;
};

struct OperandRule {
  struct Slot {
    Role role = Role::value;
    bool repeats = false;
  };
  std::vector<Slot> slots;
  Condition condition;
};

enum class Credential : std::uint8_t { none, allow, ask };

class Run;
using Handler = void (*)(Run&);

// One TOML table.
struct Table {
  std::string header;
  std::string place;  // "file:line"
  std::string basis;
  std::vector<NeedLine> needs;
  std::map<std::string, OptionRule, std::less<>> options;  // by each spelling
  std::optional<std::vector<OperandRule>> operands;
  std::optional<bool> bundling;
  std::optional<bool> project_code;
  std::optional<bool> renames;
  std::optional<bool> hands_on;
  std::optional<Credential> credential;
  std::optional<std::size_t> prefix_operands;
  std::optional<Condition> inert;
  std::optional<Condition> offline;
  std::optional<Condition> dry_run;
  std::optional<Handler> handler;
  std::string default_subcommand;
  std::vector<Choice> value;
  std::vector<Choice> secrets;
  Strings examples;
  Environment files;
};

// A program, a subcommand or a shared set.
struct Entry {
  std::vector<const Table*> tables;  // its parents' first
  std::map<std::string, std::unique_ptr<Entry>, std::less<>> subcommands;
  std::string default_subcommand;
  bool has_own_operands = false;

  // The value that the innermost table with this key gives.
  template <typename T>
  const T* find(std::optional<T> Table::*key) const {
    for (auto table = tables.rbegin(); table != tables.rend(); ++table) {
      if ((*table)->*key) return &*((*table)->*key);
    }
    return nullptr;
  }

  template <typename T>
  T get(std::optional<T> Table::*key, T fallback) const {
    const T* found = find(key);
    return found != nullptr ? *found : fallback;
  }
};

}  // namespace sandcast::infer
