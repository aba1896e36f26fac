#include "infer/secrets.hpp"

#include <algorithm>

#include "base/secrets.hpp"
#include "infer/values.hpp"

namespace sandcast::infer {
namespace {

constexpr std::size_t max_secrets = 64;
constexpr std::size_t max_words_handed_on = 64;

void note_lines(Run& run, std::string_view value) {
  Strings& secrets = run.inquiry.found().secrets;
  for (const auto line : text::lines(value)) {
    for (const auto known_part : text::split(text::trim(line), unresolved_mark)) {
      if (secrets.size() < max_secrets && !known_part.empty() && known_part != "-") text::add_once(secrets, known_part);
    }
  }
}

void note_own_secrets(Run& run) {
  for (const Table* table : run.arguments.entry->tables) {
    for (const Choice& choice : table->secrets) {
      if (!holds(run, choice.condition)) continue;
      for (const Value& value : first_with_value(run, choice, true)) note_lines(run, value.text);
    }
  }
}

// That command is not followed, and where it starts among the operands is not known.
void note_secrets_handed_on(Run& run) {
  std::vector<Word> words;
  for (const Word& operand : run.arguments.operands) {
    for (const auto& word : text::words(operand.text)) {
      if (words.size() < max_words_handed_on) words.push_back({std::string(unquoted(word))});
    }
  }
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& name = words[i].text;
    const Entry* entry = name.starts_with('@') ? nullptr : run.inquiry.shared().knowledge.find(name);
    if (entry == nullptr) continue;
    Run inner(run.inquiry, Words(words).subspan(i), run.setting);
    parse_arguments(
        *entry, inner.argv.subspan(1), [&](const Condition& condition) { return holds(inner, condition); },
        inner.arguments);
    note_own_secrets(inner);
  }
}

}  // namespace

void note_secrets(Run& run) {
  note_own_secrets(run);
  if (run.arguments.entry->get(&Table::hands_on, false)) note_secrets_handed_on(run);
}

void note_secrets_written(Run& run, const std::string& file, std::string_view text) {
  const std::string_view name = last_part(file);
  const std::string_view stem = name.ends_with(".txt") ? name.substr(0, name.size() - 4) : name;
  const bool holds_only_secrets = is_secret_name(stem) || stem.ends_with(".key") || stem.ends_with("pass") ||
                                  stem.ends_with(".pw") || text::contains(file, "/secrets/");
  if (!holds_only_secrets) return;
  // A line with a name of its own is masked by that name.
  for (const auto line : text::lines(text)) {
    if (!text::contains(line, " = ") && !text::contains(line, ": ") && !line.starts_with('[')) note_lines(run, line);
  }
}

}  // namespace sandcast::infer
