// The companion's hooks in Claude Code's settings.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "model/companion.hpp"
#include "targets/claude/settings.hpp"

namespace sandcast::targets::claude {
namespace {

constexpr std::array hook_events{"SessionStart", "PreToolUse", "PostToolUse", "PostToolUseFailure"};

bool has_hook(const Node& settings, std::string_view event, const std::string& command) {
  const auto& groups = settings["hooks"][event].items;
  return std::any_of(groups.begin(), groups.end(), [&](const Node& group) {
    const auto& hooks = group["hooks"].items;
    return std::any_of(hooks.begin(), hooks.end(), [&](const Node& hook) { return hook["command"].text == command; });
  });
}

}  // namespace

void write_hooks(JsonFile& file, const Site& site, const std::string& companion_folder) {
  const std::string command = CompanionPlaces(site).hook_command("claude");
  for (const std::string event : hook_events) {
    if (has_hook(file.root(), event, command)) continue;
    file.append("hooks." + event, {fmt::format(R"({{{}"hooks": [{{"type": "command", "command": {}}}]}})",
                                               event == "SessionStart" ? "" : R"("matcher": "Bash|Monitor", )",
                                               string_literal(command))});
  }
  // On Linux the companion comes to the call instead.
  if (site.platform == Platform::macos)
    file.add_strings("sandbox.network.allowUnixSockets", {CompanionPlaces::socket_in(companion_folder)});
}

std::string why_hooks_are_off(const Settings& settings, const Site& site) {
  const std::string command = CompanionPlaces(site).hook_command("claude");
  const auto& layers = settings.layers();
  for (const auto& layer : layers) {
    if (layer.level == Level::managed && layer.settings["allowManagedHooksOnly"].is_true())
      return "managed settings allow only their own hooks";
  }
  const auto decisive = std::find_if(layers.begin(), layers.end(),
                                     [](const Layer& layer) { return layer.settings["disableAllHooks"].present(); });
  if (decisive != layers.end() && decisive->settings["disableAllHooks"].is_true())
    return "disableAllHooks is set in " + site.portable(decisive->path);
  for (const char* event : hook_events) {
    if (std::none_of(layers.begin(), layers.end(),
                     [&](const Layer& layer) { return has_hook(layer.settings, event, command); }))
      return fmt::format("its {} hook is in no settings file; `sandcast apply` puts it back", event);
  }
  return "";
}

}  // namespace sandcast::targets::claude
