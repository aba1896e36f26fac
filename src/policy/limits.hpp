// The limits of rules/limits.toml: what is never granted, and which hosts deserve a warning.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/policy.hpp"

namespace sandcast::policy {

// Why this grant can never be made, whoever asks: it is malformed, guarded, a whole home or container folder,
// a wildcard or metadata host, or a general program run outside by wildcard. Nothing when it may be.
std::optional<std::string> why_never(const Rule& grant, const Site& site, const Disk& disk, const Policy& guards);

// Whether a person confirms each use of an exclusion: if it says so, or whatever it says.
bool must_ask(const Rule& exclusion);

// Whether a program can be made to run or read anything: bash, python3.12, curl.
bool is_general_program(std::string_view name);

// Whether a command is one of the filters with nothing but harmless options: `head -5`, `wc -l`.
bool is_plain_filter(const Strings& words);

// How data could leave through this host, if it is known to take uploads.
std::optional<std::string> upload_channel(std::string_view host);

// A tunnel, paste or webhook site: made for receiving data.
bool is_drop_site(std::string_view host);

}  // namespace sandcast::policy
