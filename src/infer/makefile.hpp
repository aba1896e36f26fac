// A Makefile's variables and rules, read without running anything. What only running could tell is left as a shell
// substitution or an unresolved mark.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "infer/run.hpp"

namespace sandcast::infer {

struct MakeRule {
  Strings prerequisites;
  Strings recipe;  // not yet expanded
};

struct Makefile {
  // `overrides` are the command line's NAME=value words.
  Makefile(const Run& run, const std::string& file, const Environment& overrides);

  // `automatic` holds $@, $< and the like, by their sign.
  std::string expand(const Run& run, std::string_view text, const Environment& automatic = {}) const;

  Environment variables;
  Strings exported;
  std::map<std::string, MakeRule, std::less<>> rules;  // patterns too
  std::string default_goal;
  Strings commands_run_when_read;
  Strings unseen_includes;
  bool generated = false;  // by CMake or Automake, and so not read
};

}  // namespace sandcast::infer
