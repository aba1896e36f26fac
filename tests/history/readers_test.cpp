// Each agent's forms of log.
#include <algorithm>
#include <set>

#include "base/disk.hpp"
#include "base/process.hpp"
#include "base/sha256.hpp"
#include "history/codex_script.hpp"
#include "history/json.hpp"
#include "history/scratch.hpp"

namespace sandcast::history {
namespace {

History read_real_logs(const std::string& agent) {
  return read_history({.home = "/nonexistent", .paths = {"tests/history/logs/" + agent}});
}

const Call& call_named(const History& history, std::string_view id) {
  const auto found =
      std::find_if(history.calls.begin(), history.calls.end(), [&](const Call& call) { return call.id == id; });
  REQUIRE(found != history.calls.end());
  return *found;
}

TEST_CASE("logs of the real clients give exactly the scripted calls") {
  for (const std::string agent : {"claude", "codex", "gemini"}) {
    CAPTURE(agent);
    JsonParser parser;
    const auto file = path::join(current_directory(), "tests/history/logs/" + agent + "/expected.json");
    std::multiset<std::string> expected;
    for (const Json log : parser.parse_copy(real_disk().read(file).value())["files"]) {
      for (const Json call : log["calls"].or_else(log["shell_calls"])) {
        if (call["duplicate_of"]) continue;
        const bool ran =
            !text::is_one_of(call["outcome"].raw(), {"not_run", "denied_by_rule", "not_approved", "rejected_by_user"});
        const bool failed = call["exit_code"].integer().value_or(0) != 0 || call["outcome"].raw() == "sandbox_denied";
        expected.insert(
            fmt::format("{} in {} ran={} failed={}", call["command"].text(), call["cwd"].text(), ran, failed));
      }
    }
    const auto history = read_real_logs(agent);
    std::multiset<std::string> found;
    for (const auto& call : history.calls) {
      if (!call.command.empty())
        found.insert(fmt::format("{} in {} ran={} failed={}", call.command, call.cwd, call.ran, call.failed));
    }
    CHECK(expected.size() >= 18);
    CHECK(text::join({found.begin(), found.end()}, "\n") == text::join({expected.begin(), expected.end()}, "\n"));
    CHECK(history.problems.empty());
    CHECK(history.recorded_home == "/home/dev");
    CHECK(history.recorded_platform == Platform::linux_os);
  }
}

TEST_CASE("approvals, escalations, denials and file tools in the real clients' logs") {
  const auto history = read_real_logs("");
  CHECK(call_named(history, "toolu_f01").approval == Approval::by_person);
  CHECK(call_named(history, "toolu_f03").approval == Approval::automatic);
  CHECK(call_named(history, "toolu_b03").escalated);
  CHECK_FALSE(call_named(history, "toolu_b03").sandboxed);
  CHECK(call_named(history, "toolu_b05").sandboxed);
  CHECK(call_named(history, "toolu_a17").background);
  CHECK(call_named(history, "toolu_b05").denials.at(0).target == "tracker.example");
  CHECK(call_named(history, "toolu_b05").denials.at(0).port == 80);
  CHECK(call_named(history, "toolu_c03").start_dir == "/home/dev/project");
  CHECK(call_named(history, "toolu_d01").session.starts_with("4444"));
  CHECK_FALSE(call_named(history, "toolu_a19").ran);

  CHECK(call_named(history, "call_approved").escalated);
  CHECK_FALSE(call_named(history, "call_approved").sandboxed);
  CHECK(call_named(history, "call_blocked").sandboxed);
  CHECK(call_named(history, "call_shell").prompts_off);
  CHECK(call_named(history, "call_blocked").denials.at(0).target == "other.example");
  CHECK(call_named(history, "call_secret").denials.at(0).kind == NeedKind::read);
  CHECK(call_named(history, "call_js4").denials.at(0).target == "/home/dev/.cache/pip/probe");

  CHECK(call_named(history, "run_shell_command__hook").denials.at(0).target ==
        "/home/dev/project/.git/hooks/pre-commit");
  CHECK_FALSE(call_named(history, "run_shell_command__hook").escalated);
  CHECK(call_named(history, "run_shell_command__expand").escalated);

  const auto& uses = history.file_tool_uses;
  CHECK(std::count_if(uses.begin(), uses.end(), [](const FileToolUse& use) {
          return use.agent == Agent::codex && use.writes && use.path == "/home/dev/project/README.md";
        }) == 1);
}

TEST_CASE("a sub-agent's call within a progress record counts once") {
  const auto nested = [](const std::string& record) {
    return R"({"type":"progress","sessionId":"s","cwd":"/Users/dev/app","data":{"message":)" +
           std::string(text::trim(record)) + "}}\n";
  };
  const auto call = nested(claude_call("a", "make"));
  const auto history = read_log(claude_log, call + call + nested(claude_result("a", "Exit code 2", true)));
  REQUIRE(commands_of(history) == "make");
  CHECK(history.calls[0].cwd == "/Users/dev/app");
  CHECK(history.calls[0].failed);
  CHECK(history.recorded_platform == Platform::macos);
  CHECK(history.recorded_home == "/Users/dev");
}

TEST_CASE("long records are passed over unparsed, but no call, result, mode or torn line is lost") {
  for (std::size_t padding = 300; padding < 350; ++padding) {
    const std::string filler = R"({"parentUuid":"p","text":"\"tool_use\")" + std::string(padding, 'x') + "\",";
    const auto padded = [&](const std::string& record) { return filler + record.substr(1); };
    const std::string idle = filler + R"("type":"progress"})" + "\n";
    Scratch scratch;
    scratch.request.with_file_tools = padding % 2 == 0;
    scratch.write(claude_log, claude_call("a", "ls") + idle + filler +
                                  R"("type":"user","permissionMode":"bypassPermissions"})" + "\n" +
                                  padded(claude_call("b", "make")) + padded(claude_result("b", "Exit code 2", true)) +
                                  filler + "\n" + filler + idle);
    const History history = scratch.read();
    REQUIRE(commands_of(history) == "ls ; make");
    CHECK(history.calls[1].failed);
    CHECK(history.calls[1].prompts_off);
    CHECK(history.skipped_lines == 2);
  }
}

TEST_CASE("a command of Monitor is a background call, and its watch on a web socket is none") {
  const auto monitor = [](const std::string& call) { return text::replace_all(call, "\"Bash\"", "\"Monitor\""); };
  const auto watch = text::replace_all(monitor(claude_call("b", "wss://a.example")), "\"command\"", "\"ws\"");
  const auto history = read_log(claude_log, monitor(claude_call("a", "tail -f log")) + watch);
  REQUIRE(commands_of(history) == "tail -f log");
  CHECK(history.calls[0].background);
  CHECK(history.problems.empty());
}

TEST_CASE("which of Claude Code's errors mean that the command never ran") {
  const auto ran = [](std::string_view output, const std::string& version) {
    const auto result = claude_result("a", output, true, R"("version":")" + version + "\",");
    return read_log(claude_log, claude_call("a", "make") + result).calls.at(0).ran;
  };
  CHECK(ran("Exit code 1\\nThe user doesn't want to proceed", "2.1.59"));
  CHECK(ran("Command timed out after 2m", "2.1.59"));
  CHECK(ran("make: *** No rule to make target", "1.0.80"));
  CHECK_FALSE(ran("The user doesn't want to proceed with this tool use.", "1.0.80"));
  CHECK_FALSE(ran("<tool_use_error>Sibling tool call errored</tool_use_error>", "2.1.59"));
  CHECK_FALSE(ran("Our hook forbids this", "2.1.59"));
}

TEST_CASE("a bypass mode holds until the mode changes") {
  const auto mode = [](const std::string& name) {
    return R"({"type":"permission-mode","sessionId":"s","permissionMode":")" + name + "\"}\n";
  };
  const auto history = read_log(
      claude_log, mode("bypassPermissions") + claude_call("a", "ls") + mode("default") + claude_call("b", "ls"));
  CHECK(history.calls.at(0).prompts_off);
  CHECK_FALSE(history.calls.at(1).prompts_off);
}

TEST_CASE("a Windows history has Git Bash's paths, and PowerShell is only counted") {
  const auto* folder = R"(C:\\Users\\dev\\app)";
  Scratch scratch;
  scratch.write(claude_log, claude_call("a", "ls", folder) +
                                text::replace_all(claude_call("b", "dir", folder), "Bash", "PowerShell"));
  scratch.write(codex_log, codex_session("c", folder) + codex_call("c", "Get-ChildItem"));
  scratch.request.project_roots = {"/c/Users/dev/app"};
  const auto history = scratch.read();
  REQUIRE(commands_of(history) == "ls");
  CHECK(history.calls[0].cwd == "/c/Users/dev/app");
  CHECK(history.powershell_calls == 2);
  CHECK(history.recorded_on_windows);
  CHECK(history.recorded_home == "/c/Users/dev");
}

TEST_CASE("a Codex fork's copies give way to the originals, but unrelated sessions may share short ids") {
  const Scratch scratch;
  const auto* later = "2026-03-02T10:00:00Z";
  scratch.write(".codex/sessions/rollout-3.jsonl", codex_session("parent") + codex_call("call_1", "make"));
  scratch.write(".codex/sessions/rollout-2.jsonl", codex_session("fork") + codex_session("parent") +
                                                       codex_call("call_1", "make", later) +
                                                       codex_call("call_2", "ls", later));
  scratch.write(".codex/archived_sessions/rollout-1.jsonl",
                codex_session("other") + codex_call("call_1", "make", later));
  const auto history = scratch.read();
  REQUIRE(commands_of(history) == "make ; ls ; make");
  CHECK(history.calls[0].session == "parent");
  CHECK(history.calls[2].session == "other");
}

TEST_CASE("Codex's own messages tell a refusal; a command's output does not") {
  const auto ran = [](std::string_view output) {
    return read_log(codex_log, codex_session("s") + codex_call("a", "make") + codex_output("a", output))
        .calls.at(0)
        .ran;
  };
  CHECK(ran(R"(Chunk ID: 1\nProcess exited with code 0\nOutput:\nreturn Rejected(\"rejected by user\"))"));
  CHECK(ran(R"(exec_command failed for `make`: CreateProcess { message: \"Codex(Sandbox(Denied { output)"));
  CHECK_FALSE(ran("aborted by user after 29.7s"));
  CHECK_FALSE(ran("failed to parse function arguments: duplicate field"));
}

TEST_CASE("the oldest Codex logs give their folder in a message, and patches are no calls") {
  const auto history = read_log(codex_log, R"({"id":"s","timestamp":"2025-08-01T10:00:00Z","instructions":null}
{"type":"message","content":[{"text":"<environment_context>\n<cwd>/home/dev/app</cwd>\n</environment_context>"}]}
{"type":"function_call","name":"shell","call_id":"a","arguments":"{\"command\":[\"grep\",\"a b\"]}"}
{"type":"function_call","name":"shell","call_id":"b","arguments":"{\"command\":[\"bash\",\"-lc\",\"apply_patch <<E\\n*** Begin Patch\\n*** Add File: x\\nE\"]}"}
)");
  REQUIRE(commands_of(history) == "grep 'a b'");
  CHECK(history.calls[0].cwd == "/home/dev/app");
  CHECK(format_date(history.calls[0].time) == "2025-08-01");
  CHECK(history.file_tool_uses.at(0).path == "/home/dev/app/x");
}

TEST_CASE("commands in code mode") {
  const std::pair<const char*, const char*> cases[] = {
      {R"(tools.exec_command({cmd: "a \"b\"\n\u00e9"}))", "a \"b\"\né"},
      {R"(tools.exec_command({ yield_time_ms: f(1, {a: 2}), 'cmd': 'it\'s' }))", "it's"},
      {R"(tools.exec_command({cmd: "a " + 'b'}))", "a b"},
      {R"(const cmd = "make"; tools.exec_command({cmd}))", "make"},
      {R"(const cmd = "make" + x; tools.exec_command({cmd}))", "${computed_by_script}"},
      {R"(tools.exec_command({cmd: String.raw`grep '\d'`}))", R"(grep '\d')"},
      {R"(tools.exec_command({cmd: `ls ${f({a})} \${HOME}`}))", "ls ${computed_by_script} ${HOME}"},
      {R"(tools.exec_command({cmd: parts.join(" ")}))", "${computed_by_script}"},
      {R"(tools.exec_command(request))", "${computed_by_script}"},
      {"// tools.exec_command({cmd: 'a'})\ntext(\"tools.exec_command({cmd: 'b'})\")", ""},
      {"s.replace(/'/g, '');\ntools.exec_command({cmd: 'a'}); /* x */ tools.exec_command({cmd: 'b'})", "a ; b"},
  };
  for (const auto& entry : cases) {
    Strings commands;
    for (const auto& found : read_script(entry.first).commands) commands.push_back(found.command);
    CHECK(text::join(commands, " ; ") == entry.second);
  }
}

TEST_CASE("an older Gemini CLI chat is placed by the hash of its project") {
  Scratch scratch;
  const auto write_chat = [&](const std::string& read_file) {
    scratch.write(".gemini/tmp/hash/chats/session-1.json", R"({
      "sessionId": "s", "projectHash": ")" + sha256("/home/dev/app") +
                                                               R"(",
      "messages": [
        {"toolCalls": [{"id": "a", "name": "run_shell_command", "status": "success",
                        "args": {"command": "ls", "directory": "src"}},
                       {"id": "b", "name": "run_shell_command", "status": "cancelled", "args": {"command": "rm x"}}]},
        {"toolCalls": [{"id": "c", "name": "read_file", "args": {"absolute_path": ")" +
                                                               read_file + "\"}}]}]}");
  };
  write_chat("/etc/hosts");
  CHECK(scratch.read().calls.at(0).cwd.empty());
  CHECK_FALSE(scratch.read().calls.at(1).ran);
  scratch.request.project_roots = {"/home/dev/app"};
  CHECK(scratch.read().calls.at(0).cwd == "/home/dev/app/src");
  scratch.request.project_roots = {"/home/dev/other"};
  CHECK(scratch.read().calls.empty());
  scratch.request.project_roots = {};
  write_chat("/home/dev/app/lib/x.c");
  CHECK(scratch.read().calls.at(0).cwd == "/home/dev/app/src");
}

TEST_CASE("OpenHands 0.x carries the folder from call to call, in files and in an export") {
  const Strings events = {
      R"({"id":8,"source":"agent","timestamp":"2025-06-01T10:00:00","action":"run","args":{"command":"ls"}})",
      R"({"id":9,"source":"agent","cause":8,"observation":"run","extras":{"metadata":{"exit_code":0,"working_dir":"/workspace"}}})",
      R"({"id":10,"source":"agent","timestamp":"2025-06-01T10:00:01","action":"run","args":{"command":"cd src"}})",
      R"({"id":11,"source":"agent","cause":10,"observation":"run","extras":{"metadata":{"working_dir":"/workspace/src"}}})",
      R"({"id":12,"source":"agent","timestamp":"2025-06-01T10:00:02","action":"run","args":{"command":"make"}})",
      R"({"id":13,"source":"agent","cause":12,"observation":"run","extras":{"exit_code":2}})",
      R"({"id":14,"source":"agent","action":"run","args":{"command":"C-c","is_input":true}})"};
  const Scratch files;
  for (std::size_t at = 0; at < events.size(); ++at) {
    files.write(fmt::format(".openhands/sessions/s/events/{}.json", at + 8), events[at]);
  }
  Scratch exported;
  exported.request.paths = {exported.write("run.json", "[" + text::join(events, ",\n") + "]")};
  for (const auto& history : {files.read(), exported.read()}) {
    REQUIRE(commands_of(history) == "ls ; cd src ; make");
    CHECK(history.calls[1].cwd == "/workspace");
    CHECK(history.calls[2].cwd == "/workspace/src");
    CHECK(history.calls[2].failed);
    CHECK(history.calls[2].agent == Agent::openhands);
  }
}

TEST_CASE("OpenHands 1.x") {
  for (const std::string events : {"conversations/c/events/", "me/v1_conversations/c/"}) {
    const Scratch scratch;
    const auto folder = ".openhands/" + events;
    scratch.write(".openhands/conversations/c/base_state.json", R"({"workspace":{"working_dir":"/home/dev/app"}})");
    scratch.write(folder + "d.json",
                  R"({"kind":"ActionEvent","id":"a","source":"agent","timestamp":"2026-08-01T10:00:00",
      "action":{"kind":"ExecuteBashAction","command":"make"}})");
    scratch.write(folder + "c.json", R"({"kind":"ObservationEvent","source":"environment","action_id":"a",
      "observation":{"kind":"ExecuteBashObservation","exit_code":-1,"metadata":{"working_dir":"/home/dev/app"}}})");
    scratch.write(folder + "b.json",
                  R"({"kind":"ActionEvent","id":"b","source":"agent","timestamp":"2026-08-01T10:00:09",
      "action":{"kind":"TerminalAction","command":"rm x"}})");
    scratch.write(folder + "a.json", R"({"kind":"UserRejectObservation","source":"environment","action_id":"b"})");
    const auto history = scratch.read();
    REQUIRE(commands_of(history) == "make ; rm x");
    CHECK(history.calls[0].cwd == "/home/dev/app");
    CHECK(history.calls[0].background);
    CHECK_FALSE(history.calls[1].ran);
  }
}

}  // namespace
}  // namespace sandcast::history
