#include "shell/expander.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "shell/arithmetic.hpp"
#include "shell/braces.hpp"

namespace sandcast::shell {
namespace {

bool stands_for_itself(const Piece& piece) {
  const auto special = [](char c) { return c == '~' || c == '{' || c == '*' || c == '?' || c == '['; };
  return !piece.expansion && (piece.quoted || std::none_of(piece.text.begin(), piece.text.end(), special));
}

}  // namespace

void Expander::expand(const Term& term, std::vector<Word>& words) {
  if (term.pieces.size() == 1 && stands_for_itself(term.pieces[0])) {
    context_.budget.spend(Budget::record + term.pieces[0].text.size());
    words.push_back({term.pieces[0].text});
  } else if (const auto terms = expand_braces(term, context_.budget); terms.empty()) {
    expand_fields(term, words);
  } else {
    for (const auto& each : terms) expand_fields(each, words);
  }
  check_limit(words.size(), max_words, "words");
}

std::vector<Word> Expander::expand(const std::vector<Term>& terms) {
  std::vector<Word> words;
  words.reserve(terms.size());
  for (const auto& term : terms) expand(term, words);
  return words;
}

void Expander::expand_fields(const Term& term, std::vector<Word>& words) {
  Fields fields(context_.budget);
  add_term(term, Place::argument, fields);
  for (auto& each : fields.all()) {
    if (!context_.state.no_glob && each.has_wildcard()) {
      each.word.pattern = true;
      const State& state = context_.state;
      auto matches =
          each.word.known() ? context_.files.expand(each.as_pattern(), state.cwd, state.dot_glob) : Strings();
      for (auto& match : matches) words.push_back({std::move(match)});
      if (!matches.empty()) continue;
    }
    words.push_back(std::move(each.word));
  }
}

Field Expander::field(const Term& term, Place place) {
  Fields fields(context_.budget);
  fields.add("", true);
  add_term(term, place, fields);
  return std::move(fields.all()[0]);
}

Word Expander::pattern(const Term& term) {
  const Field expanded = field(term, Place::single);
  return {expanded.as_pattern(), expanded.word.pattern};
}

void Expander::add_term(const Term& term, Place place, Fields& fields) {
  for (std::size_t i = 0; i < term.pieces.size(); ++i) {
    const Piece& piece = term.pieces[i];
    if (piece.expansion) {
      add_expansion(piece, place, fields);
    } else if (piece.quoted) {
      fields.add(piece.text, true);
    } else {
      add_bare(term, i, place, fields);
    }
  }
}

// Unquoted text, where "~" may expand. Bash also expands it in an argument that looks like an assignment.
void Expander::add_bare(const Term& term, std::size_t index, Place place, Fields& fields) {
  const std::string_view text = term.pieces[index].text;
  const std::string_view head = term.pieces[0].is_bare() ? std::string_view(term.pieces[0].text) : "";
  const std::size_t name = place == Place::argument ? name_length(head.substr(0, Budget::record)) : 0;
  const bool like_assignment = name > 0 && head.substr(name).starts_with('=');
  const bool in_value = like_assignment || place == Place::assignment;
  const auto add_text = [&](std::string_view part) {
    if (place == Place::operand) return add_value({std::string(part)}, false, place, fields);
    fields.add(part, false);
  };
  std::size_t done = 0;
  for (std::size_t at = text.find('~'); at != std::string_view::npos; at = text.find('~', at + 1)) {
    const bool starts = index == 0 && at == (like_assignment ? name + 1 : 0);
    if (!starts && !(in_value && at > 0 && text[at - 1] == ':')) continue;
    const std::size_t end = std::min(text.find_first_of("/:", at), text.size());
    if (end == text.size() && index + 1 < term.pieces.size()) break;
    if (const auto folder = tilde(text.substr(at + 1, end - at - 1))) {
      add_text(text.substr(done, at - done));
      fields.add(folder->text, true);
      done = end;
    }
  }
  add_text(text.substr(done));
}

std::optional<Word> Expander::tilde(std::string_view user) const {
  if (user.empty()) return context_.value("HOME");
  if (user == "+") return context_.state.cwd;
  if (user == "-") return context_.value("OLDPWD");
  if (user == path::basename(context_.site.home)) return Word{context_.site.home};
  if (user == "root") return Word{context_.site.platform == Platform::macos ? "/var/root" : "/root"};
  return name_length(user) > 0 ? std::optional(unresolved()) : std::nullopt;
}

void Expander::add_expansion(const Piece& piece, Place place, Fields& fields) {
  const Budget::Level level(context_.budget);
  context_.budget.spend(Budget::record);
  const Expansion& expansion = *piece.expansion;
  switch (expansion.kind) {
    case Expansion::Kind::parameter: return add_parameter(piece, place, fields);
    case Expansion::Kind::arithmetic: {
      const auto number = calculate(word(expansion.operands[0]).text, context_);
      return add_value(number ? Word{std::to_string(*number)} : unresolved(), piece.quoted, place, fields);
    }
    case Expansion::Kind::opaque:
      word(expansion.subscript);
      for (const auto& operand : expansion.operands) word(operand);
      return add_value(unresolved(), piece.quoted, place, fields);
    default: return add_value(substitute_(expansion), piece.quoted, place, fields);
  }
}

void Expander::add_value(const Word& value, bool quoted, Place place, Fields& fields) {
  if (quoted || !splits(place)) return fields.add(value.text, quoted, value.pattern);
  const auto separators = context_.find("IFS");
  if (separators->values.empty()) return fields.add_split(value, " \t\n");
  fields.add_split(separators->values[0].known() ? value : unresolved(),
                   separators->values[0].known() ? std::string_view(separators->values[0].text) : "");
}

}  // namespace sandcast::shell
