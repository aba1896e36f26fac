#include "audit/agents/agents.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "audit/identities.hpp"
#include "base/path.hpp"
#include "model/companion.hpp"
#include "model/forge.hpp"
#include "model/host.hpp"
#include "policy/limits.hpp"

namespace sandcast::audit {
namespace {

// The first word that is no assignment. The others could hold a secret of any shape.
std::string program_of(const Node& command) {
  const std::string& first = command.items.empty() ? command.text : command.items[0].text;
  for (const auto& word : text::words(first)) {
    if (!text::contains(word, "=")) return text::replace_all(word, "\"", "");
    if (word.find_first_of("\"'") != std::string::npos) break;
  }
  return "a command";
}

bool drives_browser(const Node& server) {
  const std::string words =
      text::lower(server.key + " " + server["command"].text + " " + text::join(server["args"].strings(), " "));
  constexpr std::array signs{"playwright", "puppeteer", "chrome", "browser", "selenium", "firefox", "computer-use"};
  return std::any_of(signs.begin(), signs.end(), [&](const char* sign) { return text::contains(words, sign); });
}

// Where the gap does not know its file, that is the first which spells its subject out.
Evidence placed(const Gap& gap, const Setup& setup, const Disk& disk) {
  const bool is_fault = gap.kind.nature == GapKind::Nature::rejected_config;
  if (!gap.place.name.empty()) return {is_fault ? gap.subject : gap.text, gap.place.name, gap.place.line};
  const std::string& example = gap.subject;
  for (const auto& file : setup.files) {
    const auto line = line_with(disk.read(file).value_or(""), example.substr(example.starts_with("./") ? 2 : 0));
    if (line > 0) return {gap.text, file, line};
  }
  return {gap.text};
}

}  // namespace

Enforced unconfined(const Site& site) {
  const Entries any_port{{"0", built_in}};
  const Entries everything{{"/", built_in}};
  return {.platform = site.platform,
          .files = {.writable = everything},
          .network = {.mode = NetworkRules::Mode::open,
                      .listen = any_port,
                      .connect = any_port,
                      .sockets = everything,
                      .own_sockets = true}};
}

void note_gaps(Setup& setup, const Disk& disk) {
  for (const auto& grant : setup.enforced.companion.forge) {
    const auto access = ForgeAccess::parse(grant.value);
    if (access && access->verb != Verb::read)
      setup.findings.add(Code::forge_changes, {"forge:" + grant.value, grant.origin.file});
  }
  for (const auto& gap : setup.enforced.gaps) {
    const auto note = [&](Code code, const Advice& advice = {}) {
      setup.findings.add(code, placed(gap, setup, disk), advice);
    };
    switch (gap.kind.nature) {
      case GapKind::Nature::rejected_config: note(Code::config_rejected); break;
      case GapKind::Nature::weakening: note(Code::sandbox_weakened); break;
      case GapKind::Nature::unread_config:
        note(Code::unreadable_file, {"Review that file yourself.", Severity::low});
        break;
      case GapKind::Nature::inert_rule: note(Code::inert_rule); break;
      default: break;
    }
  }
}

void note_servers(Findings& findings, const Document& file, const Node& servers, const Strings& disabled) {
  for (const auto& server : servers.items) {
    for (const auto* key : {"env", "headers", "http_headers"}) note_secrets(findings, file, server[key], server.key);
    if (server["enabled"].is_false() || server["disabled"].is_true() || text::is_one_of(server.key, disabled)) continue;
    if (server["command"].present()) {
      findings.add(Code::mcp_server, file.about(server, server.key + " runs " + program_of(server["command"])));
    } else {
      const auto url = parse_url(server["url"].present() ? server["url"].text : server["httpUrl"].text);
      findings.add(Code::mcp_server, file.about(server, server.key + " is at " + (url ? url->endpoint.host : "a URL")),
                   {"Remove those you do not use. Each acts with the rights of its own login.", Severity::low});
    }
    if (drives_browser(server)) findings.add(Code::browser, file.about(server, "the MCP server " + server.key));
  }
}

void note_hooks(Findings& findings, const Document& file, const Node& hooks, const Site& site) {
  for (const auto& event : hooks.items) {
    for (const auto& group : event.items) {
      for (const auto& hook : group["hooks"].items) {
        // What the companion's allow is told with its rules.
        if (text::is_one_of(hook["command"].text, {CompanionPlaces(site).hook_command("claude"),
                                                   CompanionPlaces(site).hook_command("codex")}))
          continue;
        note_helper(findings, file, hook["command"], event.key);
        if (const auto url = parse_url(hook["url"].text)) {
          findings.add(Code::hook, file.about(hook, event.key + " posts to " + url->endpoint.host));
        }
      }
    }
  }
}

void note_helper(Findings& findings, const Document& file, const Node& command, std::string_view name) {
  if (command.text.empty() && command.items.empty()) return;
  findings.add(Code::hook, file.about(command, fmt::format("{} runs {}", name, program_of(command))));
}

void note_secrets(Findings& findings, const Document& file, const Node& variables, std::string_view owner) {
  for (const auto& variable : variables.items) {
    if (!holds_secret(variable.key, variable.text)) continue;
    findings.add(Code::secret_in_config, file.about(variable, fmt::format("{} in {}", variable.key, owner)));
  }
}

void note_silent_escape(Findings& findings, Evidence evidence, std::string_view command) {
  const Strings words = text::words(command);
  // `python3 *` runs anything, while `npm test *` runs what the project says.
  const bool runs_anything = command.ends_with('*') && (words.size() <= 2 || words[1].starts_with('-')) &&
                             policy::is_general_program(path::basename(words.at(0)));
  findings.add(Code::silent_escape, std::move(evidence),
               {.severity = runs_anything ? Severity::high : Severity::medium});
}

}  // namespace sandcast::audit
