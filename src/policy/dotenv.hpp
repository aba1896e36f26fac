// Opening one dot-env file of the project for reading, and keeping track of the credentials in it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/policy.hpp"

namespace sandcast::policy {

bool is_dotenv_name(std::string_view name);

// The keys whose names or values look like live credentials, in the file's order.
Strings credential_keys(std::string_view content);
Strings credential_keys(const Rule& dotenv, const Site& site, const Disk& disk);
// As a sentence, without its full stop.
std::string describe_keys(const Strings& keys);

// Narrows the read guards so that they pass over the files that `policy` opens, which stay read-only.
void open_dotenv_files(Policy& guards, const Policy& policy, const Site& site, const Disk& disk);

// The keys that the user was shown on accepting, kept in the state folder. Nothing if they have not been shown any.
std::string shown_keys_path(const Rule& dotenv, const Site& site, const Disk& disk);
std::string shown_keys_record(const Strings& keys);
std::optional<Strings> shown_keys(const Rule& dotenv, const Site& site, const Disk& disk);

}  // namespace sandcast::policy
