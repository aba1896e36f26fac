// The questions of `apply`, put to the person at the terminal.
#pragma once

#include "apply/settlement.hpp"
#include "cli/console.hpp"

namespace sandcast::cli {

// The answer in lower case, with the first letter standing for each of `words`; "q" at the end of input.
std::string choice(std::string_view question, const Strings& words);

class TerminalInterview : public apply::Interview {
 public:
  TerminalInterview(const Site& site, bool is_quiet) : site_(site), is_quiet_(is_quiet) {}

  void say(std::string_view words) const {
    if (!is_quiet_) print(words);
  }

  void show_unaccepted(const policy::ProjectPolicy& file, const std::vector<policy::SetAside>& claims,
                       const Policy& known) override;
  bool accepts_policy_file() override { return confirm("Accept this sandcast.toml?"); }
  void review(const std::vector<policy::Item>& pending, policy::Decisions& decisions) override;
  bool consents(const targets::Consent& consent, const targets::Vetting& vetting) override;
  std::string answer(const apply::Comparison& comparison) override;
  bool wants_note() override;

 private:
  const Site& site_;
  bool is_quiet_;
  report::Style style_ = output_style();
};

}  // namespace sandcast::cli
