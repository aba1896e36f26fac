#include "audit/agents/agents.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "audit/identities.hpp"
#include "base/path.hpp"
#include "model/host.hpp"
#include "policy/limits.hpp"

namespace sandcast::audit {
namespace {

// The first word that is no assignment. The others could hold a secret of any shape.
std::string program_of(const Value& command) {
  const std::string& first = command.items.empty() ? command.text : command.items[0].text;
  for (const auto& word : text::words(first)) {
    if (!text::contains(word, "=")) return text::replace_all(word, "\"", "");
    if (word.find_first_of("\"'") != std::string::npos) break;
  }
  return "a command";
}

bool drives_browser(const Value& server) {
  const std::string words =
      text::lower(server.key + " " + server["command"].text + " " + text::join(server["args"].strings(), " "));
  constexpr std::array signs{"playwright", "puppeteer", "chrome", "browser", "selenium", "firefox", "computer-use"};
  return std::any_of(signs.begin(), signs.end(), [&](const char* sign) { return text::contains(words, sign); });
}

// A gap names its file in passing, as "/path:12: problem" or as a portable path.
Evidence placed(const Gap& gap, const Setup& setup, const Site& site, const Disk& disk) {
  for (const auto& file : setup.files) {
    if (const auto at = gap.text.find(file + ":"); at != std::string::npos) {
      return evidence_from(InputError("", gap.text.substr(at, gap.text.rfind('.') - at), ""));
    }
    if (text::contains(gap.text, site.portable(file))) return {gap.text, file};
  }
  const auto colon = gap.text.find(": ");
  std::string example = colon == std::string::npos ? "" : text::words(gap.text.substr(colon) + " .").at(1);
  if (example.ends_with('.') || example.ends_with(',')) example.pop_back();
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

void note_gaps(Setup& setup, const Site& site, const Disk& disk) {
  for (const auto& gap : setup.enforced.gaps) {
    const auto note = [&](Code code, const Advice& advice = {}) {
      setup.findings.add(code, placed(gap, setup, site, disk), advice);
    };
    if (gap.code == "config-rejected") {
      note(Code::config_rejected);
    } else if (text::is_one_of(gap.code, {"own-proxy", "files-unconfined"})) {
      note(Code::sandbox_weakened);
    } else if (text::is_one_of(gap.code, {"managed", "rules-unknown"})) {
      note(Code::unreadable_file, {"Review that file yourself.", Severity::low});
    } else if (text::is_one_of(gap.code,
                               {"linux-glob", "linux-socket", "missing-grant", "symlink", "hosts-ignored",
                                "grants-ignored", "write-rule", "untrusted", "legacy-wins", "rules-disabled"})) {
      note(Code::inert_rule);
    }
  }
}

void note_servers(Findings& findings, const Document& file, const Value& servers, const Strings& disabled) {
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

void note_hooks(Findings& findings, const Document& file, const Value& hooks) {
  for (const auto& event : hooks.items) {
    for (const auto& group : event.items) {
      for (const auto& hook : group["hooks"].items) {
        note_helper(findings, file, hook["command"], event.key);
        if (const auto url = parse_url(hook["url"].text)) {
          findings.add(Code::hook, file.about(hook, event.key + " posts to " + url->endpoint.host));
        }
      }
    }
  }
}

void note_helper(Findings& findings, const Document& file, const Value& command, std::string_view name) {
  if (command.text.empty() && command.items.empty()) return;
  findings.add(Code::hook, file.about(command, fmt::format("{} runs {}", name, program_of(command))));
}

void note_secrets(Findings& findings, const Document& file, const Value& variables, std::string_view owner) {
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
