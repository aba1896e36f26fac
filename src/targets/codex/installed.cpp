#include "base/files.hpp"
#include "base/process.hpp"
#include "targets/codex/codex.hpp"

namespace sandcast::targets {

std::optional<std::string> why_codex_ignores_hosts(const std::string& program, const std::string& search_path) {
  const TempDir home;
  const ProcessResult result =
      run_process({.argv = {program, "features", "list"},
                   .cwd = home.path(),
                   .environment = {{"HOME", home.path()}, {"CODEX_HOME", home.path()}, {"PATH", search_path}},
                   .timeout_ms = 30'000});
  if (result.status != 0) return "`codex features list` failed, so it is unknown whether this Codex has a host list";
  for (const auto line : text::lines(result.out)) {
    const Strings words = text::words(line);
    if (words.size() > 1 && words[0] == "network_proxy" && words[1] != "removed") return std::nullopt;
  }
  return "this Codex lacks the network_proxy feature, so it would open the whole network";
}

}  // namespace sandcast::targets
