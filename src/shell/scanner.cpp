#include "shell/scanner.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"

namespace sandcast::shell {
namespace {

using Kind = Command::Kind;
using Role = Token::Role;

bool ends_word(char c) {
  return c == '\0' || std::string_view(" \t\n;&|()<>").find(c) != npos;
}

bool takes_assignments(const Command& command) {
  return !command.words.empty() &&
         text::is_one_of(command.words[0].bare(), {"export", "local", "declare", "typeset", "readonly"});
}

Term bare_term(std::string_view text) {
  return {.pieces = {{.text = std::string(text)}}};
}

// What `for x; do` loops over.
Term all_arguments() {
  auto expansion = std::make_shared<Expansion>();
  expansion->name = "@";
  return {.pieces = {{.text = "$@", .quoted = true, .expansion = std::move(expansion)}}};
}

}  // namespace

void Scanner::expect(std::string_view closer, std::string_view opener) {
  if (!take(closer)) doubt("an unclosed " + std::string(opener));
}

void Scanner::doubt(std::string_view what) {
  if (shared_.doubt.empty()) shared_.doubt = what;
}

void Scanner::enter() {
  check_limit(++shared_.nesting, max_nesting, "levels of nesting");
}

// Comments too, but not the line end after one.
void Scanner::skip_blanks() {
  while (!at_end()) {
    if (peek() == ' ' || peek() == '\t' || peek() == '\0') {
      ++at_;
    } else if (peek() == '#') {
      at_ = std::min(text_.find('\n', at_), text_.size());
    } else if (!take("\\\n")) {
      return;
    }
  }
}

void Scanner::skip_lines() {
  for (skip_blanks(); take("\n"); skip_blanks()) {
    for (const auto& document : documents_) read_document(document);
    documents_.clear();
  }
}

std::string_view Scanner::peek_keyword() const {
  constexpr std::size_t longest = 8;
  std::size_t length = 0;
  while (length <= longest && !ends_word(peek(length))) ++length;
  return text_.substr(at_, length);
}

bool Scanner::take_keyword(std::string_view keyword) {
  return peek() == keyword[0] && ends_word(peek(keyword.size())) && take(keyword);
}

Script Scanner::read_script() {
  Progress progress;
  progress.tokens.reserve(4);
  for (skip_lines(); !at_end(); skip_lines()) {
    if (peek() == ')' && in_substitution_ &&
        std::find(progress.open.begin(), progress.open.end(), Kind::subshell) == progress.open.end()) {
      break;
    }
    shared_.budget.spend(sizeof(Token));
    Token& token = progress.tokens.emplace_back();
    read_token(progress, token);
    if (token.role != Role::command && token.role != Role::closer) continue;
    token.command.joint = read_joint();
    progress.stages = token.command.joint == Joint::pipe ? progress.stages + 1 : 0;
    check_limit(progress.stages + 1, max_pipeline_stages, "stages in a pipeline");
  }
  shared_.nesting -= progress.open.size();
  return assemble(progress.tokens);
}

Script Scanner::assemble(std::vector<Token>& tokens) {
  if (tokens.empty()) return {};
  const Joint last = tokens.back().command.joint;
  if (last != Joint::sequence && last != Joint::background) doubt("an operator with no command after it");
  const bool plain = std::all_of(tokens.begin(), tokens.end(), [](const Token& t) { return t.role == Role::command; });
  if (shared_.doubt.empty() && (!plain || shared_.use == UseGrammar::always)) {
    constexpr std::size_t grammar_work = 1'024;
    shared_.budget.spend(tokens.size() * grammar_work);
    if (auto script = nest(tokens, shared_.use)) return std::move(*script);
    doubt("keywords or brackets that do not pair up");
  }
  Script script;
  script.reserve(tokens.size());
  for (auto& token : tokens) {
    Command& command = token.command;
    if (token.role != Role::command) {
      // Only the substitutions in its words, and its redirections, are still of use.
      if (command.words.empty() && command.redirections.empty()) continue;
      command.kind = Kind::arithmetic;
      command.function.clear();
    }
    script.push_back(std::move(command));
  }
  return script;
}

void Scanner::read_token(Progress& progress, Token& token) {
  check_limit(++shared_.commands, max_commands, "commands and keywords");
  if (read_inner_keyword(progress, token)) return;
  Command& command = token.command;
  read_prefixes(command);
  token.outline = "c";
  if (at_arithmetic()) {
    at_ += 2;
    command.kind = Kind::arithmetic;
    command.words.push_back(read_until(")", true));
    expect("))", "((");
  } else if (take_keyword("[[")) {
    read_test(command);
  } else if (read_opener(token)) {
    enter();
    token.role = Role::opener;
    progress.open.push_back(command.kind);
    progress.wants_pattern = command.kind == Kind::case_of;
    return;
  } else {
    read_simple(command);
  }
  for (skip_blanks(); read_redirection(command);) skip_blanks();
}

// What can only come within a compound command, or end it.
bool Scanner::read_inner_keyword(Progress& progress, Token& token) {
  const std::string_view keyword = peek() == ')' ? ")" : peek_keyword();
  if (std::exchange(progress.wants_pattern, false) && keyword != "esac") {
    token.role = Role::divider;
    token.outline = "p)";
    read_patterns(token.command);
    return true;
  }
  if (peek() == ';' && (peek(1) == ';' || peek(1) == '&')) {
    token.role = Role::arm_end;
    token.outline = ";;";
    token.end = take(";;&") ? Clause::End::test_next : take(";&") ? Clause::End::fall_through : Clause::End::stop;
    if (token.end == Clause::End::stop) at_ += 2;
    progress.wants_pattern = !progress.open.empty() && progress.open.back() == Kind::case_of;
    if (!progress.wants_pattern) doubt("a ;; outside a case");
    return true;
  }
  if (text::is_one_of(keyword, {"then", "elif", "else", "do"})) {
    token.role = Role::divider;
  } else if (text::is_one_of(keyword, {"fi", "done", "esac", "}", ")"})) {
    token.role = Role::closer;
  } else {
    return false;
  }
  token.outline = keyword;
  at_ += keyword.size();
  if (token.role == Role::divider) return true;
  if (progress.open.empty()) {
    doubt("a stray " + std::string(keyword));
  } else {
    progress.open.pop_back();
    leave();
  }
  for (skip_blanks(); read_redirection(token.command);) skip_blanks();
  return true;
}

void Scanner::read_prefixes(Command& command) {
  for (;; skip_blanks()) {
    if (take_keyword("!")) {
      command.negated = !command.negated;
    } else if (take_keyword("time")) {
      command.timed = true;
      skip_blanks();
      take_keyword("-p");
    } else if (take_keyword("coproc")) {
      doubt("a coprocess");
    } else if (!command.function.empty() || !read_function_name(command)) {
      return;
    }
  }
}

bool Scanner::read_function_name(Command& command) {
  const std::size_t start = at_;
  const bool keyword = take_keyword("function");
  skip_blanks();
  std::size_t length = 0;
  while (!ends_word(peek(length)) && std::string_view("=$'\"`\\").find(peek(length)) == npos) ++length;
  const std::string_view name = text_.substr(at_, length);
  at_ += length;
  skip_blanks();
  const std::size_t after_name = at_;
  bool parentheses = take("(");
  skip_blanks();
  parentheses = parentheses && take(")");
  if (name.empty() || (!keyword && !parentheses)) {
    at_ = start;
    return false;
  }
  if (!parentheses) at_ = after_name;
  command.function = name;
  skip_lines();
  return true;
}

bool Scanner::read_opener(Token& token) {
  Command& command = token.command;
  const std::string_view keyword = peek() == '(' ? "(" : peek_keyword();
  struct Opener {
    std::string_view keyword;
    Kind kind;
    std::string_view outline;
  };
  static constexpr std::array<Opener, 8> openers{{{"(", Kind::subshell, "("},
                                                  {"{", Kind::group, "{"},
                                                  {"if", Kind::if_else, "if"},
                                                  {"while", Kind::while_loop, "while"},
                                                  {"until", Kind::until_loop, "until"},
                                                  {"for", Kind::for_each, "for v in w ;"},
                                                  {"select", Kind::select, "for v in w ;"},
                                                  {"case", Kind::case_of, "case w in"}}};
  const auto* opener =
      std::find_if(openers.begin(), openers.end(), [&](const Opener& each) { return each.keyword == keyword; });
  if (opener == openers.end()) return false;
  at_ += keyword.size();
  command.kind = opener->kind;
  token.outline = opener->outline;
  skip_blanks();
  if (command.kind == Kind::for_each || command.kind == Kind::select) read_for_head(command);
  if (command.kind == Kind::case_of) {
    command.words.push_back(read_word());
    skip_lines();
    if (!take_keyword("in")) doubt("a case without in");
  }
  return true;
}

void Scanner::read_for_head(Command& command) {
  if (take("((")) {
    command.kind = Kind::for_counting;
    for (const std::string_view closer : {";", ";", "))"}) {
      command.words.push_back(read_until(";)", true));
      expect(closer, "for ((");
    }
  } else {
    command.variable = text_.substr(at_, name_length(rest()));
    at_ += command.variable.size();
    if (command.variable.empty()) doubt("a for without a variable");
    skip_lines();
    if (take_keyword("in")) {
      for (skip_blanks(); at_word(); skip_blanks()) command.words.push_back(read_word());
    } else if (take("(")) {  // zsh
      command.words = read_list();
    } else {
      command.words.push_back(all_arguments());
    }
  }
  skip_blanks();
  take(";");
}

void Scanner::read_patterns(Command& command) {
  take("(");
  do {
    skip_blanks();
    command.words.push_back(read_word());
    skip_blanks();
  } while (take("|"));
  expect(")", "case pattern");
}

void Scanner::read_test(Command& command) {
  command.kind = Kind::test;
  for (skip_lines(); !take_keyword("]]"); skip_lines()) {
    shared_.budget.spend(Budget::record);
    const std::size_t start = at_;
    if (at_end() || peek() == ';') return doubt("an unclosed [[");
    if (!command.words.empty() && command.words.back().bare() == "=~") {
      command.words.push_back(read_regex());
    } else if (at_word() && !rest().starts_with("!(")) {
      command.words.push_back(read_word());
    } else {
      if (!take("&&") && !take("||")) ++at_;
      command.words.push_back(bare_term(text_.substr(start, at_ - start)));
    }
  }
}

void Scanner::read_simple(Command& command) {
  const std::size_t start = at_;
  for (; !at_end(); skip_blanks()) {
    if (read_redirection(command)) continue;
    if (peek() == '(') {
      doubt("a ( among a command's words");
      read_group(command.words.emplace_back());
      continue;
    }
    if (!at_word()) break;
    const std::size_t word_start = at_;
    auto assignment = command.words.empty() || takes_assignments(command) ? read_assignment() : std::nullopt;
    if (!assignment) {
      if (command.words.empty()) command.words.reserve(8);
      command.words.push_back(read_word());
    } else if (command.words.empty()) {
      command.assignments.push_back(std::move(*assignment));
    } else {
      Term term = bare_term(text_.substr(word_start, at_ - word_start));
      if (!assignment->array && assignment->subscript.pieces.empty()) {
        term = assignment->values[0];
        term.pieces.insert(term.pieces.begin(), {.text = assignment->name + (assignment->append ? "+=" : "=")});
      }
      term.assignment = std::make_shared<Assignment>(std::move(*assignment));
      command.words.push_back(std::move(term));
    }
  }
  if (at_ == start && !command.timed && !command.negated) doubt("an operator with no command before it");
}

std::optional<Assignment> Scanner::read_assignment() {
  const std::size_t length = name_length(rest());
  std::size_t end = length;
  if (length > 0 && peek(end) == '[') {
    constexpr std::size_t longest_subscript = 256;
    const std::string_view ahead = text_.substr(at_ + end, longest_subscript);
    std::size_t depth = 0;
    for (std::size_t i = 0; i < ahead.size() && end == length; ++i) {
      if (ahead[i] == '[') ++depth;
      if (ahead[i] == ']' && --depth == 0) end += i + 1;
    }
  }
  if (length == 0 || (peek(end) != '=' && (peek(end) != '+' || peek(end + 1) != '='))) return std::nullopt;
  Assignment assignment{.name = std::string(text_.substr(at_, length))};
  at_ += length;
  if (take("[")) {
    assignment.subscript = read_until("]", false);
    expect("]", "[");
  }
  assignment.append = take("+");
  take("=");
  assignment.array = take("(");
  if (assignment.array) {
    assignment.values = read_list();
  } else {
    assignment.values.push_back(read_word());
  }
  shared_.budget.spend(sizeof(Assignment));
  return assignment;
}

// The words up to a closing parenthesis.
std::vector<Term> Scanner::read_list() {
  std::vector<Term> terms;
  for (skip_lines(); at_word(); skip_lines()) terms.push_back(read_word());
  expect(")", "(");
  return terms;
}

bool Scanner::read_redirection(Command& command) {
  using enum Redirection::Kind;
  constexpr std::size_t longest_descriptor = 4;
  constexpr int first_named_descriptor = 10;
  std::size_t length = 0;
  while (length < longest_descriptor && is_digit(peek(length))) ++length;
  if (peek() == '{') {
    const std::size_t name = name_length(rest().substr(1));
    if (name > 0 && peek(name + 1) == '}') length = name + 2;
  }
  const bool both = peek() == '&' && peek(1) == '>';
  if (!both && ((peek(length) != '<' && peek(length) != '>') || peek(length + 1) == '(' || blank_length(length) > 0))
    return false;

  Redirection redirection{.fd = peek(length) == '<' ? 0 : 1};
  if (length > 0) {
    redirection.fd = static_cast<int>(text::to_integer(text_.substr(at_, length)).value_or(first_named_descriptor));
  }
  at_ += both ? 1 : length;
  static constexpr std::array<std::pair<std::string_view, Redirection::Kind>, 10> operators{{{"<<<", here_string},
                                                                                             {"<<-", here_document},
                                                                                             {"<<", here_document},
                                                                                             {"<>", read_write},
                                                                                             {"<&", copy},
                                                                                             {"<", read},
                                                                                             {">>", append},
                                                                                             {">&", copy},
                                                                                             {">|", write},
                                                                                             {">", write}}};
  const auto* found = std::find_if(operators.begin(), operators.end(), [&](const auto& op) { return take(op.first); });
  redirection.kind = found->second;
  skip_blanks();
  if (!at_word()) {
    doubt("a redirect with no target");
    return true;
  }
  shared_.budget.spend(Budget::record);
  redirection.target = std::make_shared<Term>(read_word());
  if (redirection.kind == here_document) {
    const auto& pieces = redirection.target->pieces;
    const bool quoted = std::any_of(pieces.begin(), pieces.end(), [](const Piece& piece) { return piece.quoted; });
    documents_.push_back({redirection.target->written(), quoted, found->first == "<<-", redirection.target});
    redirection.target->pieces.clear();
  }
  command.redirections.push_back(std::move(redirection));
  return true;
}

Joint Scanner::read_joint() {
  if (take("&&")) return Joint::and_if;
  if (take("||")) return Joint::or_if;
  if (take("|&") || take("|")) return Joint::pipe;
  if (take("&")) return Joint::background;
  if (peek(1) != ';' && peek(1) != '&') take(";");
  return Joint::sequence;
}

// Only a line that is exactly the delimiter ends the body. Like bash, the end of the text will do too.
void Scanner::read_document(const PendingDocument& document) {
  std::string body;
  for (bool continued = false; !at_end();) {
    while (document.strip_tabs && !continued && peek() == '\t') ++at_;
    const std::string_view line = rest().substr(0, rest().find('\n'));
    if (!continued && in_substitution_ && line.starts_with(document.delimiter) &&
        line.substr(document.delimiter.size()).starts_with(')')) {
      at_ += document.delimiter.size();
      break;
    }
    at_ = std::min(at_ + line.size() + 1, text_.size());
    if (!continued && line == document.delimiter) break;
    body.append(line).append("\n");
    const std::size_t backslashes = line.size() - (line.find_last_not_of('\\') + 1);
    continued = !document.quoted && backslashes % 2 == 1;
  }
  shared_.budget.spend(body.size());
  if (document.quoted) {
    document.body->pieces.push_back({.text = std::move(body), .quoted = true});
  } else {
    Scanner(body, shared_).read_quoted(*document.body, true);
  }
}

}  // namespace sandcast::shell
