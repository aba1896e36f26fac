#include "infer/code_options.hpp"

#include <algorithm>

#include "infer/arguments.hpp"

namespace sandcast::infer {
namespace {

const CodeValue* keyword_of(const CodeCall& call, std::string_view name) {
  const auto found = std::find_if(call.arguments.begin(), call.arguments.end(),
                                  [&](const CodeValue& argument) { return argument.name == name; });
  return found == call.arguments.end() ? nullptr : &*found;
}

Strings spellings_of(const CodeCall& declaration) {
  Strings spellings;
  for (const CodeValue& argument : declaration.arguments) {
    if (argument.name.empty() && !argument.text.empty()) spellings.push_back(argument.text);
  }
  return spellings;
}

}  // namespace

CodeValue parsed_options(const std::vector<CodeCall>& declarations, Words words) {
  Table table;
  for (const CodeCall& declaration : declarations) {
    const CodeValue* action = keyword_of(declaration, "action");
    const bool is_flag = action != nullptr && !text::is_one_of(action->text, {"store", "append"});
    const OptionRule rule{is_flag ? Role::flag : Role::value, spellings_of(declaration)};
    for (const auto& spelling : rule.spellings) table.options[spelling] = rule;
  }
  const Entry program{.tables = {&table}};
  Arguments given;
  parse_arguments(
      program, words, [](const Condition&) { return true; }, given);

  CodeValue options;
  std::size_t next_operand = 0;
  for (const CodeCall& declaration : declarations) {
    const Strings spellings = spellings_of(declaration);
    if (spellings.empty()) continue;
    const std::string& name = spellings.back();
    const Word* word = name.starts_with('-')                  ? given.value(name)
                       : next_operand < given.operands.size() ? &given.operands[next_operand++]
                                                              : nullptr;
    const CodeValue* fallback = keyword_of(declaration, "default");
    const CodeValue* renamed = keyword_of(declaration, "dest");
    options.keys.push_back(
        renamed != nullptr
            ? renamed->text
            : text::replace_all(name.substr(std::min(name.find_first_not_of('-'), name.size())), "-", "_"));
    options.items.push_back(word != nullptr       ? word->text
                            : fallback != nullptr ? fallback->text
                                                  : unresolved_word().text);
  }
  return options;
}

}  // namespace sandcast::infer
