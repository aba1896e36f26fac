// Whether a push only advances a branch. The sandbox supplies the commits between the old and the new one, and each is
// known by the hash of its content, so nothing in the project's repository has to be opened or believed.
#pragma once

#include <map>
#include <string>

#include "broker/outside.hpp"

namespace sandcast::broker {

inline constexpr std::size_t max_proof_bytes = std::size_t{16} << 20U;

// The contents in what `git cat-file --batch` printed. A StreamError if it is malformed or holds too many.
std::vector<std::string_view> commits_in(std::string_view batch);
Strings parents_in(std::string_view commit);

class Ancestry {
 public:
  Ancestry(std::string_view batch, bool uses_sha256, const Outside& outside);

  bool descends(const std::string& newer, const std::string& older) const;

 private:
  std::map<std::string, Strings> parents_;
};

}  // namespace sandcast::broker
