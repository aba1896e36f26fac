// Cuts shell text into commands and keywords (scanner.cpp), and commands into words (scanner_words.cpp), by the rules
// of bash. Nesting them is left to grammar.hpp. Always reaches the end of the text: an error only leaves a doubt.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shell/grammar.hpp"
#include "shell/syntax.hpp"

namespace sandcast::shell {

class Scanner {
 public:
  // Common to the scanners of a text, of its backticks and of its here-documents.
  struct Shared {
    Budget& budget;
    UseGrammar use = UseGrammar::when_needed;
    std::string doubt;
    std::size_t nesting = 0;
    std::size_t commands = 0;
  };

  Scanner(std::string_view text, Shared& shared) : text_(text), shared_(shared) {}

  // Up to the end of the text or, within $(...), up to its closing parenthesis.
  Script read_script();

 private:
  struct PendingDocument {
    std::string delimiter;
    bool quoted = false;
    bool strip_tabs = false;
    std::shared_ptr<Term> body;
  };
  // One script's tokens so far.
  struct Progress {
    std::vector<Token> tokens;
    std::vector<Command::Kind> open;
    bool wants_pattern = false;
    std::size_t stages = 0;
  };

  bool at_end() const { return at_ >= text_.size(); }
  char peek(std::size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  std::string_view rest() const { return text_.substr(at_); }
  bool take(std::string_view expected) {
    if (peek() != expected[0] || !rest().starts_with(expected)) return false;
    at_ += expected.size();
    return true;
  }
  void expect(std::string_view closer, std::string_view opener);
  void doubt(std::string_view what);
  void enter();
  void leave() { --shared_.nesting; }

  // scanner.cpp
  void skip_blanks();
  void skip_lines();
  std::string_view peek_keyword() const;
  bool take_keyword(std::string_view keyword);
  void read_token(Progress& progress, Token& token);
  bool read_inner_keyword(Progress& progress, Token& token);
  void read_prefixes(Command& command);
  bool read_function_name(Command& command);
  bool read_opener(Token& token);
  void read_for_head(Command& command);
  void read_patterns(Command& command);
  void read_test(Command& command);
  void read_simple(Command& command);
  std::optional<Assignment> read_assignment();
  std::vector<Term> read_list();
  bool read_redirection(Command& command);
  Joint read_joint();
  void read_document(const PendingDocument& document);
  Script assemble(std::vector<Token>& tokens);

  // scanner_words.cpp
  bool at_word() const;
  bool at_arithmetic() const;
  std::size_t blank_length(std::size_t ahead = 0) const;
  Term read_word();
  Term read_regex();
  Term read_until(std::string_view stops, bool in_quotes);
  void read_group(Term& term);
  bool read_quoting(Term& term);
  void read_quoted(Term& term, bool document);
  void read_dollar(Term& term, bool quoted);
  void read_braced(Expansion& expansion, bool quoted);
  void read_substitution(Expansion& expansion);
  void read_backticks(Term& term, bool quoted);
  void add_text(Term& term, std::string_view text, bool quoted);
  void add_expansion(Term& term, std::shared_ptr<const Expansion> expansion, std::size_t start, bool quoted);

  std::string_view text_;
  std::size_t at_ = 0;
  Shared& shared_;
  std::vector<PendingDocument> documents_;
  bool in_substitution_ = false;
};

}  // namespace sandcast::shell
