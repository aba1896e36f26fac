#include <fmt/format.h>

#include "document/node.hpp"
#include "targets/claude/claude.hpp"

namespace sandcast::targets::claude {
namespace {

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

Launch scripted_session(const std::string& program, const std::string& command) {
  const std::string input = string_literal(fmt::format(R"({{"command":{}}})", string_literal(command)));
  auto model = [input, turn = 0](std::string_view line, std::string_view body,
                                 std::string& heard) mutable -> Launch::Reply {
    if (!line.starts_with("POST /v1/messages") || text::contains(line, "count_tokens"))
      return {"application/json", "{}"};
    if (const auto answered = body.find(R"("tool_use_id")"); answered != npos) heard = body.substr(answered, 2000);
    if (!heard.empty() || !text::contains(body, R"("name":"Bash")")) {
      return {"text/event-stream", model_turn(++turn, R"({"type":"text","text":""})",
                                              R"({"type":"text_delta","text":"Done."})", "end_turn")};
    }
    return {"text/event-stream",
            model_turn(++turn, R"({"type":"tool_use","id":"toolu_probe","name":"Bash","input":{}})",
                       fmt::format(R"({{"type":"input_json_delta","partial_json":{}}})", input), "tool_use")};
  };
  // --allowedTools removes the prompt and keeps the sandbox, where a bypass mode would open the network.
  return {.argv = {program, "-p", "Run the probes.", "--allowedTools", "Bash"},
          .environment = {{"ANTHROPIC_API_KEY", "scripted"},
                          {"CLAUDE_CODE_MAX_RETRIES", "1"},
                          {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"},
                          {"DISABLE_AUTOUPDATER", "1"},
                          {"ANTHROPIC_BASE_URL", Launch::model_address}},
          .model = std::move(model)};
}

}  // namespace sandcast::targets::claude
