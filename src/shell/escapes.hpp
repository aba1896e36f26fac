// Backslash escapes, as $'...', `printf` and `echo -e` read them.
#pragma once

#include <string>
#include <string_view>

namespace sandcast::shell {

// `echo` writes an octal byte as \0NNN, the others as \NNN.
enum class Octal : bool { plain, after_zero };

std::string decode_escapes(std::string_view text, Octal octal = Octal::plain);

}  // namespace sandcast::shell
