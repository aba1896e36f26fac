// The two ways a run ends early. A bad log record is neither: it is counted and skipped.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace sandcast {

// What a message is about: a file, an option or nothing, and a line of that file if one is known.
struct Place {
  Place() = default;
  Place(std::string_view what, std::size_t at = 0) : name(what), line(at) {}
  Place(const std::string& what) : name(what) {}
  Place(const char* what) : name(what) {}

  std::string name;
  std::size_t line = 0;

  // "PLACE: PROBLEM", or the problem alone.
  std::string with(std::string_view problem) const;
  bool operator==(const Place&) const = default;
};

// Something the user can mend. Reads "PLACE: PROBLEM", then the remedy on a line of its own.
class InputError : public std::runtime_error {
 public:
  InputError(Place place, std::string_view problem, std::string_view remedy);

  const Place& place() const { return place_; }
  const std::string& problem() const { return problem_; }
  const std::string& remedy() const { return remedy_; }
  std::string without_remedy() const { return place_.with(problem_); }

 private:
  Place place_;
  std::string problem_;
  std::string remedy_;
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
