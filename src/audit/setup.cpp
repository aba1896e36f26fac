#include "audit/setup.hpp"

#include <algorithm>

#include "audit/agents/agents.hpp"
#include "targets/target.hpp"

namespace sandcast::audit {
namespace {

// Any one of these shows that an agent is in use.
Strings signs_of(std::string_view target, const Site& site) {
  const auto variable = [&](std::string_view name) { return value_of(site.environment, name); };
  if (target == "claude") {
    return {"~/.claude", "~/.claude.json", "./.claude/settings.json", "./.claude/settings.local.json",
            variable("CLAUDE_CONFIG_DIR")};
  }
  if (target == "codex") return {"~/.codex", "./.codex/config.toml", "./.codex/rules", variable("CODEX_HOME")};
  if (target == "gemini") return {"~/.gemini", "./.gemini/settings.json", variable("GEMINI_CLI_HOME")};
  return {"./.srt-settings.json", "~/.srt-settings.json"};
}

Setup read_srt(const Site& site, const Disk& disk) {
  const targets::Target& target = targets::target_named("srt");
  Setup setup{.target = "srt",
              .findings = Findings(std::string(target.title())),
              .boundary = Boundary::agent,
              .enforced = target.read(site, disk),
              .isolation = "Whatever you start through srt, which can be the whole agent. It holds nothing else.",
              .escapes = "Nobody: nothing inside srt can ask to leave it."};
  for (const auto& name : signs_of("srt", site)) {
    if (setup.files.empty() && disk.exists(site.absolute(name))) setup.files.push_back(site.absolute(name));
  }
  note_gaps(setup, site, disk);
  if (setup.files.empty() || setup.findings.find(Code::config_rejected) != nullptr) return setup;
  if (const auto file = load_document(disk, setup.files[0], setup.findings)) {
    for (const std::string key : {"enableWeakerNestedSandbox", "enableWeakerNetworkIsolation", "allowAppleEvents"}) {
      if (file->root[key].is_true() && (site.platform == Platform::linux_os) == (key == "enableWeakerNestedSandbox")) {
        setup.findings.add(Code::sandbox_weakened, file->about(file->root[key], key + " is true"));
      }
    }
  }
  return setup;
}

}  // namespace

const Strings& audited_targets() {
  static const Strings names{"claude", "codex", "gemini", "srt"};
  return names;
}

bool is_in_use(std::string_view target, const Site& site, const Disk& disk) {
  // An empty one may be a stand-in that guards the path under another agent.
  const std::string servers = disk.read(site.absolute("./.mcp.json")).value_or("");
  if (target == "claude" && (text::contains(servers, "\"command\"") || text::contains(servers, "\"url\""))) return true;
  const Strings signs = signs_of(target, site);
  return std::any_of(signs.begin(), signs.end(),
                     [&](const std::string& sign) { return !sign.empty() && disk.exists(site.absolute(sign)); });
}

Setup read_setup(std::string_view target, const Site& site, const Disk& disk) {
  if (target == "claude") return read_claude(site, disk);
  if (target == "codex") return read_codex(site, disk);
  return target == "gemini" ? read_gemini(site, disk) : read_srt(site, disk);
}

}  // namespace sandcast::audit
