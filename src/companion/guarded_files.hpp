// Changes to guarded files that git tracks. Each is made only once a person has seen and confirmed that very change.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "companion/service_request.hpp"

namespace sandcast::companion {

// More than this nobody would read before confirming.
inline constexpr std::size_t max_guarded_bytes = 60'000;
inline constexpr std::size_t max_guarded_changes = 64;

struct FileVersion {
  std::string mode;  // as git writes it; empty when there is no such file
  std::string content;

  bool operator==(const FileVersion&) const = default;
};
// Follows no link on the way. The mode is "other" for what git could not hold as a file or link, or is too large.
FileVersion version_on_disk(const std::string& place);

struct GuardedChange {
  std::string place;
  FileVersion before;
  FileVersion after;

  std::string digest() const;
};

// Returns if all are confirmed for this call. Otherwise keeps them for the person to look at, and throws a Refusal.
void require_confirmed(const std::vector<GuardedChange>& changes, const ServiceRequest& request);
// Those that were kept under these digests; nothing if one is gone.
std::optional<std::vector<GuardedChange>> kept_changes(const std::string& folder, const Strings& digests);

// The words are "check" or "write", and then each file's path, mode and content.
void serve_guarded_files(const ServiceRequest& request);

}  // namespace sandcast::companion
