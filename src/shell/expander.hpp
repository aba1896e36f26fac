// Words as written to words as run (expander.cpp), and the ${...} operators (expander_parameters.cpp).
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "shell/context.hpp"
#include "shell/fields.hpp"
#include "shell/syntax.hpp"

namespace sandcast::shell {

class Expander {
 public:
  // Evaluates a command or process substitution and gives what stands in its place.
  using Substitute = std::function<Word(const Expansion&)>;

  Expander(Context& context, Substitute substitute) : context_(context), substitute_(std::move(substitute)) {}

  // With braces, splitting and wildcards.
  void expand(const Term& term, std::vector<Word>& words);
  std::vector<Word> expand(const std::vector<Term>& terms);
  // Without them.
  Word word(const Term& term) { return field(term, Place::single).word; }
  Word assigned_value(const Term& term) { return field(term, Place::assignment).word; }
  Word pattern(const Term& term);

 private:
  enum class Place : std::uint8_t {
    argument,
    operand,  // the default in an unquoted ${x:-a b}, whose own text is split too
    single,
    assignment,  // "~" also expands after a colon
  };
  static bool splits(Place place) { return place == Place::argument || place == Place::operand; }

  // What a parameter holds, before any operator.
  struct Values {
    std::vector<Word> words;
    bool list = false;     // $@ or ${a[@]}, and their * forms
    bool joined = false;   // the * forms
    bool unknown = false;  // nobody is known to have set it
  };

  Field field(const Term& term, Place place);
  void expand_fields(const Term& term, std::vector<Word>& words);
  void add_term(const Term& term, Place place, Fields& fields);
  void add_bare(const Term& term, std::size_t index, Place place, Fields& fields);
  void add_expansion(const Piece& piece, Place place, Fields& fields);
  void add_value(const Word& value, bool quoted, Place place, Fields& fields);
  std::optional<Word> tilde(std::string_view user) const;

  void add_parameter(const Piece& piece, Place place, Fields& fields);
  Values look_up(const Expansion& expansion);
  bool add_default(const Piece& piece, Values& values, Place place, Fields& fields);
  void slice(const Expansion& expansion, Values& values);
  void transform(const Expansion& expansion, Values& values);

  Context& context_;
  Substitute substitute_;
};

}  // namespace sandcast::shell
