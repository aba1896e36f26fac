#include "targets/gemini/rules.hpp"

#include <fmt/format.h>

#include "base/path.hpp"
#include "document/node.hpp"

namespace sandcast::targets::gemini {
namespace {

// Patterns are matched against the call's arguments as JSON, with a NUL around each top-level one. Gemini CLI
// drops a rule whose pattern repeats a group, or is longer than 2,048 characters.
constexpr std::size_t max_paths_length = 1200;
constexpr std::string_view in_file_path = R"(\x00"file_path":"(?:|[^\x00]*/))";
constexpr std::string_view in_command = R"(\x00"command":"[^\x00]*(?:~|HOME\W{0,3}|/root|/(?:home|Users)/[^/]+)/)";

// RE2 for a path below the home or the project, given without that start.
std::string pattern_for(std::string_view below) {
  const std::string literal = text::with_backslashes(text::replace_all(below, "**/", ""), R"(\.+()[]{}|^$)");
  return text::replace_all(text::replace_all(literal, "*", "[^/\"]*"), "?", "[^/\"]");
}

Strings patterns_for(const Policy& policy, RuleKind kind, std::string_view root) {
  Strings patterns;
  for (const auto& rule : policy.of(kind)) {
    if (rule.target() != root && path::is_within(rule.target(), root))
      text::add_once(patterns, pattern_for(path::relative(rule.target(), root)));
  }
  return patterns;
}

std::string denial(std::string_view tools, std::string_view start, const Strings& paths, std::string_view end,
                   std::string_view message) {
  std::string rules;
  for (std::size_t at = 0; at < paths.size();) {
    std::string choices = paths[at++];
    while (at < paths.size() && choices.size() + paths[at].size() < max_paths_length) choices += "|" + paths[at++];
    rules += fmt::format(
        "\n[[rule]]\ntoolName = [{}]\nargsPattern = {}\ndecision = \"deny\"\npriority = 900\ndenyMessage = {}\n", tools,
        string_literal(fmt::format("{}(?:{}){}", start, choices, end)), string_literal(message));
  }
  return rules;
}

}  // namespace

std::string policy_rules(const Policy& policy) {
  const Strings project_secrets = patterns_for(policy, RuleKind::deny_read, ".");
  std::string rules =
      "# Written by `sandcast export`. Gemini CLI reads it from ~/.gemini/policies, for every project.\n";
  rules += denial(R"("read_file", "write_file", "replace")", in_file_path, project_secrets, "[/\"]",
                  "sandcast: this file holds secrets.");
  rules += denial(R"("write_file", "replace")", in_file_path, patterns_for(policy, RuleKind::deny_write, "."), "[/\"]",
                  "sandcast: programs outside the sandbox obey this file.");
  rules += denial(R"("run_shell_command")", in_command, patterns_for(policy, RuleKind::deny_read, "~"), R"([^\w.-])",
                  "sandcast: this path holds credentials.");
  for (const auto& rule : policy.of(RuleKind::outside)) {
    if (!rule.asks) continue;
    // The lowest priority, so that it never overrules a denial of the user's.
    rules += fmt::format(
        "\n[[rule]]\ntoolName = \"run_shell_command\"\ncommandPrefix = {}\ndecision = \"ask_user\"\npriority = 0\n",
        string_literal(rule.command().words));
  }
  return rules;
}

}  // namespace sandcast::targets::gemini
