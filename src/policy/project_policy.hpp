// A project's sandcast.toml, and whether the user has accepted it. One that came with a clone or a pull has not been.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/disk.hpp"
#include "policy/policy_file.hpp"

namespace sandcast::policy {

struct ProjectPolicy {
  std::string path;
  PolicyFile file;
  bool trusted = false;  // until then only its guards and refusals count
  std::string text;      // the bytes that `file` and `trusted` speak of

  // The digits of its fingerprint that --trust-policy takes.
  std::string short_fingerprint() const;
};

std::optional<ProjectPolicy> load_project_policy(const Site& site, const Disk& disk);

// A file that the user names, and that so needs no acceptance.
PolicyFile load_given_policy(const std::string& path);

// The content's SHA-256, whatever line ends git gave it on checkout.
std::string fingerprint_of(std::string_view policy_text);

// The file, in the user's state folder, whose presence says that they accepted this content for this repository.
struct Acceptance {
  std::string path;
  std::string content;
};
Acceptance acceptance_of(const Site& site, const Disk& disk, std::string_view policy_text);

}  // namespace sandcast::policy
