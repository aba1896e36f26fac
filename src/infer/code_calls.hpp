// What the library calls of Python and JavaScript give back, and what they need.
#pragma once

#include <string>
#include <vector>

#include "infer/code_reads.hpp"
#include "infer/code_tokens.hpp"
#include "infer/run.hpp"

namespace sandcast::infer {

inline constexpr std::size_t max_code_value_length = 4096;

// The value of an expression, as far as it is text.
struct CodeValue {
  std::string text = unresolved_word().text;
  Strings items;            // of a list, tuple or object
  std::string name;         // of a keyword argument or property
  Strings keys;             // of an object: the name of each item, or ""
  bool is_own = false;      // a module of the project, or an object of one of its classes
  bool is_foreign = false;  // unresolved because it comes from a variable that is not known here
};

struct CodeCall {
  std::string owner;  // the name before the last dot: "path" in os.path.join
  std::string function;
  bool is_method = false;
  CodeValue receiver;
  std::vector<CodeValue> arguments;
};

// What a call may ask about the code around it.
struct CodeContext {
  Run& run;  // whose setting is that of the code
  Language language;
  UnfollowedReads& reads;
  std::string_view module_text;
};

// Adds the call's needs to the run.
CodeValue apply_call(const CodeContext& context, const CodeCall& call);

CodeValue code_variable(const Run& run, std::string_view name);

}  // namespace sandcast::infer
