// The format of sandcast's own records: "sandcast KIND VERSION", then a row a line with tabs between its fields.
// Unlike JSON it holds any path, since a path need not be UTF-8.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace sandcast {

using Rows = std::vector<Strings>;

std::string format_rows(std::string_view kind, const Rows& rows);

// An InputError naming `path` when it is of another kind or a newer version. No row is empty.
Rows parse_rows(std::string_view kind, std::string_view content, const std::string& path);

[[noreturn]] void fail_as_damaged(std::string_view kind, const std::string& path);

}  // namespace sandcast
