# Turns week.txt into Claude Code transcripts and Codex rollouts below $SAMPLE_HOME, whose folders must exist.
# Plain POSIX awk, so that the demo needs nothing but the build tools.

function quote(text,    out, at, letter) {
  out = ""
  for (at = 1; at <= length(text); at++) {
    letter = substr(text, at, 1)
    out = out (letter == "\n" ? "\\n" : letter == "\\" || letter == "\"" ? "\\" letter : letter)
  }
  return "\"" out "\""
}

function stamp() {
  seconds += 17
  return sprintf("\"timestamp\":\"%sT%02d:%02d:%02d.000Z\"", day, seconds / 3600, seconds / 60 % 60, seconds % 60)
}

function claude_record(role, content, more) {
  printf "{\"type\":\"%s\",\"message\":{\"role\":\"%s\",\"content\":%s},%s%s,\"cwd\":%s,\"sessionId\":\"%s\",\"version\":\"2.1.358\"}\n",
    role, role, content, more, stamp(), quote(project), session > file
}

function codex_record(type, payload) {
  printf "{%s,\"type\":\"%s\",\"payload\":{%s}}\n", stamp(), type, payload > file
}

function claude_call(    id, more, failed) {
  id = sprintf("\"toolu_sample%018d\"", calls)
  more = status == "background" ? ",\"run_in_background\":true" : ""
  claude_record("assistant", "[{\"type\":\"tool_use\",\"id\":" id ",\"name\":\"Bash\",\"input\":{\"command\":" quote(command) more "}}]", "")
  failed = mark == "x" || status + 0 != 0
  if (mark == "x") {
    output = "The user doesn't want to proceed with this tool use."
    more = "\"toolDenialKind\":\"user-rejected\",\"toolDenialByPerson\":true,"
  } else {
    if (failed) output = "Exit code " status "\n" output
    more = "\"sandboxed\":false,\"permissionDecision\":{\"decision\":\"accept\",\"source\":\"" (mark == "?" ? "user_temporary" : "config") "\"},"
  }
  claude_record("user", "[{\"type\":\"tool_result\",\"tool_use_id\":" id ",\"content\":" quote(output) ",\"is_error\":" (failed ? "true" : "false") "}]", more)
}

function codex_call(    id, request, printed) {
  id = sprintf("\"call_id\":\"call_sample%018d\"", calls)
  request = "{\"cmd\":" quote(command) ",\"workdir\":" quote(project) (mark == "?" ? ",\"sandbox_permissions\":\"require_escalated\"" : "") "}"
  if (kind == "codex") {
    codex_record("response_item", "\"type\":\"function_call\",\"name\":\"exec_command\",\"arguments\":" quote(request) "," id)
    printed = "Chunk ID: 000000\nProcess exited with code " (status + 0) "\nOutput:\n" output
    codex_record("response_item", "\"type\":\"function_call_output\"," id ",\"output\":" quote(printed))
  } else {
    codex_record("response_item", "\"type\":\"custom_tool_call\",\"name\":\"exec\",\"input\":" quote("text(await tools.exec_command(" request "));") "," id)
    printed = "{\"exit_code\":" (status + 0) ",\"output\":" quote(output) "}"
    codex_record("response_item", "\"type\":\"custom_tool_call_output\"," id ",\"output\":[{\"type\":\"input_text\",\"text\":\"Script completed\\nOutput:\\n\"},{\"type\":\"input_text\",\"text\":" quote(printed) "}]")
  }
}

function end_call() {
  if (mark == "") return
  calls++
  if (kind == "claude") claude_call()
  else codex_call()
  mark = output = status = ""
}

BEGIN {
  home = ENVIRON["SAMPLE_HOME"]
  project = home "/storefront"
}

$1 == "session" {
  end_call()
  if (file != "") close(file)
  kind = $2
  day = substr($3, 1, 10)
  seconds = substr($3, 12, 2) * 3600 + substr($3, 15, 2) * 60
  session = sprintf("5a3b1e00-0000-4000-8000-%012d", ++sessions)
  prompt = quote("[sample data] " substr($0, index($0, $3) + length($3) + 1))
  if (kind == "claude") {
    file = ENVIRON["CLAUDE_LOGS"] "/" session ".jsonl"
    claude_record("user", prompt, "\"permissionMode\":\"default\",")
  } else {
    file = ENVIRON["CODEX_LOGS"] "/" substr(day, 9) "/rollout-" day "T" substr($3, 12, 2) "-" substr($3, 15, 2) "-00-" session ".jsonl"
    codex_record("session_meta", "\"id\":\"" session "\",\"cwd\":" quote(project) ",\"cli_version\":\"0.177.3\",\"source\":\"cli\"")
    codex_record("turn_context", "\"cwd\":" quote(project) ",\"approval_policy\":\"on-request\",\"sandbox_policy\":{\"type\":\"workspace-write\"}")
    codex_record("event_msg", "\"type\":\"user_message\",\"message\":" prompt)
  }
}

/^[$?x] / {
  end_call()
  mark = $1
  command = substr($0, 3)
}

/^>/ { command = command "\n" substr($0, 3) }

/^[|]/ {
  place = index($0, "@HOME@")
  output = output (place ? substr($0, 3, place - 3) home substr($0, place + 6) : substr($0, 3)) "\n"
}

/^= / { status = $2 }

END { end_call() }
