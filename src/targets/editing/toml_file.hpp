// A TOML config, edited in place: comments, order, spelling and line ends stay. toml++ checks and reads the file, but
// drops comments when it writes, so edits are made to the text.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "document/parse.hpp"
#include "document/toml_statements.hpp"

namespace sandcast::targets {

// A key is the list of its parts. A table may be written with a header, with dotted keys or inline.
class TomlFile {
 public:
  using Pairs = std::vector<std::pair<std::string, std::string>>;

  // An InputError unless the content is valid TOML.
  TomlFile(std::string path, std::string content);

  // The content as it was given.
  const Node& original() const { return original_; }
  // An InputError if an edit met a value of another type, which leaves the text invalid.
  const std::string& checked_content() const;

  // Sets keys of a table; each value is TOML text.
  void set(const Strings& table, const Pairs& pairs);
  // Appends the strings that the array lacks.
  void add_strings(const Strings& table, const std::string& name, const Strings& strings);
  // Appends these lines, which start with a header, to the file.
  void append_tables(const Strings& lines);
  // Removes strings from an array.
  void remove_strings(const Strings& key, const Strings& strings);
  // Removes a key that has a value, not a table with a header.
  void remove(const Strings& key);
  // Removes a table that holds nothing.
  void remove_if_empty(const Strings& table);

 private:
  void insert(const Strings& table, const Pairs& pairs, const std::vector<TomlStatement>& statements);

  std::string path_;
  std::string content_;
  Node original_;
};

}  // namespace sandcast::targets
