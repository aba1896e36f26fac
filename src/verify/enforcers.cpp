#include "verify/enforcers.hpp"

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/process.hpp"
#include "net/sockets.hpp"
#include "sandbox/sandbox.hpp"
#include "verify/http.hpp"

namespace sandcast::verify {
namespace {

constexpr int timeout_ms = 180'000;

std::string output_of(const ProbeRun& run, Strings argv, Environment extra) {
  extra.insert(run.environment.begin(), run.environment.end());
  argv.insert(argv.begin(), {"/bin/sh", "-c", R"(echo $$ > "$0" && exec "$@")", run.group_file});
  const auto done = run_process({std::move(argv), run.site->workspace, std::move(extra), timeout_ms});
  return done.out + done.err + (done.timed_out ? "\nIt did not finish in time." : "");
}

}  // namespace

std::string run_unconfined(const ProbeRun& run) {
  return output_of(run, run.argv, {{"HTTP_PROXY", fmt::format("http://127.0.0.1:{}", run.stand_in_port)}});
}

std::string run_in_builtin(const ProbeRun& run, const Enforced& enforced) {
  const auto outcome = sandbox::run(enforced, {.argv = run.argv,
                                               .cwd = run.site->workspace,
                                               .environment = run.environment,
                                               .site = *run.site,
                                               .routes = {.stand_ins = {{"*", run.stand_in_port}}},
                                               .capture = true,
                                               .timeout_ms = timeout_ms});
  return outcome.out + outcome.err;
}

std::string run_in_installed(const ProbeRun& run, targets::Launch launch) {
  for (const auto& folder : launch.folders) make_directories(folder);
  if (!launch.model) return output_of(run, launch.argv, launch.environment);

  std::vector<UniqueFd> listeners;
  listeners.push_back(net::listen_on_loopback(0));
  const std::string address = fmt::format("http://127.0.0.1:{}", net::port_of(listeners[0].get()));
  for (auto& word : launch.argv) word = text::replace_all(word, targets::Launch::model_address, address);
  for (auto& variable : launch.environment)
    variable.second = text::replace_all(variable.second, targets::Launch::model_address, address);
  std::string heard;
  std::optional<HttpServer> model(std::in_place, std::move(listeners),
                                  [&](std::string_view line, std::string_view body) {
                                    const auto [content_type, reply] = launch.model(line, body, heard);
                                    return HttpServer::Answer{content_type, reply};
                                  });
  const std::string printed = output_of(run, launch.argv, launch.environment);
  model.reset();  // its thread writes `heard`
  return heard + printed;
}

}  // namespace sandcast::verify
