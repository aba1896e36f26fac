#include <algorithm>
#include <cctype>

#include "base/glob.hpp"
#include "shell/arithmetic.hpp"
#include "shell/expander.hpp"

namespace sandcast::shell {
namespace {

// Lengths and offsets count characters, and which those are depends on the locale.
bool is_exact_ascii(const Word& word) {
  return is_exact(word) && std::all_of(word.text.begin(), word.text.end(), [](char c) { return (c & 0x80) == 0; });
}

// Length of the longest or shortest match at one end of `text`.
std::size_t matched_length(std::string_view text, std::string_view pattern, bool at_end, bool longest, Budget& budget) {
  if (pattern.find_first_of("*?[\\") == npos) {
    budget.spend(pattern.size());
    return (at_end ? text.ends_with(pattern) : text.starts_with(pattern)) ? pattern.size() : npos;
  }
  const bool stretches = text::contains(pattern, "*");
  const std::size_t most = stretches ? text.size() : std::min(text.size(), pattern.size());
  for (std::size_t i = 0; i <= most; ++i) {
    const std::size_t length = longest ? most - i : i;
    budget.spend((length + 1) * pattern.size());
    if (glob::matches(pattern, text.substr(at_end ? text.size() - length : 0, length))) return length;
  }
  return npos;
}

std::string replaced(std::string_view text, std::string_view operation, std::string_view pattern,
                     std::string_view replacement, Budget& budget) {
  const char kind = operation[0];
  if (kind != '/' || operation == "/#" || operation == "/%") {
    const bool at_end = operation.back() == '%';
    const std::size_t length = matched_length(text, pattern, at_end, operation.size() == 2, budget);
    if (length == npos) return std::string(text);
    return at_end ? std::string(text.substr(0, text.size() - length)).append(replacement)
                  : std::string(replacement).append(text.substr(length));
  }
  std::string result;
  while (!text.empty()) {
    const std::size_t length = matched_length(text, pattern, false, true, budget);
    const bool found = length != npos && length > 0;
    budget.spend(found ? replacement.size() : 1);
    result += found ? replacement : text.substr(0, 1);
    text.remove_prefix(found ? length : 1);
    if (found && operation == "/") break;
  }
  return result.append(text);
}

void change_case(std::string& text, std::string_view operation) {
  for (char& c : text) {
    const auto byte = static_cast<unsigned char>(c);
    c = static_cast<char>(operation[0] == '^' ? std::toupper(byte) : std::tolower(byte));
    if (operation.size() == 1) return;
  }
}

}  // namespace

Expander::Values Expander::look_up(const Expansion& expansion) {
  std::string name = expansion.name;
  const std::string_view subscript = expansion.subscript.bare();
  const bool whole_array = subscript == "@" || subscript == "*";
  if (expansion.prefix == '!' && !whole_array) name = context_.value(name).text;
  const auto variable = context_.find(name);
  const bool list = whole_array || name == "@" || name == "*";
  Values values{.list = list, .joined = subscript == "*" || name == "*", .unknown = !variable};
  const bool element = !list && !expansion.subscript.pieces.empty();
  const Word key = element ? context_.key_for(variable.get(), word(expansion.subscript)) : Word{"0"};
  if (variable && variable->array) context_.budget.spend(weight_of(variable->values) / 16);
  if (!variable) {
    values.words = {context_.presumed_value(name)};
  } else if (expansion.prefix == '!' && whole_array) {
    for (const auto& each : variable->keys) values.words.push_back({each});
    if (!all_exact(variable->values)) values.words = {unresolved()};
  } else if (list || (!variable->array && key.text == "0")) {
    values.words = variable->values;
  } else if (!key.known() || (variable->array && !variable->associative && !all_exact(variable->values))) {
    values.words = {unresolved()};
  } else if (variable->array) {
    const auto found = std::find(variable->keys.begin(), variable->keys.end(), key.text);
    if (found != variable->keys.end()) values.words = {*(variable->values.begin() + (found - variable->keys.begin()))};
  }
  context_.budget.spend(weight_of(values.words));
  return values;
}

// The operators that test whether a parameter is set. True when the operand has taken its place.
bool Expander::add_default(const Piece& piece, Values& values, Place place, Fields& fields) {
  const Expansion& expansion = *piece.expansion;
  const Term& operand = expansion.operands[0];
  const char kind = expansion.operation.back();
  const bool colon = expansion.operation.size() == 2;
  const bool one = values.words.size() == 1;
  if (kind == '?') return false;
  if (one && values.words[0] == unresolved() && (kind == '+' || (colon && !values.unknown))) {
    word(operand);  // it may be used, so its substitutions count
    return false;
  }
  if (values.unknown) ++context_.guesses;
  const bool missing = values.unknown || values.words.empty() || (colon && one && values.words[0].text.empty());
  if (missing == (kind == '+')) {
    if (missing) values.words.clear();
    return false;
  }
  if (kind == '=') {
    values.words = {word(operand)};
    if (is_name(expansion.name)) context_.assign(expansion.name, values.words[0]);
    return false;
  }
  if (piece.quoted) fields.add("", true);
  add_term(operand, splits(place) ? Place::operand : place, fields);
  return true;
}

void Expander::slice(const Expansion& expansion, Values& values) {
  const auto number = [&](std::size_t i) { return calculate(word(expansion.operands[i]).text, context_); };
  // zsh's ${x:h} and ${x:t} come out unresolved here, since nobody has set `h` or `t`.
  auto offset = number(0);
  const auto count = expansion.operands.size() > 1 ? number(1) : std::optional<std::int64_t>(max_command_bytes);
  if (values.list && !is_name(expansion.name)) values.words.insert(values.words.begin(), context_.value("0"));
  if (values.words.empty()) return;
  if (!offset || !count || (values.list ? values.unknown : !is_exact_ascii(values.words[0]))) {
    values.words = {unresolved()};
    return;
  }
  const auto cut = [&](auto& items) {
    const auto size = static_cast<std::int64_t>(items.size());
    const std::int64_t from = *offset < -size ? size : *offset < 0 ? *offset + size : std::min(*offset, size);
    const std::int64_t to = *count < 0 ? std::max(from, size + *count) : from + std::min(*count, size - from);
    items = {items.begin() + from, items.begin() + to};
  };
  values.list ? cut(values.words) : cut(values.words[0].text);
}

void Expander::transform(const Expansion& expansion, Values& values) {
  const std::string& operation = expansion.operation;
  const Word wanted = pattern(expansion.operands[0]);
  const Word replacement = expansion.operands.size() > 1 ? word(expansion.operands[1]) : Word{};
  const bool cases = operation[0] == '^' || operation[0] == ',';
  for (auto& value : values.words) {
    if (!value.known() && operation[0] == '%' && wanted.known() && wanted.text.starts_with('.')) {
      // Dropping an extension leaves the known folders in front as they are.
      value.text.resize(value.text.find(unresolved_mark) + 1);
    } else if (!value.known() || !is_exact(wanted) ||
               std::max(value.text.size(), wanted.text.size()) > max_matched_bytes || (cases && !wanted.text.empty())) {
      value = unresolved();
    } else if (cases) {
      change_case(value.text, operation);
    } else {
      value.text = replaced(value.text, operation, wanted.text, replacement.text, context_.budget);
      if (value.pattern && !glob::has_wildcard(value.text)) value = unresolved();
    }
  }
}

void Expander::add_parameter(const Piece& piece, Place place, Fields& fields) {
  const Expansion& expansion = *piece.expansion;
  const std::string& operation = expansion.operation;
  Values values = look_up(expansion);
  if (expansion.prefix == '#') {
    if (!values.list) values.words.resize(1);
    const bool counted = values.list ? all_exact(values.words) : is_exact_ascii(values.words[0]);
    const std::size_t length = values.list ? values.words.size() : values.words[0].text.size();
    values = {.words = {counted ? Word{std::to_string(length)} : unresolved()}};
  } else if (operation == ":") {
    slice(expansion, values);
  } else if (operation.find_first_of("-=+?") != npos) {
    if (add_default(piece, values, place, fields)) return;
  } else if (!operation.empty()) {
    transform(expansion, values);
  }

  const bool separate = values.list && splits(place) && !(values.joined && piece.quoted);
  if (piece.quoted && !separate) fields.add("", true);
  const std::string glue = values.joined ? context_.value("IFS").text.substr(0, 1) : " ";
  for (std::size_t i = 0; i < values.words.size(); ++i) {
    if (i > 0 && separate) fields.end_field();
    if (i > 0 && !separate) fields.add(glue, true);
    add_value(values.words[i], piece.quoted, place, fields);
  }
}

}  // namespace sandcast::shell
