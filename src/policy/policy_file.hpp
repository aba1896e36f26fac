// sandcast.toml: the portable policy with the user's decisions.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "model/policy.hpp"

namespace sandcast::policy {

inline constexpr const char* policy_file_name = "sandcast.toml";

// The newest that is read. A file is written in the oldest version that has all its kinds of rule.
inline constexpr int policy_file_version = 2;

// What a person wrote around one table, key or list entry, without the leading "#".
struct Remark {
  Strings above;
  std::string beside;

  bool operator==(const Remark&) const = default;
};

struct PolicyFile {
  Policy policy;    // a rule's reason is the comment beside it
  Policy accepted;  // review items, from their ids
  Policy refused;
  Strings expect_works;  // commands that `check` holds the policy to
  Strings expect_blocked;
  std::map<std::string, Remark> remarks;  // by what they belong to, so that rewriting the file keeps them
};

// An InputError with `path`, the line and a remedy for anything malformed.
PolicyFile parse_policy_file(std::string_view text, const std::string& path);

// Sorted, one entry a line, so that a change of one rule is a change of one line.
std::string format_policy_file(const PolicyFile& file);

}  // namespace sandcast::policy
