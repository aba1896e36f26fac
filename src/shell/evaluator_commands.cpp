#include <algorithm>

#include "base/path.hpp"
#include "shell/evaluator.hpp"
#include "shell/form.hpp"
#include "shell/listings.hpp"
#include "shell/outputs.hpp"

namespace sandcast::shell {
namespace {

// Programs whose status is an answer, so that neither outcome can be presumed.
bool asks_a_question(const std::vector<Word>& argv) {
  const auto quiet = [](const Word& word) { return word.text == "--quiet" || word.text == "--exit-code"; };
  return text::is_one_of(argv[0].text, {"grep", "egrep", "fgrep", "rg", "cmp", "diff", "pgrep"}) ||
         (argv[0].text == "git" && argv.size() > 1 && argv[1].text == "diff" &&
          std::any_of(argv.begin(), argv.end(), quiet));
}

// The key and value of `[key]=value` within an array's parentheses.
std::optional<std::pair<Word, Word>> keyed_element(const Word& word) {
  const std::size_t end = word.text.find("]=");
  if (end == std::string::npos) return std::nullopt;
  return std::pair(Word{word.text.substr(1, end - 1)}, Word{word.text.substr(end + 2)});
}

}  // namespace

void Evaluator::note_unknown(Unknown::Kind kind, std::string what) {
  Unknown unknown{kind, std::move(what)};
  auto& unknowns = result_.unknowns;
  context_.budget.spend(unknowns.size() + unknown.what.size());
  if (std::find(unknowns.begin(), unknowns.end(), unknown) == unknowns.end()) unknowns.push_back(std::move(unknown));
}

// Array operands of `local` and its kin are assigned after the builtin has declared their names.
std::vector<Word> Evaluator::expand_arguments(const Command& command, std::vector<const Assignment*>& arrays) {
  std::vector<Word> argv;
  argv.reserve(command.words.size());
  for (const auto& term : command.words) {
    const Assignment* assignment = term.assignment.get();
    if (assignment == nullptr) {
      expander_.expand(term, argv);
    } else if (assignment->array || !assignment->subscript.pieces.empty()) {
      argv.push_back({assignment->name});
      arrays.push_back(assignment);
    } else {
      argv.push_back(expander_.assigned_value(assignment->values[0]));
      argv.back().text.insert(0, term.pieces[0].text);
    }
  }
  return argv;
}

Status Evaluator::run_simple(const Command& command) {
  const std::size_t first_feeder = feeders_.size();
  const std::size_t invocations_before = result_.invocations.size();
  const std::size_t guesses = context_.guesses;
  std::vector<const Assignment*> arrays;
  const std::vector<Word> argv = expand_arguments(command, arrays);
  Redirected redirected;
  redirect(command, redirected);
  Shadowed shadowed;
  for (const auto& assignment : command.assignments) {
    if (!argv.empty()) shadow(assignment.name, shadowed);
    const Override export_all(context_.state.export_all, context_.state.export_all || !argv.empty());
    assign(assignment);
  }

  const Override streams(streams_, streams_with(redirected));
  const auto& functions = context_.state.functions;
  const auto found = argv.empty() ? functions.end() : functions.find(argv[0].text);
  const Command* function = found == functions.end() ? nullptr : found->second;
  Status status = result_.invocations.size() == invocations_before ? Status::success : Status::presumed;
  if (argv.empty() || function != nullptr) {
    if (!command.redirections.empty()) emit({}, redirected, first_feeder);
    feeders_.resize(first_feeder);
    if (function != nullptr) status = call(*function, Words(argv).subspan(1));
    // $(< file)
    if (argv.empty() && redirected.input && streams_.output != nullptr) print({take_input().value_or("\x01")});
  } else {
    emit(argv, redirected, first_feeder);
    status = run_program(argv);
    for (const auto* assignment : arrays) assign(*assignment);
  }
  close_files(redirected);
  restore(shadowed);
  if (is_decided(status) && context_.guessed_since(guesses) && !argv.empty() &&
      text::is_one_of(argv[0].text, {"[", "test"})) {
    return Status::undecided;
  }
  // A sandbox may refuse the file, and the text may have a fallback for that.
  const auto opens_file = [](const Redirect& each) { return each.path.text != "/dev/null"; };
  const bool may_be_refused = std::any_of(redirected.redirects.begin(), redirected.redirects.end(), opens_file);
  return status == Status::success && may_be_refused ? Status::presumed : status;
}

Status Evaluator::run_program(const std::vector<Word>& argv) {
  if (const auto status = run_builtin(argv)) return *status;
  const std::string& name = argv[0].text;
  const bool only_prints = name == "echo" || name == "printf" || name == "pwd";
  const bool copies_input = name == "cat" && argv.size() <= 2 && (argv.size() == 1 || argv[1].text == "-");
  const Input* fed = streams_.input;
  const bool is_fed_listing =
      fed != nullptr && fed->text && fed->consumed == 0 && is_listed_file(text::trim(*fed->text));
  const auto input = copies_input ? take_input() : is_fed_listing && name != "cat" ? fed->text : std::nullopt;
  if (streams_.output != nullptr) {
    const Word output = output_of(argv, input, context_);
    print(output);
    if (name == "git" && output.known()) return Status::success;
  }
  return only_prints ? Status::success : asks_a_question(argv) ? Status::undecided : Status::presumed;
}

Status Evaluator::call(const Command& function, Words arguments) {
  const Budget::Level level(context_.budget);
  Shadowed locals;
  const Override own_locals(locals_, &locals);
  const Override can_return(can_return_, true);
  const Override in_loop(in_loop_, false);
  const Override own_arguments(context_.state.arguments, {arguments.begin(), arguments.end()});
  const Status status = until_return([&] { return run_body(function); });
  restore(locals);
  return status;
}

Status Evaluator::until_return(const std::function<Status()>& body) {
  const std::size_t first_jump = jumps_.size();
  const Status status = body();
  const bool may_have_left = jumps_.size() > first_jump;
  land(Flow::leave_function, first_jump);
  if (!may_have_left || !is_decided(status)) return status;
  return status == Status::success ? Status::presumed : Status::undecided;
}

void Evaluator::assign(const Assignment& assignment) {
  const std::string& name = assignment.name;
  if (!assignment.array) {
    Word value = expander_.assigned_value(assignment.values[0]);
    if (assignment.subscript.pieces.empty()) return context_.assign(name, std::move(value), assignment.append);
    const Word subscript = expander_.word(assignment.subscript);
    const Word key = context_.key_for(context_.find(name).get(), subscript);
    return context_.assign_element(name, key, assignment.append ? unresolved() : std::move(value));
  }
  std::vector<Word> values;
  std::vector<std::pair<Word, Word>> keyed;
  for (const auto& term : assignment.values) {
    const bool has_key = !term.pieces.empty() && term.pieces[0].is_bare() && term.pieces[0].text.starts_with('[') &&
                         text::contains(term.written(), "]=");
    if (!has_key) {
      expander_.expand(term, values);
    } else if (auto element = keyed_element(expander_.word(term))) {
      keyed.push_back(std::move(*element));
    }
  }
  context_.assign_array(name, std::move(values), assignment.append);
  for (auto& [subscript, value] : keyed) {
    context_.assign_element(name, context_.key_for(context_.find(name).get(), subscript), std::move(value));
  }
}

void Evaluator::shadow(const std::string& name, Shadowed& shadowed) {
  const auto& variables = context_.state.variables;
  const auto old = variables.find(name);
  shadowed.emplace_back(name, old == variables.end() ? nullptr : old->second);
}

void Evaluator::restore(Shadowed& shadowed) {
  for (; !shadowed.empty(); shadowed.pop_back()) {
    auto& [name, old] = shadowed.back();
    if (old) {
      context_.state.variables[name] = std::move(old);
    } else {
      context_.state.variables.erase(name);
    }
  }
}

void Evaluator::redirect(const Command& command, Redirected& redirected) {
  using enum Redirection::Kind;
  for (const auto& each : command.redirections) {
    if (each.kind == here_document || each.kind == here_string) {
      Word text = expander_.word(*each.target);
      if (each.kind == here_string) text.text += '\n';
      if (each.fd == 0) redirected.input = {.text = std::move(text.text), .patterns = text.pattern};
      redirected.here_document = true;
      continue;
    }
    // Bash refuses several targets, and zsh uses them all.
    std::vector<Word> targets;
    expander_.expand(*each.target, targets);
    const bool stays = targets.size() == 1 && targets[0].text == (each.kind == copy ? "1" : "/dev/stdout");
    if (each.fd == 1 && !stays) redirected.output = {.doubts = doubts_};
    for (const auto& target : targets) {
      if (each.kind == copy && (names_descriptor(target.text) || each.fd != 1)) {
        if (each.fd == 0) redirected.input = Input{};
        continue;
      }
      const Word path = absolute(target, context_.state.cwd);
      context_.budget.spend(Budget::record + path.text.size());
      if (each.kind == read || each.kind == read_write) {
        redirected.redirects.push_back({Redirect::Mode::read, each.fd, path});
        const auto content = each.fd == 0 && is_exact(path) ? context_.files.value(path.text) : std::nullopt;
        if (each.fd == 0) redirected.input = {.text = content, .from_file = true};
        if (each.kind == read) continue;
      }
      redirected.redirects.push_back(
          {each.kind == append ? Redirect::Mode::append : Redirect::Mode::write, each.fd, path});
      if (path::is_within(path.text, "/dev")) continue;
      const auto kept = each.kind == append ? context_.files.written(path.text) : std::optional<std::string>("");
      context_.files.note_write(path, std::nullopt);
      if (each.fd != 1 || !kept) continue;
      redirected.output_file = path;
      redirected.output->word.text = *kept;
    }
  }
}

Evaluator::Streams Evaluator::streams_with(Redirected& redirected) const {
  Streams streams = streams_;
  if (redirected.input) streams.input = &*redirected.input;
  if (redirected.output) streams.output = redirected.output_file ? &*redirected.output : nullptr;
  return streams;
}

void Evaluator::close_files(const Redirected& redirected) {
  if (!redirected.output_file || doubts_ > 0 || !redirected.output->word.known()) return;
  context_.files.note_write(*redirected.output_file, redirected.output->word.text);
}

void Evaluator::emit(std::vector<Word> argv, const Redirected& redirected, std::size_t first_feeder) {
  auto& invocations = result_.invocations;
  check_limit(invocations.size() + 1, max_commands, "commands to run");
  for (; feeders_.size() > first_feeder; feeders_.pop_back()) {
    int& consumer = invocations[feeders_.back()].substituted_into;
    if (consumer < 0) consumer = static_cast<int>(invocations.size());
  }
  invocations.reserve(4);
  Invocation& invocation = invocations.emplace_back();
  invocation.argv = std::move(argv);
  invocation.cwd = context_.state.cwd;
  invocation.environment = context_.environment();
  invocation.redirects = redirected.redirects;
  const Input* input = streams_.input;
  // A file's text stays out of the result, except where it becomes the words of a command.
  const bool takes_words = !invocation.argv.empty() && invocation.argv[0].text == "xargs";
  if (input != nullptr && input->text && input->consumed == 0 && (!input->from_file || takes_words)) {
    invocation.input = {*input->text, input->patterns};
  }
  invocation.pipeline = stage_.pipeline;
  invocation.stage = stage_.position;
  invocation.background = background_;
  invocation.conditional = doubts_ > 0;
  invocation.tolerated = tolerated_;
  invocation.here_document = redirected.here_document;
  context_.budget.spend(invocation.cwd.text.size() + (invocation.input ? invocation.input->text.size() : 0));
  context_.files.note_run(invocation);
}

Word Evaluator::substitute(const Expansion& expansion) {
  const std::size_t first = result_.invocations.size();
  const std::size_t first_feeder = feeders_.size();
  const bool feeds = expansion.kind != Expansion::Kind::process_out;
  Output output{.doubts = doubts_};
  {
    const Override streams(streams_, {feeds ? streams_.input : nullptr, &output});
    const Override stage(stage_, {});
    run_subshell([&] { return run(expansion.script); });
  }
  feeders_.resize(first_feeder);
  for (std::size_t i = first; feeds && i < result_.invocations.size(); ++i) feeders_.push_back(i);

  Word& word = output.word;
  if (expansion.kind == Expansion::Kind::command) {
    word.text.resize(word.text.find_last_not_of('\n') + 1);
    std::erase(word.text, '\0');
    return std::move(word);
  }
  constexpr int first_descriptor = 63;
  Word file{"/dev/fd/" + std::to_string(first_descriptor + process_files_++)};
  if (feeds && is_exact(word)) context_.files.note_write(file, std::move(word.text));
  return file;
}

void Evaluator::print(const Word& output) {
  if (streams_.output == nullptr || output.text.empty()) return;
  Word& so_far = streams_.output->word;
  const Word& added = doubts_ > streams_.output->doubts ? unresolved() : output;
  if (so_far.text.ends_with(unresolved_mark) && added == unresolved()) return;
  context_.budget.spend(added.text.size());
  so_far.text += added.text;
  so_far.pattern = so_far.pattern || added.pattern;
}

// All that is left of standard input; after this, nothing more is known of it.
std::optional<std::string> Evaluator::take_input() {
  Input* input = streams_.input;
  if (input == nullptr || !input->text) return std::nullopt;
  return std::exchange(input->text, std::nullopt)->substr(input->consumed);
}

}  // namespace sandcast::shell
