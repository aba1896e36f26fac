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
  bool trusted = false;  // it is the content that the user last accepted
  std::string text;      // the bytes that `file` and `trusted` speak of
  // If it is not: what they did accept. Its guards still hold, and so do the grants that the two have in common.
  std::optional<PolicyFile> last_accepted;
  bool is_missing = false;  // as on an older branch; `file` and `text` are then the accepted ones
  bool lacks_copy = false;  // an older sandcast recorded its acceptance, and not its content

  // The digits of its fingerprint that --trust-policy takes.
  std::string short_fingerprint() const;
};

std::optional<ProjectPolicy> load_project_policy(const Site& site, const Disk& disk);

// A file that the user names, and that so needs no acceptance.
PolicyFile load_given_policy(const std::string& path);

// The content's SHA-256, whatever line ends git gave it on checkout.
std::string fingerprint_of(std::string_view policy_text);

// The files in the user's state folder which say that they accepted this content: one for the repository, and a copy of
// the content for this checkout.
struct Acceptance {
  std::string path;
  std::string content;
};
Acceptance acceptance_of(const Site& site, const Disk& disk, std::string_view policy_text);
Acceptance accepted_copy(const Site& site, const Disk& disk, std::string_view policy_text);

}  // namespace sandcast::policy
