// The commands that a project's files lead one to expect, for a project with no history; see rules/seeds.toml.
#pragma once

#include <string>
#include <vector>

#include "model/site.hpp"

namespace sandcast::analysis {

struct Seed {
  std::string command;
  std::string folder;
};

// For the project's root, and for folders up to two levels below that git tracks files in.
std::vector<Seed> seeds_of(const Site& site, const Disk& disk);

}  // namespace sandcast::analysis
