// Gives the options that a Python script declares with argparse the values that its words set.
#pragma once

#include <vector>

#include "infer/code_calls.hpp"

namespace sandcast::infer {

// `declarations` are its calls of add_argument. The result is an object with a key for each.
CodeValue parsed_options(const std::vector<CodeCall>& declarations, Words words);

}  // namespace sandcast::infer
