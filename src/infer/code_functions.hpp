// Where the named functions of Python or JavaScript code lie, so that each can be read when it is called.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "infer/code_tokens.hpp"

namespace sandcast::infer {

// Positions of tokens; `end` is one past the last.
struct TokenRange {
  std::size_t begin = 0;
  std::size_t end = 0;
};

struct CodeFunction {
  enum class Kind : std::uint8_t {
    plain,
    method,
    constructor,  // has the name of its class
    main,         // what follows `if __name__ == "__main__":`
  };
  Kind kind = Kind::plain;
  std::string name;
  bool is_handed_over = false;  // decorated, or the module's default export, so it may run without being named
  bool is_expression = false;   // its body is its value
  Strings parameters;           // without `self`; "" for a pattern
  std::size_t start = 0;
  TokenRange parameter_list;
  TokenRange body;
};

// In the order of their starts, nested ones too.
std::vector<CodeFunction> functions_in(const Tokens& tokens, Language language);

}  // namespace sandcast::infer
