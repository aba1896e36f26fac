// How much one command may ask of the shell layer. Every limit counts work, never time, so that the answer is the
// same on any machine. docs/inference.md lists the main ones.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string_view>

namespace sandcast::shell {

// Past one of these, evaluation stops and reports Unknown::Kind::limit.
inline constexpr std::size_t max_command_bytes = std::size_t{2} << 20U;  // also a sourced file, or one value
inline constexpr std::size_t max_pipeline_stages = 1'024;
inline constexpr std::size_t max_commands = 10'000;  // as written, and again as run
inline constexpr std::size_t max_words = 20'000;     // of one command, list or array, once expanded
inline constexpr std::size_t max_nesting = 32;       // compound commands, substitutions and ${...}, as written
inline constexpr std::size_t max_depth = 64;         // the same as run, through functions, `source` and `eval`
inline constexpr std::size_t max_work = std::size_t{32} << 20U;  // about the bytes read, copied and compared

// Past one of these, a value stays unresolved and evaluation goes on.
inline constexpr std::size_t max_loop_rounds = 256;
inline constexpr std::size_t max_glob_matches = 1'000;
inline constexpr std::size_t max_glob_entries = 20'000;  // folder entries looked at, over the whole command
inline constexpr std::size_t max_value_file_bytes = 4'096;
inline constexpr std::size_t max_matched_bytes = 1'024;  // of a value that ${x%pattern} and its kin work on

class LimitPassed : public std::runtime_error {
 public:
  // Reads "more than LIMIT UNIT".
  LimitPassed(std::size_t limit, std::string_view unit);
};

inline void check_limit(std::size_t amount, std::size_t limit, std::string_view unit) {
  if (amount > limit) throw LimitPassed(limit, unit);
}

// What is left of max_work and max_depth.
class Budget {
 public:
  // What a word, a variable or another small record costs beyond its text.
  static constexpr std::size_t record = 64;

  void spend(std::size_t work) {
    spent_ += work;
    check_limit(spent_, max_work, "bytes of expansion");
  }

  // One level of recursion, for as long as it lives.
  class Level {
   public:
    explicit Level(Budget& budget) : budget_(budget) {
      check_limit(budget_.depth_ + 1, max_depth, "levels of calls and nesting");
      ++budget_.depth_;
    }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --budget_.depth_; }

   private:
    Budget& budget_;
  };

 private:
  std::size_t spent_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace sandcast::shell
