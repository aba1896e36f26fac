#include "shell/form.hpp"

#include "base/glob.hpp"

namespace sandcast::shell {
namespace {

void note_term(const Term& term, Form::Part& part);

void note_assignment(const Assignment& assignment, Form::Part& part) {
  note_term(assignment.subscript, part);
  for (const auto& value : assignment.values) note_term(value, part);
}

void note_term(const Term& term, Form::Part& part) {
  if (term.assignment) return note_assignment(*term.assignment, part);
  for (const auto& piece : term.pieces) {
    if (piece.is_bare()) {
      const bool tilde = &piece == term.pieces.data() && piece.text.starts_with('~');
      part.tilde_or_glob = part.tilde_or_glob || tilde || (piece.text != "[" && glob::has_wildcard(piece.text));
    }
    if (!piece.expansion) continue;
    using enum Expansion::Kind;
    const Expansion& expansion = *piece.expansion;
    const bool runs = expansion.kind == command || expansion.kind == process_in || expansion.kind == process_out;
    (runs ? part.substitution : part.expansion) = true;
    Form::Part inner;
    note_term(expansion.subscript, inner);
    for (const auto& operand : expansion.operands) note_term(operand, inner);
    part.substitution = part.substitution || inner.substitution;
  }
}

void note_redirection(const Redirection& redirection, Form::Part& part) {
  using enum Redirection::Kind;
  note_term(*redirection.target, part);
  if (redirection.kind == here_document || redirection.kind == here_string) {
    part.here_document = true;
    return;
  }
  const std::string target = redirection.target->written();
  if (redirection.kind == copy && names_descriptor(target)) {
    part.fd_redirect = true;
  } else {
    (target == "/dev/null" ? part.null_redirect : part.file_redirect) = true;
  }
}

Form::Part part_of(const Command& command) {
  Form::Part part;
  part.words.reserve(command.words.size());
  if (command.timed) part.words.emplace_back("time");
  if (command.negated) part.words.emplace_back("!");
  if (command.kind == Command::Kind::test) part.words.emplace_back("[[");
  for (const auto& term : command.words) {
    part.words.push_back(term.written());
    note_term(term, part);
  }
  if (command.kind == Command::Kind::test) part.words.emplace_back("]]");
  for (const auto& assignment : command.assignments) {
    part.assignments.push_back(assignment.name);
    note_assignment(assignment, part);
  }
  for (const auto& redirection : command.redirections) note_redirection(redirection, part);
  return part;
}

void note_script(const Script& script, Form& form) {
  for (const auto& command : script) {
    const bool simple = command.kind == Command::Kind::simple || command.kind == Command::Kind::test;
    if (simple) form.parts.push_back(part_of(command));
    form.compound = form.compound || !simple || !command.function.empty();
    form.background = form.background || command.joint == Joint::background;
    for (const auto& clause : command.clauses) note_script(clause.script, form);
  }
}

}  // namespace

bool names_descriptor(std::string_view target) {
  return target.find_first_not_of("0123456789-") == std::string_view::npos;
}

Form form_of(std::string_view text, const Parsed& parsed) {
  Form form{.backtick = text::contains(text, "`"), .doubtful = !parsed.doubt.empty()};
  form.parts.reserve(parsed.script.size());
  note_script(parsed.script, form);
  return form;
}

}  // namespace sandcast::shell
