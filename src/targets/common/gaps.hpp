// Collects gaps so that each problem is told once, with a few examples, however many rules it concerns.
#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "model/gap.hpp"
#include "model/policy.hpp"

namespace sandcast::targets {

class GapList {
 public:
  // The examples take the place of "{}" in the text.
  void add(GapKind kind, std::string_view text, std::string_view example = "", const Place& place = {});
  // The example is the error without its remedy.
  void add(GapKind kind, std::string_view text, const InputError& error);
  void append_to(std::vector<Gap>& gaps) const;

 private:
  struct Item {
    Gap gap;
    Strings examples;  // those that are only counted are empty
    std::set<std::string> seen;
  };
  std::vector<Item> items_;
};

// Enough of a user's rule for a command to find it by. The values of its options, which may be secrets, are left out.
std::string brief_command(std::string_view rule);

// The loopback connections and sockets of a policy, which neither agent's Linux sandbox can allow singly.
void tell_linux_limits(const Policy& policy, const Site& site, GapList& gaps);
// What git's config names cannot be guarded while git does not answer.
void tell_git_problem(const Site& site, const Disk& disk, GapList& gaps);

}  // namespace sandcast::targets
