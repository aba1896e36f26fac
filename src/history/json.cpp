#include "history/json.hpp"

#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <vector>

#include "base/text.hpp"
#include "history/limits.hpp"

namespace sandcast::history {
namespace {

namespace ondemand = simdjson::ondemand;
static_assert(JsonParser::padding >= simdjson::SIMDJSON_PADDING);

constexpr Json::Node missing_node;
constexpr std::uint32_t replacement_character = 0xFFFD;

char* write_utf8(char* out, std::uint32_t code) {
  const unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  *out++ = static_cast<char>(more == 0 ? code : (0xFF80U >> more) | (code >> (6 * more)));
  for (unsigned left = more; left > 0; --left) *out++ = static_cast<char>(0x80U | ((code >> (6 * (left - 1))) & 0x3FU));
  return out;
}

std::optional<std::uint32_t> take_hex(std::string_view& raw, std::size_t digits) {
  std::uint32_t code = 0;
  if (raw.size() < digits || std::from_chars(raw.data(), raw.data() + digits, code, 16).ptr != raw.data() + digits) {
    return std::nullopt;
  }
  raw.remove_prefix(digits);
  return code;
}

// `raw` starts just after "\u".
std::uint32_t take_code_point(std::string_view& raw) {
  const auto first = take_hex(raw, 4).value_or(replacement_character);
  if (first < 0xD800 || first > 0xDFFF) return first;
  if (first > 0xDBFF || !raw.starts_with("\\u")) return replacement_character;
  auto rest = raw.substr(2);
  const auto second = take_hex(rest, 4).value_or(0);
  if (second < 0xDC00 || second > 0xDFFF) return replacement_character;
  raw = rest;
  return 0x10000 + ((first - 0xD800) << 10U) + (second - 0xDC00);
}

// Copies the outline of a document into nodes. Each function returns false for a malformed one.
class Outline {
 public:
  Outline(std::vector<Json::Node>& nodes, JsonParser::Keys opened) : nodes_(nodes), opened_(opened) {}

  // `Source` is the document or a value within it.
  template <typename Source>
  bool add_container(Source& source, bool is_object, std::string_view key, int depth) {
    const auto index = nodes_.size();
    append(is_object ? Json::Kind::object : Json::Kind::array, key, {});
    if (depth >= limits::record_depth || !opens(key)) return true;
    if (is_object) {
      ondemand::object object;
      if (source.get_object().get(object) != simdjson::SUCCESS || !add_members(object, depth + 1)) return false;
    } else {
      ondemand::array array;
      if (source.get_array().get(array) != simdjson::SUCCESS || !add_items(array, depth + 1)) return false;
    }
    nodes_[index].extent = static_cast<std::uint32_t>(nodes_.size() - index);
    return true;
  }

 private:
  // Filled in place: copying a node that was just written stalls the processor.
  void append(Json::Kind kind, std::string_view key, std::string_view raw) {
    nodes_.push_back(missing_node);
    auto& node = nodes_.back();
    node.key = key;
    node.raw = raw;
    node.kind = kind;
  }

  bool opens(std::string_view key) const {
    const auto is_it = [&](std::string_view name) {
      return name.size() == key.size() && name[0] == key[0] && name == key;
    };
    return key.empty() || opened_.empty() || std::any_of(opened_.begin(), opened_.end(), is_it);
  }

  bool add_members(ondemand::object& object, int depth) {
    for (auto member : object) {
      if (member.error() != simdjson::SUCCESS) return false;
      auto& field = member.value_unsafe();
      const char* key = field.key().raw();
      const char* key_end = key;
      while (*key_end != '"') key_end += *key_end == '\\' ? 2 : 1;
      if (!add(field.value(), {key, static_cast<std::size_t>(key_end - key)}, depth)) return false;
    }
    return true;
  }

  bool add_items(ondemand::array& array, int depth) {
    for (auto item : array) {
      if (item.error() != simdjson::SUCCESS || !add(item.value_unsafe(), {}, depth)) return false;
    }
    return true;
  }

  bool add(ondemand::value& value, std::string_view key, int depth) {
    ondemand::json_type type{};
    if (nodes_.size() >= limits::record_values || value.type().get(type) != simdjson::SUCCESS) return false;
    if (type == ondemand::json_type::object || type == ondemand::json_type::array) {
      return add_container(value, type == ondemand::json_type::object, key, depth);
    }
    auto token = value.raw_json_token();
    while (!token.empty() && static_cast<unsigned char>(token.back()) <= ' ') token.remove_suffix(1);
    if (type == ondemand::json_type::string) {
      if (token.size() < 2 || token.back() != '"') return false;
      append(Json::Kind::string, key, token.substr(1, token.size() - 2));
    } else if (type != ondemand::json_type::null) {
      append(Json::Kind::atom, key, token);
    }
    return true;
  }

  std::vector<Json::Node>& nodes_;
  JsonParser::Keys opened_;
};

}  // namespace

std::string unescape(std::string_view raw) {
  auto at = raw.find('\\');
  if (at == npos) return std::string(raw);
  // Room for the worst case, in which each two bytes are a bad escape and become the three of U+FFFD.
  std::string out(raw.size() + raw.size() / 2, '\0');
  char* end = out.data();
  for (; at != npos && at + 1 < raw.size(); at = raw.find('\\')) {
    end = std::copy_n(raw.data(), at, end);
    const char letter = raw[at + 1];
    raw.remove_prefix(at + 2);
    switch (letter) {
      case 'n': *end++ = '\n'; break;
      case 't': *end++ = '\t'; break;
      case 'r': *end++ = '\r'; break;
      case 'b': *end++ = '\b'; break;
      case 'f': *end++ = '\f'; break;
      case 'u': end = write_utf8(end, take_code_point(raw)); break;
      case 'x': end = write_utf8(end, take_hex(raw, 2).value_or(replacement_character)); break;
      case '\n': break;
      default: *end++ = letter;
    }
  }
  end = std::copy(raw.begin(), raw.end(), end);
  out.resize(static_cast<std::size_t>(end - out.data()));
  return out;
}

Json::Json() : node_(&missing_node) {}

Json Json::operator[](std::string_view name) const {
  for (const Json member : *this) {
    const std::string_view key = member.node_->key;
    if (key.size() == name.size() && (name.empty() || key[0] == name[0]) && key == name) return member;
  }
  return {};
}

std::string Json::key() const {
  return unescape(node_->key);
}

std::string Json::text() const {
  return is_string() ? unescape(raw()) : std::string();
}

std::string Json::ends(std::size_t bytes_each) const {
  if (raw().size() <= 2 * bytes_each) return text();
  // The tail starts at a line, so that it cannot start within an escape.
  const auto tail = std::min(raw().find("\\n", raw().size() - bytes_each), raw().size());
  return unescape(raw().substr(0, bytes_each)) + '\n' + unescape(raw().substr(tail));
}

std::optional<std::int64_t> Json::integer() const {
  return text::to_integer(raw());
}

struct JsonParser::State {
  ondemand::parser parser;
  std::vector<Json::Node> nodes;
  std::string copy;

  std::string_view keep(std::string text) {
    copy = std::move(text);
    copy.append(padding, ' ');
    return {copy.data(), copy.size() - padding};
  }
};

JsonParser::JsonParser() : state_(std::make_unique<State>()) {}
JsonParser::~JsonParser() = default;

Json JsonParser::parse(std::string_view text, Keys opened) {
  text = text::trim(text);
  const bool is_object = text.starts_with('{') && text.ends_with('}');
  if (!is_object && !(text.starts_with('[') && text.ends_with(']'))) return {};

  ondemand::document document;
  auto error = state_->parser.iterate(text.data(), text.size(), text.size() + padding).get(document);
  if (error == simdjson::UTF8_ERROR) {
    text = state_->keep(text::valid_utf8(text));
    error = state_->parser.iterate(text.data(), text.size(), text.size() + padding).get(document);
  }
  state_->nodes.clear();
  if (error != simdjson::SUCCESS || !Outline(state_->nodes, opened).add_container(document, is_object, {}, 0))
    return {};
  const bool at_end = document.current_location().error() == simdjson::OUT_OF_BOUNDS;
  return at_end ? Json(state_->nodes.data()) : Json();
}

Json JsonParser::parse_copy(std::string_view text, Keys opened) {
  return parse(state_->keep(std::string(text)), opened);
}

}  // namespace sandcast::history
