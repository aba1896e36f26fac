// What the library calls of Python and JavaScript give back, and what they need.
#pragma once

#include <string>
#include <vector>

#include "infer/code_tokens.hpp"
#include "infer/run.hpp"

namespace sandcast::infer {

inline constexpr std::size_t max_code_value_length = 4096;

// The value of an expression, as far as it is text.
struct CodeValue {
  std::string text = unresolved_word().text;
  Strings items;     // of a list, tuple or object
  std::string name;  // of a keyword argument or property
  Strings keys;      // of an object: the name of each item, or ""
};

struct CodeCall {
  std::string owner;  // the name before the last dot: "path" in os.path.join
  std::string function;
  bool is_method = false;
  CodeValue receiver;
  std::vector<CodeValue> arguments;
};

// Adds the call's needs to `run`, whose setting is that of the code.
CodeValue apply_call(Run& run, Language language, const CodeCall& call);

std::string code_variable(const Run& run, std::string_view name);
void note_import(Run& run, Language language, std::string_view module);

}  // namespace sandcast::infer
