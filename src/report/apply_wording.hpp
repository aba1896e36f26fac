// The words that the reports of `apply` and `export` share.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "analysis/cost.hpp"
#include "apply/access.hpp"
#include "report/terminal.hpp"
#include "targets/target.hpp"

namespace sandcast::report {

// The option by which a consent is given.
std::string flag_of(targets::Consent consent);
// What it does, and what that exposes.
std::string meaning_of(targets::Consent consent);

// Both by CodexCredentials.
using CredentialChoices = std::array<analysis::Cost, 3>;
inline constexpr std::array credential_names{"hidden", "git-hosts", "readable"};

struct FacetWords {
  std::string_view code;
  std::string_view added;
  std::string_view removed;
};

const FacetWords& words_for(apply::Facet facet);

// "2 would break (1 with no way round) and 4 would run outside"
std::string fate_of(const analysis::Cost& cost);

Strings portable_ids(const Policy& policy);

// Each wrapped, and ending its line.
std::string as_paragraph(std::string_view words, const Style& style);
std::string as_bullet(std::string_view words, const Style& style);

}  // namespace sandcast::report
