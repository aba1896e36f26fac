#include <algorithm>

#include "base/path.hpp"
#include "shell/arithmetic.hpp"
#include "shell/conditions.hpp"
#include "shell/evaluator.hpp"
#include "shell/listings.hpp"
#include "shell/outputs.hpp"

namespace sandcast::shell {
namespace {

using Words = std::span<const Word>;

struct Options {
  std::string letters;
  std::map<char, Word> values;

  bool has(char letter) const { return letters.find(letter) != npos; }
};

// Takes the leading options off `words`. Those in `with_value` have one.
Options take_options(Words& words, std::string_view with_value = "") {
  Options options;
  while (!words.empty() && words[0].text.size() > 1 && words[0].text[0] == '-') {
    const std::string& cluster = words[0].text;
    words = words.subspan(1);
    if (cluster == "--") break;
    const std::size_t valued = cluster.find_first_of(with_value);
    options.letters += cluster.substr(1, valued);
    if (valued == npos) continue;
    Word& value = options.values[cluster[valued]] = {cluster.substr(valued + 1)};
    if (!value.text.empty() || words.empty()) continue;
    value = words[0];
    words = words.subspan(1);
  }
  return options;
}

std::string joined(Words words) {
  std::string text;
  for (const auto& word : words) text.append(&word == words.data() ? "" : " ").append(word.text);
  return text;
}

// Scripts that only put a toolchain on PATH. Following them would bury the command under their internals.
bool only_sets_up_tools(std::string_view file) {
  const auto endings = {"/bin/activate", "/.cargo/env",     "/.local/bin/env",    "/nvm.sh",
                        "/asdf.sh",      "/sdkman-init.sh", "/profile.d/conda.sh"};
  return std::any_of(endings.begin(), endings.end(), [&](std::string_view end) { return file.ends_with(end); });
}

bool is_dot_env(std::string_view file) {
  const std::string name = path::basename(file);
  return name == ".env" || name.starts_with(".env.") || name.ends_with(".env");
}

// As `read` splits a line: the last of `count` fields takes all that is left.
std::vector<Word> split_line(std::string_view line, std::string_view separators, std::size_t count) {
  std::string blanks(separators);
  std::erase_if(blanks, [](char c) { return c != ' ' && c != '\t' && c != '\n'; });
  const auto skip_blanks = [&] { line.remove_prefix(std::min(line.find_first_not_of(blanks), line.size())); };
  line = line.substr(0, line.find_last_not_of(blanks) + 1);
  std::vector<Word> fields;
  for (skip_blanks(); !line.empty(); skip_blanks()) {
    std::size_t length = std::min(line.find_first_of(separators), line.size());
    if (fields.size() + 1 == count && length + 1 != line.size()) length = line.size();
    fields.push_back({std::string(line.substr(0, length))});
    line.remove_prefix(length);
    skip_blanks();
    if (!line.empty() && separators.find(line[0]) != npos) line.remove_prefix(1);
  }
  return fields;
}

}  // namespace

// Nothing for a command that leaves the shell's state alone and whose status cannot be told.
std::optional<Status> Evaluator::run_builtin(Words argv) {
  while (argv.size() > 1 && text::is_one_of(argv[0].text, {"builtin", "command"}) && !argv[1].text.starts_with('-')) {
    argv = argv.subspan(1);
  }
  const std::string_view name = argv[0].text;
  const Words operands = argv.subspan(1);
  State& state = context_.state;
  if (name == "cd" || name == "pushd" || name == "popd") return change_folder(name, operands);
  if (name == ":" || name == "true" || name == "false") return status_of(name != "false");
  if (name == "test") return decide_test(operands, TestSyntax::single, context_);
  if (name == "[") {
    if (argv.back().text != "]") return Status::undecided;
    return decide_test(operands.first(operands.size() - 1), TestSyntax::single, context_);
  }
  if (text::is_one_of(name, {"export", "local", "declare", "typeset", "readonly"})) return declare(name, operands);
  if (text::is_one_of(name, {"exit", "return", "break", "continue", "exec"})) return jump(name, operands);
  if (text::is_one_of(name, {"command", "which", "type", "hash"})) {
    if (streams_.output != nullptr) print(output_of({argv.begin(), argv.end()}, std::nullopt, context_));
    return find_commands(name, operands);
  }
  if (name == "source" || name == ".") return source(operands);
  if (name == "unset") return unset(operands);
  if (name == "set") return set_options(operands);
  if (name == "read") return read_line(operands);
  if (name == "mapfile" || name == "readarray") return read_lines(operands);
  if (name == "trap") return set_trap(operands);
  if (name == "eval") return run_code({joined(operands)}, "eval");
  if (name == "shift") {
    const auto count = operands.empty() ? 1 : text::to_integer(operands[0].text);
    if (!count) state.arguments = {unresolved()};
    if (!count || static_cast<std::uint64_t>(*count) > state.arguments.size()) return Status::undecided;
    state.arguments.erase(state.arguments.begin(), state.arguments.begin() + *count);
    return Status::success;
  }
  if (name == "let") {
    std::optional<std::int64_t> last;
    for (const auto& operand : operands) last = calculate(operand.text, context_);
    return last ? status_of(*last != 0) : Status::undecided;
  }
  if (name == "getopts" && operands.size() > 1) {
    // With no option to read, it ends at once and leaves the arguments alone.
    const Words given = operands.size() > 2 ? operands.subspan(2) : Words(state.arguments);
    const bool done = given.empty() || (is_exact(given[0]) && !given[0].text.starts_with('-'));
    for (const auto& each : {operands[1].text, std::string("OPTARG")}) context_.assign(each, unresolved());
    context_.assign("OPTIND", done ? Word{"1"} : unresolved());
    return done ? Status::failure : Status::undecided;
  }
  if (name == "shopt") {
    if (text::contains(joined(operands), "dotglob")) state.dot_glob = operands[0].text == "-s";
    return Status::presumed;
  }
  if (name == "printf" && operands.size() > 1 && operands[0].text == "-v") {
    context_.assign(operands[1].text, printf_output(operands.subspan(2), context_.budget));
    return Status::success;
  }
  return std::nullopt;
}

// A folder that is missing now may have been there, so the change is always taken to happen.
Status Evaluator::change_folder(std::string_view builtin, Words operands) {
  const Options options = take_options(operands);
  State& state = context_.state;
  auto& stack = state.folder_stack;
  Word target;
  if (builtin != "cd" && (!options.letters.empty() || (!operands.empty() && operands[0].text.starts_with('+')))) {
    target = unresolved();
    stack.assign(stack.size() + 1, target);
  } else if (builtin == "popd" || (builtin == "pushd" && operands.empty())) {
    if (stack.empty()) return Status::undecided;
    target = std::move(stack.back());
    stack.pop_back();
  } else if (operands.empty() || operands[0].text == "-") {
    target = context_.value(operands.empty() ? "HOME" : "OLDPWD");
  } else {
    target = operands[0];
  }
  target = absolute(target, state.cwd);
  if (target.pattern) target = {target.text.substr(0, target.text.find_first_of("*?[")) + unresolved_mark};
  if (builtin == "pushd") stack.push_back(state.cwd);
  if (builtin != "cd" || (!operands.empty() && operands[0].text == "-")) print(unresolved());
  check_limit(target.text.size(), max_command_bytes, "bytes in a value");
  context_.budget.spend(target.text.size() + state.cwd.text.size());
  state.variables.erase("PWD");
  state.variables["OLDPWD"] = std::make_shared<Variable>(Variable{.values = {std::exchange(state.cwd, target)}});
  return target.known() && context_.files.kind(target.text) == FileKind::directory ? Status::success : Status::presumed;
}

Status Evaluator::declare(std::string_view builtin, Words operands) {
  const Options options = take_options(operands);
  if (options.has('f') || options.has('F') || options.has('p') || operands.empty()) {
    print(unresolved());
    return Status::undecided;
  }
  const bool exports = builtin == "export";
  const bool local = locals_ != nullptr && !exports && builtin != "readonly" && !options.has('g');
  for (const auto& operand : operands) {
    const std::string name = operand.text.substr(0, name_length(operand.text));
    const std::string_view rest = std::string_view(operand.text).substr(name.size());
    const bool has_value = rest.starts_with('=') || rest.starts_with("+=");
    if (name.empty() || (!has_value && !rest.empty())) continue;
    // Exporting a variable that nothing is known about changes nothing.
    if (exports && !has_value && !context_.find(name)) {
      context_.exported_early.insert(name);
      continue;
    }
    Variable variable = context_.edit(name);
    const auto same_name = [&](const auto& entry) { return entry.first == name; };
    if (local && std::none_of(locals_->begin(), locals_->end(), same_name)) {
      context_.budget.spend(locals_->size());
      shadow(name, *locals_);
      variable = {.exported = variable.exported};
    }
    if (exports || options.has('x')) variable.exported = !(exports && options.has('n'));
    variable.associative = variable.associative || options.has('A');
    variable.untracked = variable.untracked || (!exports && options.letters.find_first_of("inlu") != npos);
    context_.store(name, std::move(variable));
    if (has_value)
      context_.assign(name, {std::string(rest.substr(rest.find('=') + 1)), operand.pattern}, rest[0] == '+');
  }
  return Status::success;
}

Status Evaluator::unset(Words operands) {
  const Options options = take_options(operands);
  for (const auto& operand : operands) {
    const std::string name = operand.text.substr(0, name_length(operand.text));
    if (options.has('f')) {
      context_.state.functions.erase(operand.text);
    } else if (name == operand.text) {
      const Override export_all(context_.state.export_all, false);
      context_.store(name, {.exported = context_.site.environment.contains(name)});
    } else if (!name.empty()) {
      context_.assign_element(name, unresolved(), unresolved());
    }
  }
  return Status::success;
}

Status Evaluator::set_options(Words operands) {
  State& state = context_.state;
  if (operands.empty()) print(unresolved());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const std::string& word = operands[i].text;
    if (word == "--" || (!word.starts_with('-') && !word.starts_with('+'))) {
      const Words arguments = operands.subspan(word == "--" ? i + 1 : i);
      state.arguments.assign(arguments.begin(), arguments.end());
      break;
    }
    const std::string named = word.ends_with('o') && i + 1 < operands.size() ? operands[++i].text : "";
    if (text::contains(word, "a") || named == "allexport") state.export_all = word[0] == '-';
    if (text::contains(word, "f") || named == "noglob") state.no_glob = word[0] == '-';
  }
  return Status::success;
}

Status Evaluator::read_line(Words operands) {
  Options options = take_options(operands, "adinNptu");
  const auto separators = context_.find("IFS");
  const Word split_at = separators->values.empty() ? Word{" \t\n"} : separators->values[0];
  Input* input = streams_.input;
  std::optional<std::string> line;
  bool complete = false;
  // The last line of a listing stands for any number of files, so it is never used up.
  if (input != nullptr && input->text && operands.size() == 1) {
    const std::string_view rest = text::trim(std::string_view(*input->text).substr(input->consumed));
    const std::string_view first = rest.substr(0, rest.find('\n'));
    if (is_listed_file(first)) {
      context_.assign(operands[0].text, {std::string(first)});
      if (first == rest) return Status::undecided;
      input->consumed += first.size() + 1;
      return Status::success;
    }
  }
  if (input != nullptr && input->text && !input->patterns && split_at.known() &&
      options.letters.find_first_of("dnNu") == npos) {
    const std::size_t end = input->text->find('\n', input->consumed);
    complete = end != npos;
    line = input->text->substr(input->consumed, complete ? end - input->consumed : npos);
    input->consumed = complete ? end + 1 : input->text->size();
    context_.budget.spend(line->size() * (split_at.text.size() + Budget::record));
    if (!Word{*line}.known() || (!options.has('r') && text::contains(*line, "\\"))) line.reset();
  }
  if (!line && !options.has('u')) take_input();

  if (options.has('a')) {
    context_.assign_array(options.values['a'].text,
                          line ? split_line(*line, split_at.text, 0) : std::vector{unresolved()}, false);
  } else if (operands.empty()) {
    context_.assign("REPLY", line ? Word{*line} : unresolved());
  } else {
    auto fields = line ? split_line(*line, split_at.text, operands.size()) : std::vector<Word>();
    fields.resize(operands.size(), line ? Word{} : unresolved());
    for (std::size_t i = 0; i < operands.size(); ++i) context_.assign(operands[i].text, std::move(fields[i]));
  }
  return line ? status_of(complete) : Status::undecided;
}

Status Evaluator::read_lines(Words operands) {
  const Options options = take_options(operands, "CcdnOsu");
  const auto input = take_input();
  std::vector<Word> lines{unresolved()};
  if (input && options.letters == "t") {
    lines.clear();
    for (const auto line : text::lines(*input)) {
      check_limit(lines.size() + 1, max_words, "words");
      lines.push_back({std::string(line)});
    }
  }
  context_.assign_array(operands.empty() ? "MAPFILE" : operands[0].text, std::move(lines), false);
  return Status::success;
}

Status Evaluator::jump(std::string_view builtin, Words operands) {
  if (builtin == "exec") {
    if (operands.empty()) return Status::presumed;
    print(unresolved());
    flow_ = Flow::leave_shell;
    return Status::presumed;
  }
  if (builtin == "break" || builtin == "continue") {
    // `break 2` leaves only the inner loop here, which can add rounds but loses none.
    const bool outer = !operands.empty() && operands[0].text != "1";
    if (in_loop_) flow_ = builtin == "break" || outer ? Flow::leave_loop : Flow::next_round;
    return Status::success;
  }
  if (builtin == "return" && !can_return_) return Status::undecided;
  flow_ = builtin == "exit" ? Flow::leave_shell : Flow::leave_function;
  if (operands.empty()) return context_.last_status;
  return operands[0].known() ? status_of(operands[0].text == "0") : Status::undecided;
}

// Unresolved text may be any code at all, but what can be read of it still counts.
Status Evaluator::run_code(const Word& code, std::string_view builtin) {
  if (code.known()) return run_text(code);
  note_unknown(Unknown::Kind::script, std::string(builtin) + " of unresolved text");
  if (code.text.find_first_not_of("\x01 \n") != npos) run_text(code);
  return Status::presumed;
}

Status Evaluator::source(Words operands) {
  take_options(operands);
  if (operands.empty()) return Status::failure;
  const Word file = absolute(operands[0], context_.state.cwd);
  if (file.text.ends_with("/bin/activate")) {
    const Override export_all(context_.state.export_all, true);
    context_.assign("VIRTUAL_ENV", {path::parent(path::parent(file.text))});
    context_.assign("PATH", {path::parent(file.text) + ":" + context_.value("PATH").text});
  }
  // A dot-env file holds values, which are never read, and no commands.
  if (only_sets_up_tools(file.text) || is_dot_env(file.text)) return Status::presumed;
  std::optional<std::string> code;
  if (file.text == "/dev/stdin") {
    code = take_input();
  } else if (is_exact(file) && !is_credential_like(file.text)) {
    code = context_.files.script(file.text);
  }
  if (!code) {
    note_unknown(Unknown::Kind::script, file.text);
    print(unresolved());
    return Status::presumed;
  }
  const Override sourced(context_.sourced_file, operands[0]);
  const Override can_return(can_return_, true);
  std::optional<Override<std::vector<Word>>> arguments;
  if (operands.size() > 1)
    arguments.emplace(context_.state.arguments, std::vector(operands.begin() + 1, operands.end()));
  return until_return([&] { return run_code({*code}, "source"); });
}

// Every action runs when the shell ends; only one for EXIT is sure to.
Status Evaluator::set_trap(Words operands) {
  take_options(operands);
  if (operands.size() < 2 || operands[0].text.empty() || operands[0].text == "-") return Status::success;
  const bool at_exit = std::any_of(operands.begin() + 1, operands.end(), [](const Word& signal) {
    return text::is_one_of(signal.text, {"EXIT", "0"});
  });
  traps_.push_back({operands[0], at_exit && doubts_ == 0});
  return Status::success;
}

Status Evaluator::find_commands(std::string_view builtin, Words operands) {
  const Options options = take_options(operands);
  if (operands.empty() || (builtin == "command" && !options.has('v') && !options.has('V'))) return Status::presumed;
  Status status = Status::success;
  for (const auto& name : operands) {
    if (builtin != "which" && context_.state.functions.contains(name.text)) continue;
    const auto found = locate_program(name, context_);
    // Builtins, and the functions that version managers define, are on no PATH.
    const bool elsewhere = text::is_one_of(name.text, {"cd", "source", "command", "type", "mapfile", "readarray",
                                                       "shopt", "pushd", "local", "nvm", "sdk", "conda", "rvm"});
    if (found == "" && !elsewhere) return Status::failure;
    if (!found || found->empty()) status = Status::undecided;
  }
  return status;
}

}  // namespace sandcast::shell
