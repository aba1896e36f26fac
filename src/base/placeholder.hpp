// The file that `sandcast run` puts where a guarded one is missing, and how to tell it from one of the user's.
#pragma once

#include <ctime>
#include <string>
#include <string_view>

namespace sandcast {

// Its time of change, which any write replaces.
inline constexpr std::time_t placeholder_time = 315'532'802;

// What means the same as the file's absence to the tools that read it.
std::string_view placeholder_content(const std::string& place);

// Follows no last link.
bool is_placeholder_file(const std::string& place);

}  // namespace sandcast
