// The two ways a run ends early. A bad log record is neither: it is counted and skipped.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace sandcast {

// Something the user can mend. Reads "PLACE: PROBLEM", then the remedy on a line of its own.
class InputError : public std::runtime_error {
 public:
  // `place` is a file, "file:line" or an option; it may be empty.
  InputError(std::string_view place, std::string_view problem, std::string_view remedy);
};

// A system call failed. Reads "cannot ACTION: REASON".
class SystemError : public std::runtime_error {
 public:
  SystemError(std::string_view action, int error_number);
  int error_number() const { return error_number_; }

 private:
  int error_number_;
};

}  // namespace sandcast
