// An Enforced as a profile for macOS's sandbox-exec, in which the last rule that matches wins.
#pragma once

#include <string>
#include <string_view>

#include "base/disk.hpp"
#include "model/enforced.hpp"

namespace sandcast::seatbelt {

// A whole profile, which denies by default. Seatbelt knows no host names: in `listed` mode the only way out is
// `proxy_port` on loopback, and with 0 there is none.
std::string profile(const Enforced& enforced, int proxy_port);

// Only the rules on files, to follow a profile's `(deny default)`.
std::string file_rules(const FileRules& files);

// Seatbelt compares resolved paths. Each guard is repeated where it leads, and each grant moves there, unless a
// command could have made the link.
FileRules with_links_followed(FileRules files, const Disk& disk);
// The same for the sockets too.
Enforced with_links_followed(Enforced enforced, const Disk& disk);

// Adds the `system` needs that a rule meets by allowing this operation on a name, which may end in "*".
void note_allowed(std::string_view operation, std::string_view name, Enforced& enforced);

// Any text as one string of the profile language.
std::string quote(std::string_view text);

// A wildcard path, with all below it, as a regular expression; and back, giving "" for any other expression.
std::string regex_of(std::string_view pattern);
std::string pattern_of(std::string_view regex);

}  // namespace sandcast::seatbelt
