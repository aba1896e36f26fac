#include "shell/shell.hpp"

#include "shell/evaluator.hpp"

namespace sandcast::shell {

Evaluation evaluate(std::string_view text, const Scope& scope) {
  Evaluation result;
  try {
    Evaluator(scope, result).evaluate(text);
  } catch (const LimitPassed& limit) {
    result.unknowns.push_back({Unknown::Kind::limit, limit.what()});
  }
  return result;
}

}  // namespace sandcast::shell
