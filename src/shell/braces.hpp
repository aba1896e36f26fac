// Brace expansion: a{b,c} and {1..3}.
#pragma once

#include <vector>

#include "shell/syntax.hpp"

namespace sandcast::shell {

// Empty when the term has nothing to expand.
std::vector<Term> expand_braces(const Term& term, Budget& budget);

}  // namespace sandcast::shell
