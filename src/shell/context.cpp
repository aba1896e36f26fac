#include "shell/context.hpp"

#include <algorithm>
#include <array>

#include "base/path.hpp"
#include "base/secrets.hpp"
#include "shell/arithmetic.hpp"

namespace sandcast::shell {
namespace {

std::shared_ptr<const Variable> scalar(Word word, bool exported = false) {
  return std::make_shared<Variable>(Variable{.values = {std::move(word)}, .exported = exported});
}

bool holds_secret(std::string_view name, const std::string& value) {
  return is_secret_name(name) || mask_secrets(value) != value;
}

}  // namespace

Context::Context(const Scope& given) : scope(given), site(*given.site), files(given, budget) {
  state.cwd = scope.cwd;
  if (!scope.arguments.empty()) state.arguments.assign(scope.arguments.begin() + 1, scope.arguments.end());
  for (const auto& [name, word] : scope.environment) state.variables.emplace(name, scalar(word, true));
}

// An unresolved argument may be any number of them.
bool Context::arguments_are_counted() const {
  budget.spend(weight_of(state.arguments));
  return all_exact(state.arguments);
}

// Set by the shell itself, whatever the user's environment says.
std::optional<Word> Context::special_value(std::string_view name) const {
  const Word script = scope.arguments.empty() ? unresolved() : scope.arguments[0];
  if (name == "PWD") return state.cwd;
  if (name == "0") return script;
  if (name == "BASH_SOURCE") return sourced_file.text.empty() ? script : sourced_file;
  if (name == "IFS") return Word{" \t\n"};
  if (name == "OSTYPE") return Word{site.platform == Platform::macos ? "darwin" : "linux-gnu"};
  if (name == "?") return last_status == Status::success ? Word{"0"} : unresolved();
  if (name == "#") return arguments_are_counted() ? Word{std::to_string(state.arguments.size())} : unresolved();
  if (text::is_one_of(name, {"$", "!", "-", "_", "OLDPWD", "RANDOM", "SECONDS", "LINENO", "PPID", "UID", "EUID"})) {
    return unresolved();
  }
  return std::nullopt;
}

std::shared_ptr<const Variable> Context::find(std::string_view name) const {
  if (const auto set = state.variables.find(name); set != state.variables.end()) return set->second;
  if (name == "HOME") return scalar({site.home}, true);
  if (name == "TMPDIR") return scalar({std::string(temp_stand_in(site.platform))}, true);
  if (auto special = special_value(name)) return scalar(std::move(*special));
  if (name == "@" || name == "*") return std::make_shared<Variable>(Variable{.values = state.arguments});
  if (!name.empty() && is_digit(name[0])) {
    const auto position = static_cast<std::size_t>(text::to_integer(name).value_or(0));
    if (position > 0 && position <= state.arguments.size()) return scalar(state.arguments[position - 1]);
    return arguments_are_counted() ? std::make_shared<Variable>() : scalar(unresolved());
  }
  if (const auto inherited = site.environment.find(name); inherited != site.environment.end()) {
    return scalar(holds_secret(name, inherited->second) ? unresolved() : Word{inherited->second}, true);
  }
  if (name == "PATH") return scalar(unresolved(), true);
  if (name == "USER" || name == "LOGNAME") return scalar({path::basename(site.home)}, true);
  return nullptr;
}

Word Context::presumed_value(std::string_view name) const {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 10> defaults{{
      {"XDG_CACHE_HOME", ".cache"},
      {"XDG_CONFIG_HOME", ".config"},
      {"XDG_DATA_HOME", ".local/share"},
      {"XDG_STATE_HOME", ".local/state"},
      {"BUN_INSTALL", ".bun"},
      {"CARGO_HOME", ".cargo"},

      {"GOPATH", "go"},
      {"NVM_DIR", ".nvm"},
      {"PYENV_ROOT", ".pyenv"},
      {"RUSTUP_HOME", ".rustup"},
  }};
  for (const auto& [variable, folder] : defaults) {
    if (variable == name) return {path::join(site.home, folder)};
  }
  for (const auto& traits : agents()) {
    if (traits.variable == name && !traits.variable_names_parent) return {path::join(site.home, traits.folder)};
  }
  return unresolved();
}

Word Context::value(std::string_view name) const {
  const auto variable = find(name);
  if (!variable) return presumed_value(name);
  return variable->values.empty() ? Word{} : variable->values[0];
}

Variable Context::edit(std::string_view name) {
  const auto variable = find(name);
  return variable ? *variable : Variable{.exported = exported_early.contains(name)};
}

void Context::store(std::string_view name, Variable variable) {
  check_limit(variable.values.size(), max_words, "words");
  budget.spend(Budget::record + name.size());
  for (auto& word : variable.values) {
    check_limit(word.text.size(), max_command_bytes, "bytes in a value");
    budget.spend(Budget::record + word.text.size());
    // What the command's own text says is in the log already; what a sourced file says is not.
    if (variable.untracked || (!sourced_file.text.empty() && holds_secret(name, word.text))) word = unresolved();
  }
  variable.exported = variable.exported || state.export_all;
  state.variables.insert_or_assign(std::string(name), std::make_shared<Variable>(std::move(variable)));
}

void Context::assign_array(std::string_view name, std::vector<Word> words, bool append) {
  Variable variable = edit(name);
  if (!append) variable.values.clear();
  if (!append || !variable.array) variable.keys.assign(variable.values.size(), "0");
  variable.array = true;
  const auto last = variable.keys.empty() ? -1 : text::to_integer(variable.keys.back()).value_or(-1);
  auto index = static_cast<std::uint64_t>(last);
  for (auto& word : words) {
    variable.keys.push_back(std::to_string(++index));
    variable.values.push_back(std::move(word));
  }
  store(name, std::move(variable));
}

void Context::assign(std::string_view name, Word word, bool append) {
  if (append) word.text.insert(0, value(name).text);
  Variable variable = edit(name);
  if (variable.array) return assign_element(name, {"0"}, std::move(word));
  variable.values = {std::move(word)};
  store(name, std::move(variable));
}

void Context::assign_element(std::string_view name, const Word& key, Word word) {
  Variable variable = edit(name);
  if (!variable.array) variable.keys.assign(variable.values.size(), "0");
  variable.array = true;
  if (!key.known()) {
    for (auto& old : variable.values) old = either(old, word);
    word = unresolved();
  }
  const auto is_at_or_after = [&](const std::string& other) {
    return other == key.text || (!variable.associative && text::to_integer(other) > text::to_integer(key.text));
  };
  const auto place = std::find_if(variable.keys.begin(), variable.keys.end(), is_at_or_after);
  const auto slot = variable.values.begin() + (place - variable.keys.begin());
  if (place != variable.keys.end() && *place == key.text) {
    *slot = std::move(word);
  } else {
    variable.values.insert(slot, std::move(word));
    variable.keys.insert(place, key.text);
  }
  for (const auto& each : variable.keys) budget.spend(each.size());
  store(name, std::move(variable));
}

Word Context::key_for(const Variable* array, const Word& subscript) {
  if (array != nullptr && array->associative) return subscript;
  auto index = calculate(subscript.text, *this);
  if (index && *index < 0 && array != nullptr) *index += static_cast<std::int64_t>(array->values.size());
  return index ? Word{std::to_string(*index)} : unresolved();
}

State Context::snapshot() {
  budget.spend(state.weight());
  return state;
}

Variables Context::environment() {
  Variables exported;
  for (const auto& [name, variable] : state.variables) {
    budget.spend(1);
    if (!variable->exported || variable->array) continue;
    // An inherited variable that the text unset comes out empty, which hides the user's own.
    const Word& word = exported.emplace(name, variable->values.empty() ? Word{} : variable->values[0]).first->second;
    budget.spend(2 * Budget::record + name.size() + word.text.size());
  }
  return exported;
}

}  // namespace sandcast::shell
