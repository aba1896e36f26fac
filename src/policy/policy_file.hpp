// sandcast.toml: the portable policy with the user's decisions.
#pragma once

#include <string>
#include <string_view>

#include "model/policy.hpp"

namespace sandcast::policy {

inline constexpr const char* policy_file_name = "sandcast.toml";

struct PolicyFile {
  Policy policy;
  Strings accepted;  // portable ids of review items
  Strings refused;
  Strings expect_works;  // commands that `check` holds the policy to
  Strings expect_blocked;
};

// An InputError with `path`, the line and a remedy for anything malformed.
PolicyFile parse_policy_file(std::string_view text, const std::string& path);

std::string format_policy_file(const PolicyFile& file);

}  // namespace sandcast::policy
