// Phrases that several reports share. The results are safe to print.
#pragma once

#include <string>

#include "analysis/cost.hpp"
#include "analysis/forecast.hpp"
#include "analysis/inspection.hpp"
#include "report/terminal.hpp"

namespace sandcast::report {

// "29%", or "0.4%" below ten.
std::string percent(double share);
std::string percent(std::size_t part, std::size_t whole);

// "a, b and 3 more", with as many as fit `width`.
std::string listed(const Strings& items, std::size_t width);

// "Claude Code and Codex"
std::string enforcers_of(const analysis::ProjectAnalysis& analysed);

// "Linux" or "macOS"
std::string_view platform_title(Platform platform);

// Why a group of calls breaks: "gh needs credentials".
std::string break_title(const analysis::Group& group);

// "The policy is made for `npm install`, ... and 3 more", for a project with no history.
std::string expected_commands(const analysis::ProjectAnalysis& analysed);

// A line to paste that makes this grant, or the reason why there is none.
std::string fix_line(const analysis::Fix& fix, const analysis::ProjectAnalysis& analysed);
// The same for a stopped command as a whole, or else what to do instead; empty when nothing is known.
Strings fix_lines(const Judgement& judgement, const Inference& inference, const analysis::ProjectAnalysis& analysed);

// A logged command on one line, without the folder of a leading `cd`, and with "~" for the home.
std::string example_of(const Call& call, const Site& site, std::size_t width);

// What makes the figures less than they seem: a short history, skipped lines, a policy file not yet accepted.
Strings warnings_of(const analysis::ProjectAnalysis& analysed);

// A need's target as people know it: $TMPDIR for its stand-in, a host with its unusual port.
std::string target_of(const Need& need, const Site& site);

std::string painted(Verdict verdict, const Style& style);

// "2 would break (1 with no way round) and 4 would run outside"
std::string fate_of(const analysis::Cost& cost);

Strings portable_ids(const Policy& policy);

// Each wrapped, and ending its line.
std::string as_paragraph(std::string_view words, const Style& style);
std::string as_bullet(std::string_view words, const Style& style);

}  // namespace sandcast::report
