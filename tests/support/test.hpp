// What every unit test includes: doctest, able to print strings, and a typical site.
#pragma once

#include <doctest/doctest.h>

#include <ostream>
#include <string>

#include "model/site.hpp"

namespace sandcast::test {

// A developer at /home/dev with an ordinary repository at /home/dev/project.
inline Site example_site(Platform platform = Platform::linux_os) {
  Site site{.platform = platform, .home = "/home/dev", .workspace = "/home/dev/project", .on_disk = true};
  site.repository = {
      .root = site.workspace, .git_dir = site.workspace + "/.git", .common_dir = site.workspace + "/.git"};
  return site;
}

}  // namespace sandcast::test
