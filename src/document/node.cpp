#include "document/node.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sandcast {

const Node& Node::operator[](std::string_view name) const {
  static const Node nothing;
  if (kind != Kind::table) return nothing;
  const auto found = std::find_if(items.rbegin(), items.rend(), [&](const Node& item) { return item.key == name; });
  return found == items.rend() ? nothing : *found;
}

const Node& Node::at(std::string_view dotted) const {
  const auto dot = dotted.find('.');
  const Node& first = (*this)[dotted.substr(0, dot)];
  return dot == std::string_view::npos ? first : first.at(dotted.substr(dot + 1));
}

Strings Node::strings() const {
  Strings found;
  for (const auto& item : items) {
    if (kind == Kind::list && item.kind == Kind::string) found.push_back(item.text);
  }
  return found;
}

Strings Node::texts() const {
  Strings found;
  if (!text.empty()) found.push_back(text);
  for (const auto& item : items) {
    if (kind == Kind::list && !item.text.empty()) found.push_back(item.text);
  }
  return found;
}

void Node::merge(const Node& stronger) {
  if (!stronger.present()) return;
  if (kind != Kind::table || stronger.kind != Kind::table) {
    *this = stronger;
    return;
  }
  for (const auto& item : stronger.items) {
    const auto ours = std::find_if(items.begin(), items.end(), [&](const Node& own) { return own.key == item.key; });
    if (ours == items.end()) {
      items.push_back(item);
    } else {
      ours->merge(item);
    }
  }
}

std::string as_json(const Node& node) {
  if (node.kind == Node::Kind::string) return string_literal(node.text);
  if (node.kind == Node::Kind::number || node.kind == Node::Kind::boolean) return node.text;
  if (node.kind != Node::Kind::list && node.kind != Node::Kind::table) return "null";
  Strings members;
  for (const Node& item : node.items)
    members.push_back((node.kind == Node::Kind::table ? string_literal(item.key) + ":" : "") + as_json(item));
  return node.kind == Node::Kind::table ? "{" + text::join(members, ",") + "}" : "[" + text::join(members, ",") + "]";
}

std::string_view line_end_of(std::string_view text) {
  const auto end = text.find('\n');
  return end != std::string_view::npos && end > 0 && text[end - 1] == '\r' ? "\r\n" : "\n";
}

std::string string_literal(std::string_view text) {
  const auto is_special = [](unsigned char c) { return c < 0x20 || c == 0x7F || c == '"' || c == '\\'; };
  const auto plain = static_cast<std::size_t>(std::find_if(text.begin(), text.end(), is_special) - text.begin());
  std::string result;
  result.reserve(text.size() + 2);
  result.append(1, '"').append(text.substr(0, plain));
  for (const char c : text.substr(plain)) {
    if (const auto byte = static_cast<unsigned char>(c); byte < 0x20 || byte == 0x7F) {
      result += fmt::format("\\u{:04x}", byte);
      continue;
    }
    if (c == '"' || c == '\\') result += '\\';
    result += c;
  }
  result += '"';
  return result;
}

}  // namespace sandcast
