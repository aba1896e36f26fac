#include "infer/notation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "infer/words.hpp"
#include "model/forge.hpp"

namespace sandcast::infer {
namespace {

constexpr int max_placeholder_depth = 4;

// In the order of Role.
constexpr std::array<std::string_view, 21> role_names{
    "flag",   "attached", "value", "read",   "tree",  "write",  "folder",     "edit",    "remove", "url", "upload",
    "listen", "socket",   "chdir", "assign", "shell", "python", "javascript", "command", "script", "rest"};

// The first `wanted` that no brace encloses.
std::size_t find_outside_braces(std::string_view text, char wanted) {
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (depth == 0 && text[i] == wanted) return i;
    depth += text[i] == '{' ? 1 : text[i] == '}' && depth > 0 ? -1 : 0;
  }
  return npos;
}

// A line, cut at its "if" and its "#".
struct Clauses {
  Strings subject;
  Strings condition;
  std::string reason;
};

class NotationReader {
 public:
  NotationReader(std::string_view line, std::string_view place) : line_(line), place_(place) {}

  [[noreturn]] void fail(std::string_view problem, std::string_view remedy) const {
    throw InputError(place_, fmt::format("{} in \"{}\"", problem, line_), remedy);
  }

  Clauses clauses() const {
    Clauses clauses;
    Strings* words = &clauses.subject;
    for (std::size_t at = line_.find_first_not_of(" \t\n"); at != npos; at = line_.find_first_not_of(" \t\n", at)) {
      if (line_[at] == '#') {
        clauses.reason = text::trim(line_.substr(at + 1));
        break;
      }
      const std::size_t start = at;
      std::string word;
      bool quoted = false;
      for (; at < line_.size() && (quoted || !is_space(line_[at])); ++at) {
        if (line_[at] == '\'') {
          quoted = !quoted;
        } else {
          word += line_[at];
        }
      }
      if (quoted) fail("a quote is not closed", "Add the closing '.");
      if (line_.substr(start, at - start) == "if" && words == &clauses.subject) {
        words = &clauses.condition;
      } else {
        words->push_back(std::move(word));
      }
    }
    if (words == &clauses.condition && words->empty()) fail("nothing follows \"if\"", "Add a condition.");
    return clauses;
  }

  Template target(std::string_view text, int depth = 0) const {
    if (depth > max_placeholder_depth) fail("placeholders are nested too deeply", "Name a part in an @ table.");
    Template pieces;
    if (text == "~" || text.starts_with("~/")) {
      pieces.push_back({Piece::Kind::folder, "~"});
      text.remove_prefix(1);
    } else if (text.starts_with("^/")) {
      pieces.push_back({Piece::Kind::nearest, std::string(text.substr(2))});
      text.remove_prefix(1);
    }
    while (!text.empty()) {
      std::size_t length = std::min(text.find_first_of("{$", 1), text.size());
      if (text[0] == '{') {
        const auto close = find_outside_braces(text.substr(1), '}');
        if (close == npos) fail("a brace is not closed", "Add the closing }.");
        pieces.push_back(placeholder(text.substr(1, close), depth));
        length = close + 2;
      } else if (const auto name = leading_name(text.substr(1)); text[0] == '$' && !name.empty()) {
        pieces.push_back({Piece::Kind::variable, std::string(name)});
        length = name.size() + 1;
      } else {
        pieces.push_back({Piece::Kind::literal, std::string(text.substr(0, length))});
      }
      text.remove_prefix(length);
    }
    return pieces;
  }

  // Takes "A | B | C" off the front of `words`.
  std::vector<Template> take_alternatives(Strings& words) const {
    std::vector<Template> found;
    for (std::size_t at = 0;; at += 2) {
      if (at >= words.size() || words[at].empty()) fail("a target is missing", "Name a path, host or port.");
      found.push_back(target(words[at]));
      if (at + 1 < words.size() && words[at + 1] == "|") continue;
      words.erase(words.begin(), words.begin() + static_cast<std::ptrdiff_t>(at) + 1);
      return found;
    }
  }

  Condition condition(const Strings& terms) const {
    Condition condition;
    for (std::string_view term : terms) {
      auto& tests = condition.emplace_back();
      for (std::size_t bar = 0; bar != npos; term.remove_prefix(std::min(bar + 1, term.size()))) {
        bar = find_outside_braces(term, '|');
        tests.push_back(test(term.substr(0, bar)));
      }
    }
    return condition;
  }

 private:
  Piece placeholder(std::string_view inside, int depth) const {
    using Kind = Piece::Kind;
    const std::string whole(inside);
    if (inside.starts_with('$')) return {Kind::variable, whole.substr(1)};
    if (inside.starts_with('-')) return {Kind::option, whole};
    if (inside.starts_with('@')) return {Kind::shared, whole};
    if (inside == "remote") return {Kind::remote};
    if (text::is_one_of(inside, {"last", "args", "input"}) || text::to_integer(inside) >= 0)
      return {Kind::operand, whole};
    if (text::is_one_of(inside, {"cache", "config", "data", "xdg_cache", "xdg_config", "xdg_data", "xdg_state", "tmp",
                                 "project", "git_dir", "git_common"})) {
      return {Kind::folder, whole};
    }
    const auto [name, rest] = cut(inside, ':');
    if (name == "up" && !rest.empty()) return {Kind::nearest, std::string(rest)};
    if (name == "registry" && !rest.empty()) return {Kind::registry, std::string(rest)};
    const auto colon = find_outside_braces(rest, ':');
    if ((name == "key" && colon != npos) || ((name == "urls" || name == "version") && !rest.empty())) {
      return {name == "key"    ? Kind::key
              : name == "urls" ? Kind::urls
                               : Kind::version,
              std::string(colon == npos ? "" : rest.substr(colon + 1)), target(rest.substr(0, colon), depth + 1)};
    }
    fail(fmt::format("{{{}}} is not a placeholder", inside), "See \"Targets\" in docs/knowledge.md.");
  }

  Test test(std::string_view word) const {
    using Kind = Test::Kind;
    Test test{.negated = word.starts_with('!')};
    word.remove_prefix(test.negated ? 1 : 0);
    auto [name, rest] = cut(word, ':');
    test.when_unseen = name.ends_with('?');
    name.remove_suffix(test.when_unseen ? 1 : 0);
    if (word.starts_with('-') || word.starts_with('$')) {
      const auto [subject, glob] = cut(word, '=');
      test.kind = word[0] == '-' ? Kind::option : Kind::variable;
      test.name = subject.substr(word[0] == '$' ? 1 : 0);
      if (subject.size() < word.size()) test.argument = glob;
    } else if (word == "linux" || word == "macos" || word.starts_with('@')) {
      test.kind = word[0] == '@' ? Kind::shared : Kind::platform;
      test.name = word;
    } else if (name == "args" && (rest.empty() || text::to_integer(rest) > 0)) {
      test.kind = Kind::operand_count;
      test.name = rest.empty() ? "1" : rest;
    } else if (word == "unresolved") {
      test.kind = Kind::unresolved;
    } else if (word == "started" || word == "tolerated") {
      test.kind = Kind::setting;
      test.name = word;
    } else if (text::is_one_of(name, {"arg", "tracked", "mentions", "code"}) && !rest.empty()) {
      test.kind = name == "arg"       ? Kind::operand
                  : name == "tracked" ? Kind::tracked
                  : name == "code"    ? Kind::code
                                      : Kind::mentions;
      test.argument = rest;
    } else if ((name == "exists" || name == "warm") && !rest.empty()) {
      test.kind = name == "warm" ? Kind::warm : Kind::exists;
      test.file = target(rest);
    } else if (const auto colon = find_outside_braces(rest, ':');
               (name == "has" || name == "filled") && colon != npos) {
      test.kind = name == "has" ? Kind::has : Kind::filled;
      test.file = target(rest.substr(0, colon));
      test.argument = rest.substr(colon + 1);
    } else {
      fail(fmt::format("\"{}\" is not a condition", word), "See \"Conditions\" in docs/knowledge.md.");
    }
    return test;
  }

  std::string_view line_;
  std::string_view place_;
};

bool apply_mark(std::string_view mark, NeedLine& line) {
  Need& need = line.need;
  const std::array<std::pair<std::string_view, bool*>, 13> flags{{{"file", &need.is_file},
                                                                  {"upload", &need.upload},
                                                                  {"direct", &need.direct},
                                                                  {"proxied", &need.proxied},
                                                                  {"serves", &need.own_server},
                                                                  {"regular", &need.if_regular},
                                                                  {"sometimes", &need.sometimes},
                                                                  {"credential", &need.credential},
                                                                  {"brokered", &need.brokered},
                                                                  {"public", &line.is_public},
                                                                  {"review", &line.for_review},
                                                                  {"names", &line.for_names},
                                                                  {"always", &line.always}}};
  for (const auto& flag : flags) {
    if (flag.first == mark) return *flag.second = true;
  }
  if (const auto [name, service] = cut(mark, ':'); name == "companion")
    return (need.service = service_named(service).value_or(Service::none)) != Service::none;
  constexpr std::array<std::pair<std::string_view, Reach>, 5> reaches{{{"tree", Reach::tree},
                                                                       {"untracked", Reach::untracked},
                                                                       {"swept", Reach::swept},
                                                                       {"ignored", Reach::ignored},
                                                                       {"tracked", Reach::listed}}};
  for (const auto& reach : reaches) {
    if (reach.first != mark) continue;
    need.reach = reach.second;
    return true;
  }
  NeedDetails details = need.details ? *need.details : NeedDetails();
  if (const auto [name, file] = cut(mark, ':'); name == "ignoring" && !file.empty()) {
    need.reach = Reach::unignored;
    details.ignore_file = file;
  } else if (!(details.off_switch = off_switch_in(mark))) {
    return false;
  }
  need.details = std::move(details);
  return true;
}

void collect(const Template& pieces, Strings& names) {
  for (const Piece& piece : pieces) {
    if (piece.kind == Piece::Kind::shared) text::add_once(names, piece.text);
    collect(piece.file, names);
  }
}

void collect(const Condition& condition, Strings& names) {
  for (const auto& term : condition) {
    for (const Test& test : term) {
      if (test.kind == Test::Kind::shared) text::add_once(names, test.name);
      collect(test.file, names);
    }
  }
}

void collect(const Choice& choice, Strings& names) {
  for (const Template& alternative : choice.alternatives) collect(alternative, names);
  collect(choice.condition, names);
}

}  // namespace

std::optional<SetVariable> off_switch_in(std::string_view mark) {
  if (!mark.starts_with(off_mark)) return std::nullopt;
  const auto [name, value] = cut(mark.substr(off_mark.size()), '=');
  const auto is_word = [](std::string_view word) {
    return !word.empty() && std::all_of(word.begin(), word.end(), is_name_character);
  };
  if (!is_word(name) || !is_word(value)) return std::nullopt;
  return SetVariable{std::string(name), std::string(value)};
}

NeedLine parse_need_line(std::string_view line, std::string_view place) {
  const NotationReader reader(line, place);
  Clauses clauses = reader.clauses();
  Strings& words = clauses.subject;
  NeedLine parsed;
  parsed.need.because = std::move(clauses.reason);
  parsed.need.hard = words.empty() || words[0] != "soft";
  parsed.need.maybe = !words.empty() && words[0] == "maybe";
  if (!parsed.need.hard || parsed.need.maybe) words.erase(words.begin());

  const std::string kind = words.empty() ? "" : words[0];
  if (const auto need_kind = need_kind_named(kind)) {
    parsed.need.kind = *need_kind;
  } else if (text::is_one_of(kind, {"use", "run", "unknown"})) {
    using Action = NeedLine::Action;
    parsed.action = kind == "use" ? Action::use : kind == "run" ? Action::run : Action::unknown;
  } else {
    reader.fail(fmt::format("\"{}\" is not a kind of need", kind),
                "Start with host, write, read, listen, connect, socket, system, forge, use, run or unknown.");
  }
  words.erase(words.begin());
  if (kind == "forge" &&
      (words.empty() || !(verb_named(words[0]) || text::is_one_of(words[0], {"account", "api", "search", "never"}))))
    reader.fail("no verb is named", "Write one of " + text::join(verb_names(), ", ") + ", or never.");
  if (kind == "use") {
    if (words.empty() || !words[0].starts_with('@')) reader.fail("no set is named", "Write: use @name");
    parsed.set = words[0];
  }
  parsed.target = {reader.take_alternatives(words), reader.condition(clauses.condition)};
  for (const auto& mark : words) {
    if (apply_mark(mark, parsed)) continue;
    reader.fail(fmt::format("\"{}\" is not a mark", mark),
                "Put | between alternatives, single quotes round a target with spaces, and # before the reason.");
  }
  return parsed;
}

Choice parse_choice(std::string_view line, std::string_view place) {
  const NotationReader reader(line, place);
  Clauses clauses = reader.clauses();
  Choice choice{reader.take_alternatives(clauses.subject), reader.condition(clauses.condition)};
  if (!clauses.subject.empty()) {
    reader.fail(fmt::format("\"{}\" is left over", clauses.subject[0]), "Put | between alternatives.");
  }
  return choice;
}

Condition parse_condition(std::string_view line, std::string_view place) {
  const NotationReader reader(line, place);
  const Clauses clauses = reader.clauses();
  if (!clauses.condition.empty()) reader.fail("\"if\" is not needed", "Write the condition alone.");
  // A term without tests never holds, which is how "" cancels an inherited condition.
  return clauses.subject.empty() ? Condition(1) : reader.condition(clauses.subject);
}

Role parse_role(std::string_view name, std::string_view place) {
  const auto* found = std::find(role_names.begin(), role_names.end(), name);
  if (found != role_names.end()) return static_cast<Role>(found - role_names.begin());
  throw InputError(place, fmt::format("\"{}\" is not a role", name),
                   "Use one of: " + text::join(Strings(role_names.begin(), role_names.end()), ", ") + ".");
}

OperandRule parse_operands(std::string_view line, std::string_view place) {
  const NotationReader reader(line, place);
  const Clauses clauses = reader.clauses();
  OperandRule rule{.condition = reader.condition(clauses.condition)};
  for (std::string_view word : clauses.subject) {
    if (!rule.slots.empty() && takes_the_rest(rule.slots.back().role)) {
      reader.fail("a role follows one that takes all remaining words", "Remove it.");
    }
    const bool repeats = word.ends_with('*');
    rule.slots.push_back({parse_role(word.substr(0, word.size() - (repeats ? 1 : 0)), place), repeats});
  }
  return rule;
}

Strings shared_names_in(const Table& table) {
  Strings names;
  for (const NeedLine& line : table.needs) {
    if (!line.set.empty()) text::add_once(names, line.set);
    collect(line.target, names);
  }
  for (const auto* choices : {&table.value, &table.secrets}) {
    for (const Choice& choice : *choices) collect(choice, names);
  }
  for (const auto* condition : {&table.inert, &table.offline, &table.dry_run}) {
    if (*condition) collect(**condition, names);
  }
  if (table.operands) {
    for (const OperandRule& rule : *table.operands) collect(rule.condition, names);
  }
  return names;
}

}  // namespace sandcast::infer
