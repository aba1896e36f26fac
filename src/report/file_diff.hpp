// A change to a file as a diff that is safe to show. A config may hold secrets under any name, so no unchanged line is
// printed, and a value that a changed line merely carries along is elided.
#pragma once

#include <string>

#include "apply/changes.hpp"
#include "model/site.hpp"
#include "report/terminal.hpp"

namespace sandcast::report {

// The hunks alone. Each is headed by its line numbers and the keys that it lies under.
std::string hunks_of(const apply::FileChange& change, const Style& style);

// A heading with the file and the purpose of the change, then its hunks.
std::string file_diff(const apply::FileChange& change, const Site& site, const Style& style);

// Whether a path lies in sandcast's state folder, or is that folder.
bool is_own_record(const std::string& path, const Site& site);

// From the project or the home, and safe to print.
std::string shown_path(const std::string& path, const Site& site);

}  // namespace sandcast::report
