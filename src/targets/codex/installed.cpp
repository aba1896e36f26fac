// What the Codex that is installed can do.
#include "base/files.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "targets/codex/codex.hpp"

namespace sandcast::targets::codex {

Vetting vet_host_list(const Site& site) {
  // Neither Codex nor the interpreter that starts it may come from the project.
  const Strings avoided = path::is_within(site.home, site.project()) ? Strings{} : Strings{site.project()};
  const std::string search_path = value_of(site.environment, "PATH");
  Strings folders;
  for (const auto folder : text::split(search_path, ':')) {
    if (path::is_absolute(folder) && (avoided.empty() || !path::is_within(path::normalize(folder), avoided[0])))
      folders.emplace_back(folder);
  }
  const auto program = find_program("codex", search_path, avoided);
  if (!program) {
    return {
        .warning = "There is no codex on your PATH to check.",
        .detail =
            "One too old to have the network_proxy feature ignores the host list, and would open the whole network."};
  }
  const TempDir home;
  const ProcessResult result = run_process(
      {.argv = {*program, "features", "list"},
       .cwd = home.path(),
       .environment = {{"HOME", home.path()}, {"CODEX_HOME", home.path()}, {"PATH", text::join(folders, ":")}},
       .timeout_ms = 30'000});
  for (const auto line : text::lines(result.out)) {
    const Strings words = text::words(line);
    if (result.status == 0 && words.size() > 1 && words[0] == "network_proxy" && words[1] != "removed") return {};
  }
  const std::string problem = result.status != 0
                                  ? "`codex features list` failed, so it is unknown whether this Codex has a host list"
                                  : "this Codex lacks the network_proxy feature, so it would open the whole network";
  return {problem, "Codex's network stays closed:", problem + ". Upgrade Codex, then apply again."};
}

}  // namespace sandcast::targets::codex
