#include "apply/codex_check.hpp"

#include "base/path.hpp"
#include "base/process.hpp"
#include "targets/codex/codex.hpp"

namespace sandcast::apply {

CodexCheck check_installed_codex(const Site& site) {
  // Neither Codex nor the interpreter that starts it may come from the project.
  const Strings avoided = path::is_within(site.home, site.project()) ? Strings{} : Strings{site.project()};
  const std::string search_path = value_of(site.environment, "PATH");
  Strings folders;
  for (const auto folder : text::split(search_path, ':')) {
    if (path::is_absolute(folder) && (avoided.empty() || !path::is_within(path::normalize(folder), avoided[0])))
      folders.emplace_back(folder);
  }
  const auto program = find_program("codex", search_path, avoided);
  if (!program) return {};
  return {true, targets::why_codex_ignores_hosts(*program, text::join(folders, ":")).value_or("")};
}

}  // namespace sandcast::apply
