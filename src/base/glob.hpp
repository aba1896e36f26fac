// Wildcard matching in time proportional to pattern length times text length, whatever the input.
#pragma once

#include <string>
#include <string_view>

namespace sandcast::glob {

bool has_wildcard(std::string_view pattern);
// Something that the pattern matches.
std::string example_of(const std::string& pattern);
// The pattern that matches this text alone.
std::string escaped(std::string_view text);

// `*`, `?`, `[a-z]`, `[!a]` and `\x`, where a slash is an ordinary character.
bool matches(std::string_view pattern, std::string_view text);

// The same per path component; a component `**` stands for any number of them.
bool matches_path(std::string_view pattern, std::string_view path);

// Whether the pattern matches `path` or one of its ancestors.
bool covers_path(std::string_view pattern, std::string_view path);

}  // namespace sandcast::glob
