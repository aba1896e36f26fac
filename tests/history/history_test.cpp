// Finding logs, choosing a project's, and surviving bad ones.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/error.hpp"
#include "base/unique_fd.hpp"
#include "history/limits.hpp"
#include "history/log_file.hpp"
#include "history/scratch.hpp"

namespace sandcast::history {
namespace {

std::string packed(std::string_view plain) {
  std::string bytes(ZSTD_compressBound(plain.size()), '\0');
  bytes.resize(ZSTD_compress(bytes.data(), bytes.size(), plain.data(), plain.size(), 1));
  return bytes;
}

std::string problems_of(const History& history) {
  std::string all;
  for (const auto& problem : history.problems) {
    all += fmt::format("{}:{}: {}\n", path::basename(problem.file), problem.line, problem.text);
  }
  return all;
}

TEST_CASE("variables move the agents' folders, and named paths replace them") {
  Scratch scratch;
  scratch.write(claude_log, claude_call("a", "usual"));
  scratch.write("claude/projects/p/s.jsonl", claude_call("b", "claude", "/app", "2026-01-01T00:00:00Z"));
  const auto rollout = scratch.write("codex/sessions/rollout-a.jsonl", codex_session("s") + codex_call("c", "codex"));
  scratch.write("codex/data.jsonl", "{\"not\":\"a log\"}\nnor this\n");
  const auto& home = scratch.request.home;
  scratch.request.environment = {{"CLAUDE_CONFIG_DIR", home + "/claude"}, {"CODEX_HOME", home + "/codex"}};
  CHECK(commands_of(scratch.read()) == "claude ; codex");
  scratch.request.since = parse_time("2026-02-01");
  CHECK(commands_of(scratch.read()) == "codex");
  scratch.request.paths = {home + "/codex", rollout};
  CHECK(commands_of(scratch.read()) == "codex");
  CHECK(scratch.read().files == 1);
  CHECK(problems_of(scratch.read()).empty());
  scratch.request.paths = {home + "/absent"};
  CHECK_THROWS_AS(scratch.read(), InputError);
}

TEST_CASE("a project includes the worktrees that the logs show") {
  Scratch scratch;
  const auto* remote = R"("git":{"repository_url":"git@git.example:a/app.git"},)";
  const auto session_in = [&](const std::string& folder, const std::string& more = "") {
    const auto name = text::replace_all(folder, "/", "-");
    scratch.write(".codex/sessions/rollout" + name + ".jsonl",
                  codex_session(name, folder, more) + codex_call("a", folder));
  };
  scratch.write(claude_log, claude_call("a", "git worktree add -b fix ../added main") +
                                claude_call("b", "git worktree add /home/dev") +
                                claude_call("c", "cd /else && git worktree add /w/foreign") +
                                claude_call("d", "git worktree list") +
                                claude_result("d", R"(/home/dev/app  abc1234 [main]\n/w/listed  abc1234 [x])", false));
  const Strings kept = {"/home/dev/added/src",
                        "/home/dev/app/.claude/worktrees/x",
                        "/home/dev/app__worktrees/x",
                        "/home/dev/.codex/worktrees/1a/app",
                        "/home/dev/conductor/workspaces/app/oslo",
                        "/w/listed"};
  const Strings left = {"/home/dev/app2", "/home/dev", "/w/foreign", "/home/dev/conductor/workspaces/web/oslo"};
  for (const auto& folders : {kept, left}) {
    for (const auto& folder : folders) session_in(folder);
  }
  session_in("/home/dev/app", remote);
  session_in("/srv/app-copy", R"("git":{"repository_url":"https://git.example/a/app"},)");
  session_in("/home/dev/.codex/worktrees/2b/app", R"("git":{"repository_url":"https://git.example/b/app"},)");

  scratch.request.project_roots = {"/home/dev/app"};
  Strings found;
  for (const auto& call : scratch.read().calls) found.push_back(call.start_dir);
  for (const auto& folder : kept) CHECK_MESSAGE(text::is_one_of(folder, found), folder);
  for (const auto& folder : left) CHECK_MESSAGE(!text::is_one_of(folder, found), folder);
  CHECK(text::is_one_of("/srv/app-copy", found));
  CHECK_FALSE(text::is_one_of("/home/dev/.codex/worktrees/2b/app", found));

  scratch.request.project_roots = {"/nowhere"};
  const auto none = scratch.read();
  CHECK(none.calls.empty());
  CHECK(text::is_one_of("/home/dev/app2", none.other_projects));
  CHECK(text::is_one_of(scratch.request.home + "/.claude/projects", none.looked_in));
}

TEST_CASE("the order depends on neither threads nor file names") {
  const auto read = [](unsigned threads, bool reversed) {
    Scratch scratch;
    scratch.request.threads = threads;
    for (int number = 0; number < 12; ++number) {
      const auto name = std::to_string(number);
      scratch.write(fmt::format(".codex/sessions/rollout-{}.jsonl", reversed ? 99 - number : 10 + number),
                    codex_session(name) + codex_call("z", "first " + name) + codex_call("a", "second " + name));
    }
    return commands_of(scratch.read());
  };
  CHECK(read(1, false).starts_with("first 0 ; second 0 ; first 1 ; "));
  CHECK(read(1, false) == read(5, true));
}

TEST_CASE("a log as people save it reads the same") {
  const auto clean = claude_call("a", "ls é", "/home/dév/app") + claude_call("b", "make");
  auto saved = text::replace_all(text::replace_all(clean, "\n", "\r\n \r\n"), "\":", "\" : ");
  saved = "\xEF\xBB\xBF" + saved.substr(0, saved.size() - 5);
  const auto history = read_log(claude_log, saved);
  CHECK(commands_of(history) == "ls é ; make");
  CHECK(history.calls.at(0).cwd == "/home/dév/app");
  CHECK(problems_of(history).empty());
}

TEST_CASE("bad text is repaired and the call kept") {
  const auto history =
      read_log(claude_log, claude_call("a", "echo \xFF") + claude_call("b", R"(echo \ud83d \ud83d\ude00)"));
  CHECK(commands_of(history) == "echo \uFFFD ; echo \uFFFD 😀");
  CHECK(history.skipped_lines == 0);
}

TEST_CASE("torn lines are counted and named, and wrong types do no harm") {
  const auto whole = claude_call("x", "lost");
  const auto history =
      read_log(claude_log, claude_call("a", "ls") + whole.substr(0, 60) + "\n" + whole.substr(0, 20) + whole +
                               R"({"type":"system","a":{"b":1}{"type":"system"}
{"type":"system"}{"type":"system"}
{"type":"assistant","cwd":7,"message":{"content":[1,null,{"type":"tool_use","name":["Bash"],"input":"x"}]}}
{"type":["user"],"message":[]}
)" + claude_call("b", "make") + whole.substr(0, 99));
  CHECK(commands_of(history) == "ls ; make");
  CHECK(history.skipped_lines == 5);
  CHECK(history.problems.size() == limits::problems_per_log);
  CHECK(problems_of(history).starts_with("s.jsonl:2: is torn"));
}

TEST_CASE("deep nesting and lines longer than a chunk are read") {
  const auto deep = R"({"type":"user","message":)" + std::string(5000, '[') + std::string(5000, ']') + "}\n";
  const auto output = std::string(900'000, 'x') + R"(\ntouch: /h/x: Read-only file system)";
  const auto history = read_log(claude_log, claude_call("a", "make") + deep + claude_result("a", output, false));
  CHECK(history.calls.at(0).denials.at(0).target == "/h/x");
  CHECK(history.skipped_lines == 0);
}

TEST_CASE("past a limit the item is named and the rest goes on") {
  const auto history =
      read_log(claude_log, claude_call("a", std::string(limits::command_bytes + 1, 'x')) +
                               std::string(limits::record_bytes + 300'000, 'x') + "\n" + claude_call("b", "ls"));
  CHECK(commands_of(history) == "ls");
  CHECK(history.skipped_lines == 2);
  CHECK(problems_of(history) ==
        "s.jsonl:1: a command is longer than 1 MB and was left out\ns.jsonl:2: is longer than 64 MB and was skipped\n");
}

TEST_CASE("zstd logs") {
  const auto name = std::string(codex_log) + ".zst";
  const auto log = packed(codex_session("s") + codex_call("a", "ls"));
  CHECK(commands_of(read_log(name, log + packed(codex_call("b", "make")))) == "ls ; make");
  CHECK(text::contains(problems_of(read_log(name, log.substr(0, log.size() - 4))), "cut short"));
  CHECK(text::contains(problems_of(read_log(name, "not zstd")), "cannot be unpacked"));

  auto bomb = log;
  const auto megabyte = packed(std::string(1'000'000, 'x'));
  for (int count = 0; count < 2000; ++count) bomb += megabyte;
  const auto history = read_log(name, bomb);
  CHECK(commands_of(history) == "ls");
  CHECK(text::contains(problems_of(history), "times its size"));
}

TEST_CASE("FIFOs and symlink loops are reported and never waited on") {
  const Scratch scratch;
  const auto folder = path::parent(scratch.write(claude_log, claude_call("a", "ls")));
  REQUIRE(::mkfifo((folder + "/pipe.jsonl").c_str(), 0600) == 0);
  REQUIRE(::symlink("..", (folder + "/up").c_str()) == 0);
  REQUIRE(::symlink("loop.jsonl", (folder + "/loop.jsonl").c_str()) == 0);
  const auto history = scratch.read();
  CHECK(commands_of(history) == "ls");
  CHECK(history.skipped_files == 2);
  CHECK(text::contains(problems_of(history), "pipe.jsonl:0: is not a regular file"));
  CHECK(text::contains(problems_of(history), "loop.jsonl:0: cannot be read"));
}

TEST_CASE("an unreadable log is reported (skipped for root, who can read anything)" * doctest::skip(::geteuid() == 0)) {
  const Scratch scratch;
  REQUIRE(::chmod(scratch.write(claude_log, claude_call("a", "ls")).c_str(), 0) == 0);
  CHECK(problems_of(scratch.read()) == "s.jsonl:0: cannot be read: Permission denied\n");
}

TEST_CASE("a log that grows or shrinks while it is read still ends") {
  const Scratch scratch;
  std::string lines;
  for (int count = 0; count < 1000; ++count) lines += std::string(999, 'x') + "\n";
  const auto file = scratch.write("log", lines);
  const UniqueFd writer(::open(file.c_str(), O_WRONLY | O_APPEND));
  LogFileReader reader;
  std::size_t records = 0;
  CHECK_FALSE(reader.read(file, Layout::lines,
                          [&](const Record&) { return ++records < 5000 && write_all(writer.get(), "more\n"); }));
  CHECK(records == 1000);
  records = 0;
  CHECK_FALSE(reader.read(file, Layout::lines,
                          [&](const Record&) { return ++records > 0 && ::ftruncate(writer.get(), 0) == 0; }));
  CHECK(records > 0);
  CHECK(records < 1000);
}

TEST_CASE("a changed format is a warning, never a quiet nothing") {
  const auto call = claude_call("a", "ls");
  for (const auto& changed :
       {text::replace_all(call, "tool_use", "tool_call"), text::replace_all(call, "Bash", "Shell"),
        text::replace_all(call, "command", "script") + claude_result("a", "ok", false),
        codex_session("s") + text::replace_all(codex_call("a", "ls"), "exec_command", "run"),
        codex_session("s") + text::replace_all(codex_call("a", "ls"), "cmd", "line"), std::string("{\"v\":9}\n")}) {
    CAPTURE(changed);
    const Scratch scratch;
    scratch.write(claude_log, changed);
    scratch.write(".claude/projects/p/good.jsonl", claude_call("b", "make"));
    scratch.write(".claude/projects/p/talk.jsonl", R"({"type":"user","sessionId":"t","message":{"content":"Hello"}})");
    const auto history = scratch.read();
    REQUIRE(history.problems.size() == 1);
    CHECK(problems_of(history).starts_with("s.jsonl:0:"));
    CHECK(text::contains(problems_of(history), "format"));
  }
  CHECK(text::contains(problems_of(read_log(claude_log, R"({"type":"turn","sessionId":"s"})")), "no shell calls"));
}

}  // namespace
}  // namespace sandcast::history
