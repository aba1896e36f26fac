// A forgiving view of one JSON record. A missing member or a wrong type reads as empty, so readers need no checks,
// and strings are unescaped only when asked for, since nearly all of a log's bytes are text that nobody needs.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace sandcast::history {

// Valid until its parser parses again, and as long as the parsed text.
class Json {
 public:
  enum class Kind : std::uint8_t { missing, string, atom, object, array };

  // Values lie in document order: a container is followed by all that it holds.
  struct Node {
    std::string_view key;
    std::string_view raw;
    std::uint32_t extent = 1;
    Kind kind = Kind::missing;
  };

  struct Iterator {
    const Node* node;
    Json operator*() const { return Json(node); }
    void operator++() { node += node->extent; }
    bool operator!=(const Iterator& other) const { return node != other.node; }
  };

  Json();
  explicit Json(const Node* node) : node_(node) {}

  // False for null too.
  explicit operator bool() const { return node_->kind != Kind::missing; }
  bool is_string() const { return node_->kind == Kind::string; }
  bool is_object() const { return node_->kind == Kind::object; }
  bool is_array() const { return node_->kind == Kind::array; }
  bool is_true() const { return node_->kind == Kind::atom && node_->raw == "true"; }

  Json operator[](std::string_view name) const;
  Json or_else(Json other) const { return *this ? *this : other; }
  // The members of an object or the items of an array.
  Iterator begin() const { return {node_ + 1}; }
  Iterator end() const { return {node_ + node_->extent}; }
  Json front() const { return node_->extent > 1 ? Json(node_ + 1) : Json(); }
  std::string key() const;

  // A string with its escapes left in, or a number as written: for ids and keywords.
  std::string_view raw() const { return node_->raw; }
  std::string text() const;
  // As text(), with the middle of a long string replaced by a line break.
  std::string ends(std::size_t bytes_each) const;
  std::optional<std::int64_t> integer() const;

 private:
  const Node* node_;
};

// Decodes the escapes of JSON and JavaScript strings. A lone surrogate becomes U+FFFD.
std::string unescape(std::string_view raw);

class JsonParser {
 public:
  // The bytes after a text that must be readable. The first of them must be white space.
  static constexpr std::size_t padding = 64;
  using Keys = std::span<const std::string_view>;

  JsonParser();
  ~JsonParser();

  // Missing unless `text` is one whole object or array; invalid UTF-8 is repaired. Containers under any key but
  // those in `opened` read as empty, which saves walking them. An empty list opens all.
  Json parse(std::string_view text, Keys opened = {});
  // For text without padding.
  Json parse_copy(std::string_view text, Keys opened = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sandcast::history
