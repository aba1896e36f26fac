// The knowledge files: the built-in ones, each program parsed on first use, and the user's, checked at once.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/embedded.hpp"
#include "infer/entry.hpp"

namespace sandcast::infer {

inline constexpr int knowledge_format = 1;

// Safe to share between threads.
class Knowledge {
 public:
  // The files must outlive this object. A fault in `user_folder` is an InputError.
  Knowledge(const std::vector<embedded::File>& built_in, const std::string& user_folder);
  ~Knowledge();

  // A program by any of its names, or a shared table by "@name". Null when there is none.
  const Entry* find(std::string_view name) const;

  // Every TOOL of a {registry:TOOL} placeholder, sorted.
  Strings registry_tools() const;
  // Those of every `off:` mark, sorted.
  std::vector<SetVariable> off_switches() const;

  // Parses everything. One message for each fault in a built-in file, including those that only built-in files can
  // have: a name described twice, a program without examples.
  Strings lint() const;
  // Every table that parses.
  std::vector<const Table*> tables() const;

 private:
  Strings words_after(std::string_view opening, std::string_view ends) const;

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sandcast::infer
