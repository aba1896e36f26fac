// A reader of each agent's set-up, and what they have in common.
#pragma once

#include <string_view>

#include "audit/document.hpp"
#include "audit/setup.hpp"

namespace sandcast::audit {

Setup read_claude(const Site& site, const Disk& disk);
Setup read_codex(const Site& site, const Disk& disk);
Setup read_gemini(const Site& site, const Disk& disk);

// What commands meet with no sandbox.
Enforced unconfined(const Site& site);

// Takes the gaps that mean a rejected config or a rule that does nothing.
void note_gaps(Setup& setup, const Disk& disk);

// `servers` maps names to MCP servers, in the shape that all agents use. Arguments are never shown.
void note_servers(Findings& findings, const Document& file, const Node& servers, const Strings& disabled = {});
// `hooks` maps events to lists of handlers.
void note_hooks(Findings& findings, const Document& file, const Node& hooks, const Site& site);
// `command` is a shell command or a list of words, which the agent runs by itself.
void note_helper(Findings& findings, const Document& file, const Node& command, std::string_view name);
// `variables` maps names to values.
void note_secrets(Findings& findings, const Document& file, const Node& variables, std::string_view owner);

// An allow rule that lets `command` (exact, or a prefix ending in " *") run outside any sandbox unasked.
void note_silent_escape(Findings& findings, Evidence evidence, std::string_view command);

}  // namespace sandcast::audit
