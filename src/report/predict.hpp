// The forecast, as one screen of text, as JSON, and as a page to review with a team.
#pragma once

#include <string>

#include "analysis/forecast.hpp"
#include "report/terminal.hpp"

namespace sandcast::report {

// `to_repeat` names the options that the next commands must be given too.
std::string predict_text(const analysis::ProjectAnalysis& analysed, const analysis::Forecast& forecast,
                         const Strings& to_repeat, const Style& style);

// For a project with no history: the policy that it has, or that its files call for.
std::string first_day_text(const analysis::ProjectAnalysis& analysed, const Style& style);

// One line for each call: its verdict today, and its text.
std::string calls_text(const analysis::ProjectAnalysis& analysed, const analysis::Forecast& forecast,
                       const Style& style);

enum class Calls : bool { left_out, listed };
std::string predict_json(const analysis::ProjectAnalysis& analysed, const analysis::Forecast& forecast, Calls calls);

// Self-contained: it makes no request, and its content security policy forbids any.
std::string predict_html(const analysis::ProjectAnalysis& analysed, const analysis::Forecast& forecast);

}  // namespace sandcast::report
