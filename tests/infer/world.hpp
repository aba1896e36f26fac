// A home and a project in memory, and expectations about a command there, as docs/knowledge.md words them.
#pragma once

#include <string>
#include <string_view>

#include "infer/infer.hpp"
#include "support/test.hpp"

namespace sandcast::test {

struct World {
  // File names are portable paths, or relative to the project. ".git/index" lists the tracked files.
  explicit World(const Environment& files = {}, Platform platform = Platform::linux_os);

  Inference infer(std::string_view command) const;
  // The one need of this kind and target; fails the test when there is none.
  Need need(std::string_view command, NeedKind kind, std::string_view target) const;
  // Checks "COMMAND => EXPECTATION, ...".
  void check(std::string_view example) const;

  MemoryDisk disk;
  Site site;
  infer::Options options;
  std::string cwd;
  Strings seen_remotes;
  bool disk_is_current = true;
};

// A project of which only the logs are left.
World world_without_checkout();

}  // namespace sandcast::test
