// SHA-256 (FIPS 180-4), for recognising content that the user has accepted.
#pragma once

#include <string>
#include <string_view>

namespace sandcast {

// The digest as 64 lower-case hexadecimal digits.
std::string sha256(std::string_view bytes);

}  // namespace sandcast
