// Collects gaps so that each problem is told once, with a few examples, however many rules it concerns.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/policy.hpp"

namespace sandcast::targets {

class GapList {
 public:
  // The examples take the place of "{}" in the text.
  void add(std::string_view code, std::string_view text, std::string_view example = "");
  void append_to(std::vector<Gap>& gaps) const;

 private:
  struct Item {
    Gap gap;
    Strings examples;
  };
  std::vector<Item> items_;
};

// The loopback connections and sockets of a policy, which neither agent's Linux sandbox can allow singly.
void tell_linux_limits(const Policy& policy, const Site& site, GapList& gaps);

// An error's message on one line, without its remedy.
std::string problem_of(const std::exception& error);

}  // namespace sandcast::targets
