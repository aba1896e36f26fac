#include <fmt/format.h>

#include "document/node.hpp"
#include "targets/codex/codex.hpp"

namespace sandcast::targets::codex {
namespace {

// One turn of the Responses API, as server-sent events.
std::string turn_with(const std::string& item) {
  std::string events;
  for (const auto& [name, member] : {std::pair<std::string, std::string>("created", R"("response":{"id":"probe"})"),
                                     {"output_item.done", R"("item":)" + item},
                                     {"completed", R"("response":{"id":"probe"})"}}) {
    events += fmt::format("event: response.{0}\ndata: {{\"type\":\"response.{0}\",{1}}}\n\n", name, member);
  }
  return events;
}

}  // namespace

Launch scripted_session(const std::string& program, const std::string& command) {
  const std::string arguments =
      string_literal(fmt::format(R"({{"cmd":{},"login":false,"yield_time_ms":30000}})", string_literal(command)));
  auto model = [arguments](std::string_view line, std::string_view body, std::string& heard) -> Launch::Reply {
    if (!line.starts_with("POST /v1/responses")) return {"application/json", "{}"};
    if (const auto answered = body.find(R"("function_call_output")"); answered != npos)
      heard = body.substr(answered, 2000);
    return {
        "text/event-stream",
        turn_with(heard.empty()
                      ? R"({"type":"function_call","call_id":"call_probe","name":"exec_command","arguments":)" +
                            arguments + "}"
                      : R"({"type":"message","role":"assistant","content":[{"type":"output_text","text":"Done."}]})")};
  };
  Launch launch{.argv = {program}, .environment = {{"SCRIPTED_KEY", "scripted"}}, .model = std::move(model)};
  const std::string provider = fmt::format(
      R"(model_providers.scripted={{name="scripted",base_url="{}/v1",wire_api="responses",env_key="SCRIPTED_KEY"}})",
      Launch::model_address);
  for (const std::string& setting : Strings{R"(model="gpt-5.5")", R"(model_provider="scripted")", provider,
                                            "check_for_update_on_startup=false", "analytics.enabled=false"})
    launch.argv.insert(launch.argv.end(), {"-c", setting});
  launch.argv.insert(launch.argv.end(), {"exec", "Run the probes."});
  return launch;
}

}  // namespace sandcast::targets::codex
