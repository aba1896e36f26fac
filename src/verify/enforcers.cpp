#include "verify/enforcers.hpp"

#include <fmt/core.h>

#include "base/disk.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "sandbox/sandbox.hpp"
#include "sandbox/sockets.hpp"
#include "targets/editing/value.hpp"
#include "verify/http.hpp"

namespace sandcast::verify {
namespace {

constexpr int timeout_ms = 180'000;

std::string run(const Launch& launch, Strings argv, Environment extra = {}) {
  extra.insert(launch.environment.begin(), launch.environment.end());
  argv.insert(argv.begin(), {"/bin/sh", "-c", R"(echo $$ > "$0" && exec "$@")", launch.group_file});
  const auto done = run_process({std::move(argv), launch.site->workspace, std::move(extra), timeout_ms});
  return done.out + done.err + (done.timed_out ? "\nIt did not finish in time." : "");
}

// One turn of the Messages API, as server-sent events.
std::string model_turn(int turn, const std::string& block, const std::string& delta, std::string_view stop_reason) {
  const auto event = [](std::string_view name, const std::string& members) {
    return fmt::format("event: {0}\ndata: {{\"type\":\"{0}\"{1}}}\n\n", name, members);
  };
  constexpr std::string_view usage = R"("usage":{"input_tokens":1,"output_tokens":1})";
  return event(
             "message_start",
             fmt::format(
                 R"(,"message":{{"id":"msg_{}","type":"message","role":"assistant","model":"scripted","content":[],{}}})",
                 turn, usage)) +
         event("content_block_start", R"(,"index":0,"content_block":)" + block) +
         event("content_block_delta", R"(,"index":0,"delta":)" + delta) + event("content_block_stop", R"(,"index":0)") +
         event("message_delta", fmt::format(R"(,"delta":{{"stop_reason":"{}"}},{})", stop_reason, usage)) +
         event("message_stop", "");
}

}  // namespace

std::string run_unconfined(const Launch& launch) {
  return run(launch, launch.argv, {{"HTTP_PROXY", fmt::format("http://127.0.0.1:{}", launch.stand_in_port)}});
}

std::string run_in_builtin(const Launch& launch, const Enforced& enforced) {
  sandbox::Request request{.argv = launch.argv,
                           .cwd = launch.site->workspace,
                           .environment = launch.environment,
                           .state_dir = launch.site->state_dir(),
                           .capture = true,
                           .timeout_ms = timeout_ms};
  request.routes.stand_ins["*"] = launch.stand_in_port;
  const auto outcome = sandbox::run(enforced, request);
  return outcome.out + outcome.err;
}

std::string run_in_srt(const Launch& launch) {
  const std::string own = launch.site->absolute("./.srt-settings.json");
  const std::string settings = real_disk().exists(own) ? own : launch.site->absolute("~/.srt-settings.json");
  return run(launch, {launch.program, "-s", settings, "-c", text::shell_join(launch.argv)});
}

std::string run_in_codex(const Launch& launch) {
  make_directories(launch.site->absolute("~/.codex"));
  Strings argv{launch.program, "sandbox", "--"};
  argv.insert(argv.end(), launch.argv.begin(), launch.argv.end());
  return run(launch, argv);
}

std::string run_in_claude(const Launch& launch) {
  using targets::string_literal;
  const std::string input = fmt::format(R"({{"command":{}}})", string_literal(text::shell_join(launch.argv)));
  std::string result;
  std::string printed;
  {
    std::vector<UniqueFd> listeners;
    listeners.push_back(sandbox::listen_on_loopback(0));
    const std::string url = fmt::format("http://127.0.0.1:{}", sandbox::port_of(listeners[0].get()));
    int turn = 0;
    const HttpServer model(
        std::move(listeners), [&](std::string_view line, std::string_view body) -> HttpServer::Answer {
          if (!line.starts_with("POST /v1/messages") || text::contains(line, "count_tokens"))
            return {"application/json", "{}"};
          const auto answered = body.find(R"("tool_use_id")");
          if (answered != std::string_view::npos) result = body.substr(answered, 2000);
          if (!result.empty() || !text::contains(body, R"("name":"Bash")")) {
            return {"text/event-stream", model_turn(++turn, R"({"type":"text","text":""})",
                                                    R"({"type":"text_delta","text":"Done."})", "end_turn")};
          }
          return {"text/event-stream",
                  model_turn(++turn, R"({"type":"tool_use","id":"toolu_probe","name":"Bash","input":{}})",
                             fmt::format(R"({{"type":"input_json_delta","partial_json":{}}})", string_literal(input)),
                             "tool_use")};
        });
    // --allowedTools removes the prompt and keeps the sandbox, where a bypass mode would open the network.
    printed = run(launch, {launch.program, "-p", "Run the probes.", "--allowedTools", "Bash"},
                  {{"ANTHROPIC_BASE_URL", url},
                   {"ANTHROPIC_API_KEY", "scripted"},
                   {"CLAUDE_CODE_MAX_RETRIES", "1"},
                   {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"},
                   {"DISABLE_AUTOUPDATER", "1"}});
  }
  return result + printed;
}

}  // namespace sandcast::verify
