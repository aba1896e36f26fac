#include "shell/limits.hpp"

#include <pthread.h>

#include <functional>

#include "shell/support.hpp"

namespace sandcast::shell::test {
namespace {

std::string times(std::size_t count, std::string_view text) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

// As small as a thread's stack is on macOS, except that ASan's guard zones make every frame several times larger.
#if defined(__SANITIZE_ADDRESS__)
constexpr std::size_t stack_kilobytes = 4'096;
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
constexpr std::size_t stack_kilobytes = 4'096;
#else
constexpr std::size_t stack_kilobytes = 512;
#endif
#else
constexpr std::size_t stack_kilobytes = 512;
#endif

void on_small_stack(std::function<void()> work) {
  pthread_attr_t attributes;
  REQUIRE_EQ(pthread_attr_init(&attributes), 0);
  REQUIRE_EQ(pthread_attr_setstacksize(&attributes, stack_kilobytes * 1024), 0);
  const auto start = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  pthread_t thread{};
  REQUIRE_EQ(pthread_create(&thread, &attributes, start, &work), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

Evaluation evaluated(const std::string& command) {
  Machine machine;
  machine.disk.put_file("/home/dev/project/self.sh", ". ./self.sh\n");
  Evaluation evaluation;
  on_small_stack([&] { evaluation = machine.evaluate(command); });
  return evaluation;
}

}  // namespace

TEST_CASE("past a limit, a command is refused and the limit is named") {
  const std::vector<std::pair<std::string, std::string_view>> table = {
      {times(max_command_bytes + 1, "a"), "bytes of shell text"},
      {times(16'000, "a | "), "stages in a pipeline"},
      {times(20'000, "a && ") + "a", "commands and keywords"},
      {times(20'000, ")"), "commands and keywords"},
      {times(5'000, "$(") + times(5'000, ")"), "levels of nesting"},
      {times(5'000, "\"${a:-"), "levels of nesting"},
      {times(5'000, "{ "), "levels of nesting"},
      {times(5'000, "cat <<E\n$("), "levels of nesting"},
      {"a " + times(40, "{a,b}"), "words"},
      {"a {1..999999999999}", "words"},
      {"a " + times(5'000, "{a,") + times(5'000, "}"), "bytes of expansion"},
      {"x=ab; " + times(60, "x=$x$x; "), "bytes in a value"},
      {"x=(a b); " + times(60, "x+=(${x[@]}); "), "words"},
      {"f() { f; }; f", "levels of calls and nesting"},
      {":(){ :|:& };:", "levels of calls and nesting"},
      {"f() { a \"$(if b; then for i in $u; do f; done > o; fi)\"; }; f", "levels of calls and nesting"},
      {". ./self.sh", "levels of calls and nesting"},
      {"x='eval \"$x\"'; eval \"$x\"", "levels of calls and nesting"},
      {"x='" + times(30, "\"$(") + times(30, ")\"") + "; eval \"$x\"'; eval \"$x\"", "levels of calls and nesting"},
      {"x=x; a $((x))", "levels of calls and nesting"},
      {"a $((" + times(5'000, "(") + "1" + times(5'000, ")") + "))", "levels of calls and nesting"},
      {"a $((" + times(50'000, "x=") + "1))", "levels of calls and nesting"},
      {"[ " + times(5'000, "! ") + "a ]", "levels of calls and nesting"},
      {times(8, "for i in {1..99}; do ") + "a; " + times(8, "done; "), "commands to run"},
      {times(8, "for i in {1..99}; do ") + "x=1; " + times(8, "done; "), "bytes of expansion"},
  };
  for (const auto& row : table) {
    INFO(row.first.substr(0, 60));
    const Evaluation evaluation = evaluated(row.first);
    REQUIRE_FALSE(evaluation.unknowns.empty());
    CHECK(evaluation.unknowns.back().kind == Unknown::Kind::limit);
    INFO(evaluation.unknowns.back().what);
    CHECK(evaluation.unknowns.back().what.ends_with(row.second));
  }
}

TEST_CASE("unclosed arrays are one syntax error") {
  CHECK_EQ(Machine().run(times(10'000, "a=(")), "!syntax");
}

TEST_CASE("what ran before a limit is kept") {
  CHECK_EQ(Machine().run("a > f; b {1..99999}"), "a >./f; !limit");
  CHECK(evaluated(times(100, "$(")).form.doubtful);
}

TEST_CASE("large input within the limits is read in full") {
  const std::vector<std::pair<std::string, std::size_t>> table = {
      {"cat <<'E'\n" + times(100'000, "0123 $(a)\n") + "E", 1},
      {"cat <<E\n" + times(34'000, "a line of some length and $x\n") + "E", 1},
      {"cat <<E\n" + times(8'000, "$x ") + "\nE", 1},
      {times(300, "cat <<E\nx\nE\n"), 300},
      {"cat" + times(300, " <<E") + "\n" + times(300, "rm x\nE\n"), 1},
      {"{ " + times(max_pipeline_stages - 1, "a | ") + "a; }", max_pipeline_stages},
      {"{ " + times(5'000, "a && ") + "a; }", 5'001},
      {times(30, "a \"$(") + times(30, ")\""), 30},
  };
  for (const auto& row : table) {
    INFO(row.first.substr(0, 60));
    const Evaluation evaluation = evaluated(row.first);
    CHECK(evaluation.unknowns.empty());
    CHECK_EQ(evaluation.invocations.size(), row.second);
  }
}

}  // namespace sandcast::shell::test
