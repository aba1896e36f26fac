#include "forge/table.hpp"

#include <algorithm>

#include "model/rules_file.hpp"

namespace sandcast::forge {

const Node& table() {
  static const Node read = rules_file("forge.toml");
  return read;
}

bool is_listed(std::string_view list, std::string_view text) {
  const auto& items = table().at(list).items;
  return std::any_of(items.begin(), items.end(), [&](const Node& item) { return item.text == text; });
}

bool serves_command(std::string_view words) {
  const auto& starts = table()["commands"].items;
  return std::any_of(starts.begin(), starts.end(),
                     [&](const Node& start) { return words == start.text || words.starts_with(start.text + " "); });
}

Strings commands_using(Verb verb) {
  return table()["prompts"][name_of(verb)].strings();
}

std::optional<Verb> verb_of_push_option(std::string_view option) {
  for (const Node& row : table()["push_options"].items) {
    const bool matches =
        row.key.ends_with('*') ? option.starts_with(row.key.substr(0, row.key.size() - 1)) : option == row.key;
    if (matches) return verb_named(row.text);
  }
  return std::nullopt;
}

}  // namespace sandcast::forge
