// One version of a project's shared files, and the sandboxes that it gives a developer who has nothing else.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "audit/setup.hpp"
#include "policy/in_force.hpp"
#include "targets/target.hpp"

namespace sandcast::audit {

inline constexpr std::array both_platforms{Platform::linux_os, Platform::macos};

// A set-up, with the disk on which it holds.
struct Sandbox {
  MemoryDisk disk;
  Setup setup;
};

class SharedVersion {
 public:
  // `files` lie as ProjectFiles lays them out. An InputError for a malformed sandcast.toml.
  SharedVersion(const Disk& files, targets::Options rendering);

  const Disk& files() const { return files_; }
  const std::optional<policy::PolicyFile>& policy_file() const { return policy_file_; }
  // As for a developer who has accepted the file, with the built-in guards of both platforms.
  const policy::PolicyInForce& in_force() const { return in_force_; }
  const Policy& policy() const { return in_force_.portable; }

  // The target's main config, present or not.
  static std::string config_of(std::string_view target);
  bool has_config(std::string_view target) const;

  // Under the project's own config, once the developer has trusted the project and the granted folders exist.
  Sandbox configured(std::string_view target, Platform platform) const;
  // Under the config that `apply --scope project` would write on `written_on` if the project had none.
  Sandbox rendered(std::string_view target, Platform platform, Platform written_on) const;

 private:
  MemoryDisk machine() const;

  const Disk& files_;
  targets::Options rendering_;
  std::optional<policy::PolicyFile> policy_file_;
  policy::PolicyInForce in_force_;
};

}  // namespace sandcast::audit
