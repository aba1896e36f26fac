#include "shell/evaluator.hpp"

#include <algorithm>

#include "shell/arithmetic.hpp"
#include "shell/conditions.hpp"
#include "shell/form.hpp"

namespace sandcast::shell {
namespace {

using Kind = Command::Kind;

// Takes commands off the front of `rest` for as long as `goes_on` accepts their joint.
template <class GoesOn>
std::span<const Command> take_while(std::span<const Command>& rest, GoesOn goes_on) {
  std::size_t count = 1;
  while (count < rest.size() && goes_on(rest[count - 1].joint)) ++count;
  const auto taken = rest.first(count);
  rest = rest.subspan(count);
  return taken;
}

// The status of `a && b` or `a || b`, where b was reached.
Status combine(Status first, Joint joint, Status second) {
  if (is_decided(first)) return second;
  if (joint == Joint::and_if) return second == Status::failure ? second : std::max(first, second);
  if (second == Status::success) return second;
  return first == Status::presumed || second == Status::presumed ? Status::presumed : Status::undecided;
}

}  // namespace

Evaluator::Evaluator(const Scope& scope, Evaluation& result)
    : result_(result),
      context_(scope),
      expander_(context_, [this](const Expansion& expansion) { return substitute(expansion); }) {}

void Evaluator::evaluate(std::string_view text) {
  result_.form = form_of(text, {.doubt = "not read yet"});
  const Parsed& parsed = texts_.emplace_back(parse(text, context_.budget));
  result_.form = form_of(text, parsed);
  result_.invocations.reserve(parsed.script.size());
  run_parsed(parsed);
  run_traps();
}

Status Evaluator::run_text(const Word& text) {
  return run_parsed(texts_.emplace_back(parse(text.text, context_.budget)));
}

Status Evaluator::run_parsed(const Parsed& parsed) {
  const Override doubtful(doubtful_, !parsed.doubt.empty());
  if (doubtful_) note_unknown(Unknown::Kind::syntax, parsed.doubt);
  return run(parsed.script);
}

void Evaluator::run_traps() {
  for (const auto& trap : std::exchange(traps_, {})) {
    const Override doubts(doubts_, doubts_ + (trap.certain ? 0 : 1));
    flow_ = Flow::onward;
    if (trap.action == unresolved()) note_unknown(Unknown::Kind::script, "trap of unresolved text");
    if (trap.action != unresolved()) run_text(trap.action);
  }
}

Status Evaluator::run(Commands script) {
  const Budget::Level level(context_.budget);
  Status status = Status::success;
  while (!script.empty() && flow_ == Flow::onward) {
    const auto chain = take_while(script, [](Joint j) { return j != Joint::sequence && j != Joint::background; });
    if (chain.back().joint == Joint::background) {
      const Override background(background_, true);
      run_subshell([&] { return run_chain(chain); });
      status = Status::success;
    } else {
      status = run_chain(chain);
    }
  }
  // After a syntax error the structure is lost, so an `exit` may not have been meant for here.
  if (!script.empty() && doubtful_) {
    const Override doubts(doubts_, doubts_ + 1);
    for (; !script.empty(); script = script.subspan(1)) {
      flow_ = Flow::onward;
      run_command(script[0]);
    }
  }
  return status;
}

// `a || exit 1` does not carry on when `a` fails, so it tolerates nothing.
bool Evaluator::gives_up(const Command& command, std::size_t depth) const {
  constexpr std::size_t deepest = 4;
  if (depth > deepest) return false;
  if (command.kind == Kind::group) {
    const Script& script = command.clauses[0].script;
    return !script.empty() && gives_up(script.back(), depth + 1);
  }
  if (command.kind != Kind::simple || command.words.empty()) return false;
  const std::string_view name = command.words[0].bare();
  if (const auto function = context_.state.functions.find(name); function != context_.state.functions.end()) {
    return gives_up(*function->second, depth + 1);
  }
  return (name == "exit" || name == "return") && (command.words.size() == 1 || command.words[1].bare() != "0");
}

Status Evaluator::run_chain(Commands chain) {
  const Command* last_fallback = nullptr;
  for (std::size_t i = 1; i < chain.size(); ++i) {
    if (chain[i - 1].joint == Joint::or_if && !gives_up(chain[i])) last_fallback = &chain[i];
  }
  const int outer_doubts = doubts_;
  Status status = Status::success;
  Paths skipping;
  bool presuming = false;
  for (Joint joint = Joint::and_if; !chain.empty();) {
    const auto stages = take_while(chain, [](Joint j) { return j == Joint::pipe; });
    if (flow_ == Flow::onward && status != status_of(joint == Joint::or_if)) {
      presuming = presuming || status == Status::presumed;
      if (status == Status::undecided || (status == Status::presumed && joint == Joint::or_if)) {
        add_path(skipping, context_.snapshot());
        doubts_ = outer_doubts + 1;
      }
      const Override tolerated(tolerated_, tolerated_ || (last_fallback != nullptr && stages.data() < last_fallback));
      status = combine(status, joint, run_pipeline(stages));
    }
    if (!chain.empty() && stages.back().joint == joint) continue;
    // A run of && or of || ends here, and the paths that skipped part of it come back.
    if (flow_ != Flow::onward && (skipping.onward || presuming)) {
      if (!skipping.onward) add_path(skipping, context_.snapshot());
      status = joint == Joint::or_if ? Status::presumed : Status::undecided;
    }
    if (skipping.onward) {
      end_path(skipping);
      join(skipping);
    }
    doubts_ = outer_doubts;
    joint = stages.back().joint;
  }
  return context_.last_status = status;
}

Status Evaluator::run_pipeline(Commands stages) {
  const Override tolerated(tolerated_, tolerated_ || (stages[0].negated && &stages[0] != fatal_negation_));
  Status status = Status::success;
  if (stages.size() == 1) {
    status = run_command(stages[0]);
  } else {
    const Override stage(stage_, {.pipeline = ++pipelines_});
    Input input;
    for (const auto& command : stages) {
      Output output{.doubts = doubts_};
      const Override streams(streams_, {&command == &stages.front() ? streams_.input : &input,
                                        &command == &stages.back() ? streams_.output : &output});
      status = run_subshell([&] { return run_command(command); });
      const bool has_text = output.word.text.find_first_not_of("\x01\n") != std::string::npos;
      input = {.text = has_text ? std::optional(std::move(output.word.text)) : std::nullopt};
      input.patterns = output.word.pattern;
      ++stage_.position;
    }
    // With pipefail, any stage can fail it.
    if (status == Status::success) status = Status::presumed;
  }
  return context_.last_status = stages[0].negated ? negate(status) : status;
}

Status Evaluator::run_subshell(const std::function<Status()>& body) {
  State outer = context_.snapshot();
  const Override jumps(jumps_, {});
  const Override traps(traps_, {});
  Shadowed locals;
  const Override own_locals(locals_, locals_ != nullptr ? &locals : nullptr);
  const Status status = body();
  const bool may_have_left = !jumps_.empty();
  run_traps();
  flow_ = Flow::onward;
  context_.state = std::move(outer);
  return may_have_left && is_decided(status) ? Status::undecided : status;
}

Status Evaluator::run_command(const Command& command) {
  context_.budget.spend(4 * Budget::record);
  if (command.function.empty()) return run_body(command);
  context_.state.functions[command.function] = &command;
  return Status::success;
}

Status Evaluator::run_body(const Command& command) {
  if (command.kind == Kind::simple) return run_simple(command);
  if (command.redirections.empty()) return run_compound(command);
  const auto redirected = std::make_unique<Redirected>();
  const std::size_t first_feeder = feeders_.size();
  redirect(command, *redirected);
  const Override streams(streams_, streams_with(*redirected));
  emit({}, *redirected, first_feeder);
  const Status status = run_compound(command);
  close_files(*redirected);
  return status == Status::success ? Status::presumed : status;
}

Status Evaluator::run_compound(const Command& command) {
  switch (command.kind) {
    case Kind::test: return run_test(command);
    case Kind::arithmetic:
      for (std::size_t i = 1; i < command.words.size(); ++i) expander_.word(command.words[i]);
      return command.words.empty() ? Status::undecided : decide_arithmetic(command.words[0]);
    case Kind::subshell: return run_subshell([&] { return run(command.clauses[0].script); });
    case Kind::if_else: return run_if(command);
    case Kind::case_of: return run_case(command);
    case Kind::for_each:
    case Kind::select: return run_for(command);
    case Kind::while_loop:
    case Kind::until_loop: {
      const auto test = [&] {
        const Override tolerated(tolerated_, true);
        const Status status = run(command.clauses[0].script);
        return command.kind == Kind::until_loop ? negate(status) : status;
      };
      return run_loop(test, [&] { run_round(command.clauses[1].script); });
    }
    case Kind::for_counting: {
      decide_arithmetic(command.words[0]);
      const bool endless = text::trim(command.words[1].written()).empty();
      const auto round = [&] {
        run_round(command.clauses[0].script);
        if (flow_ == Flow::onward) decide_arithmetic(command.words[2]);
      };
      return run_loop([&] { return endless ? Status::success : decide_arithmetic(command.words[1]); }, round);
    }
    default: return run(command.clauses[0].script);
  }
}

Status Evaluator::decide_arithmetic(const Term& term) {
  const auto number = calculate(expander_.word(term).text, context_);
  return number ? status_of(*number != 0) : Status::undecided;
}

Status Evaluator::run_test(const Command& command) {
  const std::size_t guesses = context_.guesses;
  std::vector<Word> operands;
  for (const auto& term : command.words) {
    const bool is_pattern = !operands.empty() && text::is_one_of(operands.back().text, {"=", "==", "!="});
    operands.push_back(is_pattern ? expander_.pattern(term) : expander_.word(term));
  }
  const Status status = decide_test(operands, TestSyntax::doubled, context_);
  return context_.guessed_since(guesses) ? Status::undecided : status;
}

Status Evaluator::run_if(const Command& command) {
  const Override doubts(doubts_, doubts_);
  const auto& clauses = command.clauses;
  Paths paths;
  bool forked = false;
  Status status = Status::success;
  for (std::size_t i = 0; i < clauses.size() && flow_ == Flow::onward; i += 2) {
    Status test = Status::success;
    if (i + 1 < clauses.size()) {
      const Script& condition = clauses[i].script;
      const Script& body = clauses[i + 1].script;
      // `if ! a; then exit 1; fi` is `a || exit 1`.
      const bool fatal = condition.size() == 1 && condition[0].negated && !body.empty() && gives_up(body.back());
      const Override fatal_negation(fatal_negation_, fatal ? condition.data() : nullptr);
      const Override tolerated(tolerated_, tolerated_ || !fatal);
      test = run(condition);
    }
    if (test == Status::failure || flow_ != Flow::onward) continue;
    const Script& body = clauses[std::min(i + 1, clauses.size() - 1)].script;
    if (test == Status::success) {
      status = run(body);
      break;
    }
    if (!std::exchange(forked, true)) ++doubts_;
    State untaken = context_.snapshot();
    run(body);
    end_path(paths);
    context_.state = std::move(untaken);
  }
  if (!forked) return status;
  end_path(paths);
  join(paths);
  return Status::presumed;
}

Status Evaluator::run_case(const Command& command) {
  const Override doubts(doubts_, doubts_);
  const std::size_t guesses = context_.guesses;
  Word subject = expander_.word(command.words[0]);
  if (context_.guessed_since(guesses)) subject = unresolved();
  Paths paths;
  bool forked = false;
  Status status = Status::success;
  for (auto arm = command.clauses.begin(); arm != command.clauses.end() && flow_ == Flow::onward; ++arm) {
    Status match = Status::failure;
    for (const auto& pattern : arm->patterns) {
      const Status one = decide_match(subject, expander_.pattern(pattern), context_.budget);
      if (match != Status::success && one != Status::failure) match = one;
    }
    if (match == Status::failure) continue;
    std::optional<State> untaken;
    if (match == Status::undecided) {
      if (!std::exchange(forked, true)) ++doubts_;
      untaken = context_.snapshot();
    }
    auto last = arm;
    status = run(last->script);
    while (last->end == Clause::End::fall_through && last + 1 != command.clauses.end()) status = run((++last)->script);
    if (untaken) {
      if (last->end == Clause::End::test_next) untaken->merge(context_.state, context_.budget);
      end_path(paths);
      context_.state = std::move(*untaken);
    } else if (last->end == Clause::End::test_next) {
      arm = last;
    } else {
      break;
    }
  }
  if (!forked) return status;
  end_path(paths);
  join(paths);
  return Status::presumed;
}

void Evaluator::run_round(const Script& body) {
  const Override in_loop(in_loop_, true);
  const std::size_t first_jump = jumps_.size();
  run(body);
  land(Flow::next_round, first_jump);
}

// Stands for any number of rounds, or none: once as things are, and again if that left something unresolved.
void Evaluator::run_any_rounds(const std::function<void()>& round) {
  for (int pass = 0; pass < 2; ++pass) {
    const State before = context_.snapshot();
    Paths paths;
    add_path(paths, before);
    round();
    end_path(paths);
    join(paths);
    if (!context_.state.changed_since(before)) return;
  }
}

Status Evaluator::run_for(const Command& command) {
  std::vector<Word> items = expander_.expand(command.words);
  if (items.size() > max_loop_rounds) {
    for (const auto& item : items) items[0] = either(items[0], item);
    items.resize(1);
  }
  const Override doubts(doubts_, doubts_ + (command.kind == Kind::select ? 1 : 0));
  const std::size_t first_jump = jumps_.size();
  for (auto item = items.begin(); item != items.end() && flow_ == Flow::onward; ++item) {
    context_.assign(command.variable, *item);
    const auto round = [&] { run_round(command.clauses[0].script); };
    is_exact(*item) && command.kind == Kind::for_each ? round() : run_any_rounds(round);
  }
  land(Flow::leave_loop, first_jump);
  return Status::presumed;
}

Status Evaluator::run_loop(const std::function<Status()>& test, const std::function<void()>& body) {
  const std::size_t first_jump = jumps_.size();
  const auto progress = [&] {
    return context_.files.changes() + context_.state.variables.size() +
           (streams_.input != nullptr ? streams_.input->consumed : 0);
  };
  for (std::size_t round = 0; flow_ == Flow::onward; ++round) {
    const State before = context_.snapshot();
    const std::size_t progress_before = progress();
    const Status status = test();
    if (status == Status::failure || flow_ != Flow::onward) break;
    if (status != Status::success || round == max_loop_rounds) {
      const Override doubts(doubts_, doubts_ + 1);
      if (round == max_loop_rounds) take_input();
      bool tested = round < max_loop_rounds;
      run_any_rounds([&] {
        if (!std::exchange(tested, false)) test();
        if (flow_ == Flow::onward) body();
      });
      break;
    }
    body();
    // Another round would only repeat this one.
    if (progress() == progress_before && !context_.state.changed_since(before)) break;
  }
  land(Flow::leave_loop, first_jump);
  return Status::presumed;
}

void Evaluator::add_path(Paths& paths, State state) {
  if (!paths.onward) {
    paths.onward = std::move(state);
    return;
  }
  paths.onward->merge(state, context_.budget);
}

void Evaluator::end_path(Paths& paths) {
  if (flow_ == Flow::onward) return add_path(paths, context_.snapshot());
  paths.nearest_jump = std::min(paths.nearest_jump, flow_);
  jumps_.push_back({std::exchange(flow_, Flow::onward), context_.snapshot()});
}

void Evaluator::join(Paths& paths) {
  if (paths.onward) {
    context_.state = std::move(*paths.onward);
  } else {
    flow_ = paths.nearest_jump;
  }
  paths = {};
}

// This is where jumps of that kind arrive, the one under way and those made since `first_jump`.
void Evaluator::land(Flow flow, std::size_t first_jump) {
  if (flow_ == flow) flow_ = Flow::onward;
  context_.budget.spend((jumps_.size() - first_jump) * Budget::record);
  const auto arriving = std::stable_partition(jumps_.begin() + static_cast<std::ptrdiff_t>(first_jump), jumps_.end(),
                                              [&](const Jump& jump) { return jump.flow != flow; });
  if (arriving == jumps_.end()) return;
  Paths paths;
  for (auto jump = arriving; jump != jumps_.end(); ++jump) add_path(paths, std::move(jump->state));
  jumps_.erase(arriving, jumps_.end());
  end_path(paths);
  join(paths);
}

}  // namespace sandcast::shell
