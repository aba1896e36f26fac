// Walks a script as a shell would and lists what it runs: control flow (evaluator.cpp), simple commands and
// redirects (evaluator_commands.cpp), and builtins (evaluator_builtins.cpp).
//
// Where a test cannot be decided, every path is walked from a copy of the state and the copies are merged again.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shell/context.hpp"
#include "shell/expander.hpp"
#include "shell/shell.hpp"
#include "shell/syntax.hpp"

namespace sandcast::shell {

// Gives a variable another value until the end of the block.
template <class T>
class Override {
 public:
  Override(T& place, std::type_identity_t<T> value) : place_(place), old_(std::exchange(place, std::move(value))) {}
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;
  ~Override() { place_ = std::move(old_); }

 private:
  T& place_;
  T old_;
};

class Evaluator {
 public:
  Evaluator(const Scope& scope, Evaluation& result);

  // Throws LimitPassed, leaving in the result what was found until then.
  void evaluate(std::string_view text);

 private:
  using Commands = std::span<const Command>;
  using Words = std::span<const Word>;

  // In order of how far each one jumps.
  enum class Flow : std::uint8_t { onward, next_round, leave_loop, leave_function, leave_shell };
  // A path that jumped from an undecided branch, waiting for the place where it lands.
  struct Jump {
    Flow flow = Flow::onward;
    State state;
  };
  // The ends of the paths through one undecided construct.
  struct Paths {
    std::optional<State> onward;
    Flow nearest_jump = Flow::leave_shell;
  };
  struct Input {
    std::optional<std::string> text;  // nothing when it is not known
    std::size_t consumed = 0;
    bool from_file = false;
    bool patterns = false;  // it lists unexpanded wildcards, so its lines are not the real ones
  };
  struct Output {
    Word word;
    int doubts = 0;  // as when the capture began; output under further doubt is unresolved
  };
  struct Streams {
    Input* input = nullptr;
    Output* output = nullptr;  // null when nobody reads it
  };
  // What a command's own redirections come to.
  struct Redirected {
    std::vector<Redirect> redirects;
    std::optional<Input> input;
    std::optional<Output> output;
    std::optional<Word> output_file;
    bool here_document = false;
  };
  struct Stage {
    int pipeline = 0;
    int position = 0;
  };
  struct Trap {
    Word action;
    bool certain = false;
  };
  using Shadowed = std::vector<std::pair<std::string, std::shared_ptr<const Variable>>>;

  // evaluator.cpp
  Status run(Commands script);
  Status run_chain(Commands chain);
  Status run_pipeline(Commands stages);
  Status run_command(const Command& command);
  Status run_body(const Command& command);
  Status run_compound(const Command& command);
  Status run_test(const Command& command);
  Status run_if(const Command& command);
  Status run_case(const Command& command);
  Status run_for(const Command& command);
  Status run_loop(const std::function<Status()>& test, const std::function<void()>& body);
  void run_round(const Script& body);
  void run_any_rounds(const std::function<void()>& round);
  Status run_subshell(const std::function<Status()>& body);
  Status run_text(const Word& text);
  Status run_parsed(const Parsed& parsed);
  void run_traps();
  Status decide_arithmetic(const Term& term);
  bool gives_up(const Command& command, std::size_t depth = 0) const;
  void end_path(Paths& paths);
  void add_path(Paths& paths, State state);
  void join(Paths& paths);
  void land(Flow flow, std::size_t first_jump);

  // evaluator_commands.cpp
  Status run_simple(const Command& command);
  std::vector<Word> expand_arguments(const Command& command, std::vector<const Assignment*>& arrays);
  Status run_program(const std::vector<Word>& argv);
  Status call(const Command& function, Words arguments);
  Status until_return(const std::function<Status()>& body);
  void assign(const Assignment& assignment);
  void shadow(const std::string& name, Shadowed& shadowed);
  void restore(Shadowed& shadowed);
  void redirect(const Command& command, Redirected& redirected);
  Streams streams_with(Redirected& redirected) const;
  void close_files(const Redirected& redirected);
  void emit(std::vector<Word> argv, const Redirected& redirected, std::size_t first_feeder);
  Word substitute(const Expansion& expansion);
  void print(const Word& output);
  std::optional<std::string> take_input();
  void note_unknown(Unknown::Kind kind, std::string what);

  // evaluator_builtins.cpp
  std::optional<Status> run_builtin(Words argv);
  Status change_folder(std::string_view builtin, Words operands);
  Status declare(std::string_view builtin, Words operands);
  Status unset(Words operands);
  Status set_options(Words operands);
  Status read_line(Words operands);
  Status read_lines(Words operands);
  Status jump(std::string_view builtin, Words operands);
  Status run_code(const Word& code, std::string_view builtin);
  Status source(Words operands);
  Status set_trap(Words operands);
  Status find_commands(std::string_view builtin, Words operands);

  Evaluation& result_;
  Context context_;
  Expander expander_;
  std::list<Parsed> texts_;  // functions point into these

  Flow flow_ = Flow::onward;
  std::vector<Jump> jumps_;
  std::vector<Trap> traps_;
  Shadowed* locals_ = nullptr;
  bool in_loop_ = false;
  bool doubtful_ = false;  // the text being run has a syntax error
  bool can_return_ = false;

  int doubts_ = 0;  // undecided branches around the current command
  bool tolerated_ = false;
  const Command* fatal_negation_ = nullptr;  // a `! a` that tolerates nothing
  bool background_ = false;
  Stage stage_;
  int pipelines_ = 0;
  int process_files_ = 0;
  Streams streams_;
  std::vector<std::size_t> feeders_;  // invocations in substitutions whose command is still being expanded
};

}  // namespace sandcast::shell
