// A JSON config, edited in place: every byte that an edit does not concern stays, and new text copies the file's
// indentation and line ends. A library's parse-and-dump would reformat the user's file.
#pragma once

#include <string>
#include <string_view>

#include "document/parse.hpp"

namespace sandcast::targets {

// Keys are dotted, "a.b.c". Missing objects on the way are created; a value of another type there is an InputError.
class JsonFile {
 public:
  // An InputError unless the content is a JSON object, or blank. Additions keep comments; removals may not.
  JsonFile(std::string path, std::string content, JsonDialect dialect = JsonDialect::strict);

  const Node& root() const { return root_; }
  const std::string& content() const { return content_; }
  Place place_of(const Node& value) const { return {path_, value.line}; }

  // `json` is one value as JSON text.
  void set(std::string_view key, std::string_view json);
  // Appends values, each as JSON text, to a list. Does nothing when there are none.
  void append(std::string_view key, const Strings& json);
  // Appends the strings that the list lacks.
  void add_strings(std::string_view key, const Strings& strings);
  // Removes the strings or numbers with this text from a list.
  void remove_items(std::string_view key, const Strings& texts);
  void remove_item(std::string_view key, std::size_t index) { erase(root_.at(key), index); }
  void remove(std::string_view key);

 private:
  const Node& container(std::string_view key, Node::Kind kind);
  void insert(const Node& parent, const Strings& texts);
  void erase(const Node& parent, std::size_t index);
  void splice(std::size_t begin, std::size_t end, std::string_view replacement);

  std::string path_;
  std::string content_;
  JsonDialect dialect_;
  Node root_;
};

}  // namespace sandcast::targets
