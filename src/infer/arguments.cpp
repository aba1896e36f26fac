#include "infer/arguments.hpp"

#include <algorithm>

namespace sandcast::infer {
namespace {

const OptionRule* rule_for(const Entry& entry, std::string_view name) {
  for (auto table = entry.tables.rbegin(); table != entry.tables.rend(); ++table) {
    if (const auto found = (*table)->options.find(name); found != (*table)->options.end()) return &found->second;
  }
  return nullptr;
}

bool takes_value(const OptionRule* rule) {
  return rule != nullptr && rule->role != Role::flag;
}

bool can_take_the_rest(const Entry& entry) {
  const auto* rules = entry.find(&Table::operands);
  return rules != nullptr && std::any_of(rules->begin(), rules->end(), [](const OperandRule& rule) {
           return !rule.slots.empty() && takes_the_rest(rule.slots.back().role);
         });
}

class Parser {
 public:
  Parser(Words words, const ConditionCheck& holds, Arguments& arguments)
      : words_(words), holds_(holds), arguments_(arguments) {}

  void parse() {
    while (!words_.empty()) {
      const Word& word = take();
      if (arguments_.separator || word.text.size() < 2 || word.text[0] != '-') {
        positional(word);
      } else if (word.text == "--") {
        arguments_.separator = arguments_.operands.size();
      } else {
        option(word);
      }
    }
    while (arguments_.operands.empty() && arguments_.tail.empty() && !arguments_.unlisted &&
           !arguments_.entry->default_subcommand.empty()) {
      descend(arguments_.entry->default_subcommand);
    }
  }

 private:
  const Word& take() {
    const Word& word = words_.front();
    words_ = words_.subspan(1);
    return word;
  }

  void take_the_rest(Role role, const Word& first) {
    auto& taken = role == Role::rest ? arguments_.operands : arguments_.tail;
    taken.push_back(first);
    taken.insert(taken.end(), words_.begin(), words_.end());
    arguments_.tail_role = role;
    words_ = {};
  }

  void add(std::string_view name, const OptionRule* rule, std::optional<Word> value) {
    if (!value && takes_value(rule) && rule->role != Role::attached && !words_.empty()) value = take();
    if (value && rule != nullptr && takes_the_rest(rule->role)) take_the_rest(rule->role, *value);
    arguments_.options.push_back({std::string(name), rule, std::move(value)});
  }

  void option(const Word& word) {
    const Entry& entry = *arguments_.entry;
    const std::string_view text = word.text;
    const auto [name, attached] = cut(text, '=');
    const OptionRule* whole = rule_for(entry, name);
    if (whole != nullptr || text[1] == '-' || !entry.get(&Table::bundling, true)) {
      add(name, whole, name.size() < text.size() ? std::optional(Word{std::string(attached)}) : std::nullopt);
      return;
    }
    // Also kept whole, for conditions on a long option with one dash.
    if (text.size() > 2) arguments_.options.push_back({std::string(name)});
    for (std::size_t i = 1; i < text.size(); ++i) {
      const std::string letter{'-', text[i]};
      const OptionRule* rule = rule_for(entry, letter);
      if (takes_value(rule) && i + 1 < text.size()) {
        add(letter, rule, Word{std::string(text.substr(i + 1))});
        return;
      }
      add(letter, rule, std::nullopt);
    }
  }

  bool descend(std::string_view name) {
    const auto found = arguments_.entry->subcommands.find(name);
    if (found == arguments_.entry->subcommands.end()) return false;
    arguments_.entry = found->second.get();
    if (name != "*") arguments_.subcommands.push_back(found->first);
    for (Option& earlier : arguments_.options) {
      if (earlier.rule == nullptr) earlier.rule = rule_for(*arguments_.entry, earlier.name);
    }
    return true;
  }

  void positional(const Word& word) {
    const Entry& entry = *arguments_.entry;
    if (!entry.subcommands.empty() && arguments_.operands.empty() && !arguments_.unlisted) {
      if (word.text.starts_with('+')) return;  // a toolchain, as in `cargo +nightly build`
      const bool after_separator = arguments_.separator && entry.has_own_operands;
      if (word.text != "*" && !after_separator && descend(word.text)) return;
      arguments_.by_wildcard = descend("*");
      if (!arguments_.by_wildcard && !entry.has_own_operands) arguments_.unlisted = word;
    }
    arguments_.operands.push_back(word);
    if (arguments_.unlisted || arguments_.operands.size() > max_operands_before_tail) return;
    if (!can_take_the_rest(*arguments_.entry)) return;
    if (const Role role = operand_roles(arguments_, holds_).back(); takes_the_rest(role)) {
      arguments_.operands.pop_back();
      take_the_rest(role, word);
    }
  }

  // Keeps the search for a tail from being quadratic in a long list of files.
  static constexpr std::size_t max_operands_before_tail = 256;

  Words words_;
  const ConditionCheck& holds_;
  Arguments& arguments_;
};

}  // namespace

bool Option::is(std::string_view spelling) const {
  return name == spelling || (rule != nullptr && text::is_one_of(spelling, rule->spellings));
}

bool Arguments::has(std::string_view spelling) const {
  return std::any_of(options.begin(), options.end(), [&](const Option& option) { return option.is(spelling); });
}

bool Arguments::has_any(std::initializer_list<std::string_view> spellings) const {
  return std::any_of(spellings.begin(), spellings.end(), [&](std::string_view spelling) { return has(spelling); });
}

const Word* Arguments::value(std::string_view spelling) const {
  for (auto option = options.rbegin(); option != options.rend(); ++option) {
    if (option->value && option->is(spelling)) return &*option->value;
  }
  return nullptr;
}

std::vector<Word> Arguments::values(std::string_view spelling) const {
  std::vector<Word> found;
  for (const Option& option : options) {
    if (option.value && option.is(spelling)) found.push_back(*option.value);
  }
  return found;
}

std::string_view Arguments::subcommand(std::size_t level) const {
  return level < subcommands.size() ? std::string_view(subcommands[level]) : std::string_view();
}

void parse_arguments(const Entry& program, Words words, const ConditionCheck& holds, Arguments& arguments) {
  arguments = {.entry = &program};
  Parser(words, holds, arguments).parse();
}

std::vector<Role> operand_roles(const Arguments& arguments, const ConditionCheck& holds) {
  const auto& operands = arguments.operands;
  std::vector<Role> roles(operands.size(), Role::value);
  const auto* rules = arguments.entry->find(&Table::operands);
  if (rules == nullptr || operands.empty() || arguments.unlisted) return roles;
  const auto rule =
      std::find_if(rules->begin(), rules->end(), [&](const OperandRule& each) { return holds(each.condition); });
  if (rule == rules->end()) return roles;
  std::size_t at = 0;
  std::size_t slots_left = rule->slots.size();
  for (const auto& slot : rule->slots) {
    --slots_left;
    if (slot.role == Role::assign) {
      while (at < operands.size() && is_assignment(operands[at].text)) roles[at++] = slot.role;
    } else if (slot.repeats) {
      while (at + slots_left < operands.size()) roles[at++] = slot.role;
    } else if (at < operands.size()) {
      roles[at++] = slot.role;
    }
  }
  return roles;
}

}  // namespace sandcast::infer
