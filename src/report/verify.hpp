// Forecast against observed, probe by probe.
#pragma once

#include <string>

#include "report/terminal.hpp"
#include "verify/verify.hpp"

namespace sandcast::report {

// Guards that hold are shown one line a kind, unless `every_probe`.
std::string verify_text(const verify::Verification& verification, bool every_probe, const Style& style);
std::string verify_json(const verify::Verification& verification);

}  // namespace sandcast::report
