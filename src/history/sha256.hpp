// SHA-256, only to recognise a project by the hash that Gemini CLI names its folder after. Nothing secret rests on it.
#pragma once

#include <string>
#include <string_view>

namespace sandcast::history {

std::string sha256_hex(std::string_view text);

}  // namespace sandcast::history
