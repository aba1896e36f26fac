// Sends a command's writes to overlays and an empty /tmp, and says afterwards what they were.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/unique_fd.hpp"
#include "sandbox/linux/mounts.hpp"
#include "sandbox/sandbox.hpp"

namespace sandcast::sandbox {

class Ephemeral {
 public:
  // Its files lie below `state_dir`, where those of killed runs are cleared first. `keep_dir`, if given, must be
  // missing or empty.
  Ephemeral(const std::string& state_dir, std::string keep_dir);

  // Adds the mounts that must come before the layers.
  void prepare(const Layout& layout, MountScript& script);

  // In order of path. Saves each new or changed file in `keep_dir`, below its absolute path.
  std::vector<Change> collect();

 private:
  struct Overlay {
    std::string original;
    std::string upper;  // a folder of changes, or the copy of a single file
  };
  void add_overlay(const Layer& layer, MountScript& script);
  void compare(const std::string& upper, const std::string& original, bool had_parent, bool replaces);
  void note(Change::Kind kind, const std::string& upper, const std::string& original);

  std::string keep_dir_;
  UniqueFd in_use_;
  std::optional<TempDir> scratch_;
  std::vector<Overlay> overlays_;
  std::vector<Change> changes_;
  Strings placeholders_;
};

}  // namespace sandcast::sandbox
