#include "replay/exclusion.hpp"

#include <algorithm>

#include "base/path.hpp"

namespace sandcast::replay {
namespace {

// NODE_ENV is measured. Any other name is taken to keep the command inside, which errs towards forecasting a break.
bool is_overlooked_variable(const std::string& name) {
  return name == "NODE_ENV";
}

bool is_matchable(const Form::Part& part, Escapes::Dialect dialect) {
  if (part.words.empty() || part.file_redirect || part.null_redirect || part.here_document || part.substitution) {
    return false;
  }
  if (dialect == Escapes::Dialect::codex) {
    return !part.fd_redirect && !part.expansion && !part.tilde_or_glob && part.assignments.empty();
  }
  return part.words[0] != "cd" && std::all_of(part.assignments.begin(), part.assignments.end(), is_overlooked_variable);
}

}  // namespace

Strings compared_words(const Form::Part& part, Escapes::Dialect dialect) {
  auto first = part.words.begin();
  const auto left = [&] { return part.words.end() - first; };
  while (dialect == Escapes::Dialect::claude && left() > 1) {
    if (*first == "timeout" && left() > 2 && !first[1].starts_with('-')) {
      first += 2;
    } else if (*first == "env" && !first[1].starts_with('-') && !text::contains(first[1], "=")) {
      first += 1;
    } else {
      break;
    }
  }
  Strings words(first, part.words.end());
  if (dialect == Escapes::Dialect::codex && !words.empty() && path::is_absolute(words[0])) {
    words[0] = path::basename(words[0]);
  }
  return words;
}

bool is_listed(const Strings& words, const Entries& entries) {
  return !entries.empty() && covering(entries, TargetForm::command, text::join(words, " ")) != nullptr;
}

bool runs_outside(const Form& form, const Escapes& escapes) {
  if (escapes.dialect == Escapes::Dialect::none || escapes.excluded.empty() || form.parts.empty()) return false;
  if (form.compound || form.background || form.doubtful) return false;
  if (form.backtick && escapes.dialect == Escapes::Dialect::claude) return false;
  return std::all_of(form.parts.begin(), form.parts.end(), [&](const Form::Part& part) {
    return is_matchable(part, escapes.dialect) && is_listed(compared_words(part, escapes.dialect), escapes.excluded);
  });
}

}  // namespace sandcast::replay
