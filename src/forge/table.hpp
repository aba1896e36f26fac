// rules/forge.toml, which is read on first use.
#pragma once

#include <optional>
#include <string_view>

#include "document/node.hpp"
#include "model/forge.hpp"

namespace sandcast::forge {

const Node& table();
// Whether a list of the table, such as "graphql.inside", holds this text.
bool is_listed(std::string_view list, std::string_view text);

// Whether the broker serves commands that start with these words.
bool serves_command(std::string_view words);
// Starts of commands that use this verb.
Strings commands_using(Verb verb);
std::optional<Verb> verb_of_push_option(std::string_view option);

}  // namespace sandcast::forge
