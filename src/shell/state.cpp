#include "shell/state.hpp"

#include <algorithm>

#include "base/path.hpp"

namespace sandcast::shell {
namespace {

void merge_words(std::vector<Word>& words, const std::vector<Word>& others) {
  words.resize(std::max(words.size(), others.size()), unresolved());
  for (std::size_t i = 0; i < words.size(); ++i) {
    words[i] = i < others.size() ? either(words[i], others[i]) : unresolved();
  }
}

// Either may be null, for a variable that one path never set.
std::shared_ptr<const Variable> merged(const Variable* one, const Variable* other, Budget& budget) {
  auto result = std::make_shared<Variable>(one != nullptr ? *one : *other);
  budget.spend(weight_of(result->values));
  const Variable unset;
  const Variable& second = one != nullptr && other != nullptr ? *other : unset;
  merge_words(result->values, second.values);
  result->exported = result->exported || second.exported;
  result->array = result->array || second.array;
  while (result->array && result->keys.size() < result->values.size()) {
    result->keys.push_back(std::to_string(result->keys.size()));
  }
  return result;
}

}  // namespace

bool all_exact(const std::vector<Word>& words) {
  return std::all_of(words.begin(), words.end(), is_exact);
}

std::size_t weight_of(const std::vector<Word>& words) {
  std::size_t total = 0;
  for (const auto& word : words) total += Budget::record + word.text.size();
  return total;
}

Word either(const Word& one, const Word& other) {
  if (one == other) return one;
  if (!path::is_absolute(one.text) || !path::is_absolute(other.text)) return unresolved();
  const std::string first = one.text + "/";
  const std::string second = other.text + "/";
  std::string shared(first.begin(), std::mismatch(first.begin(), first.end(), second.begin(), second.end()).first);
  shared.resize(shared.rfind('/', shared.find(unresolved_mark)) + 1);
  if (shared == "/" || text::contains(first, "/../") || text::contains(second, "/../")) return unresolved();
  return {shared + unresolved_mark, one.pattern && other.pattern};
}

Word absolute(const Word& path, const Word& cwd) {
  if (path.text.starts_with(unresolved_mark)) return path;
  const bool rooted = path::is_absolute(path.text);
  const std::string whole = rooted ? path.text : (cwd.text.empty() ? unresolved() : cwd).text + "/" + path.text;
  // There is no telling where ".." leads from an unresolved folder.
  const std::size_t mark = whole.find(unresolved_mark);
  if (mark != std::string::npos && (whole + "/").find("/../", mark) != std::string::npos) return unresolved();
  return {path::normalize(whole), path.pattern || (!rooted && cwd.pattern)};
}

std::size_t State::weight() const {
  std::size_t total = cwd.text.size() + Budget::record;
  for (const auto& entry : variables) total += Budget::record + entry.first.size();
  for (const auto& entry : functions) total += Budget::record + entry.first.size();
  return total + weight_of(arguments) + weight_of(folder_stack);
}

void State::merge(const State& other, Budget& budget) {
  cwd = either(cwd, other.cwd);
  merge_words(folder_stack, other.folder_stack);
  merge_words(arguments, other.arguments);
  functions.insert(other.functions.begin(), other.functions.end());
  for (auto& [name, variable] : variables) {
    const auto theirs = other.variables.find(name);
    const Variable* second = theirs == other.variables.end() ? nullptr : theirs->second.get();
    if (second != variable.get()) variable = merged(variable.get(), second, budget);
  }
  for (const auto& [name, variable] : other.variables) {
    if (!variables.contains(name)) variables.emplace(name, merged(nullptr, variable.get(), budget));
  }
  export_all = export_all || other.export_all;
  no_glob = no_glob && other.no_glob;
  dot_glob = dot_glob || other.dot_glob;
}

bool State::changed_since(const State& earlier) const {
  if (cwd != earlier.cwd || arguments != earlier.arguments) return true;
  return std::any_of(earlier.variables.begin(), earlier.variables.end(), [&](const auto& entry) {
    const auto now = variables.find(entry.first);
    return now == variables.end() || (now->second != entry.second && *now->second != *entry.second);
  });
}

}  // namespace sandcast::shell
