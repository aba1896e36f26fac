// What one set-up lets commands do that another does not. Compares effects and not spellings, so a rule that another
// already covers, or that only moved, is no difference.
#pragma once

#include <string>
#include <vector>

#include "audit/setup.hpp"
#include "model/policy.hpp"

namespace sandcast::audit {

struct Difference {
  std::string text;   // "allows the host a.example"
  Entry entry;        // the rule behind it, where there is one
  std::string guard;  // the id of the guard that is lacking, if it is about one
};

std::vector<Difference> grants_beyond(const Setup& setup, const Setup& other, const Site& site);

// Those of `guards` that `other` enforces and `setup` does not.
std::vector<Difference> guards_lacking(const Setup& setup, const Setup& other, const Policy& guards, const Site& site);

// Every denial of a set-up, as guards.
Policy denials_of(const Setup& setup, const Site& site);

}  // namespace sandcast::audit
