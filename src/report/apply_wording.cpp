#include "report/apply_wording.hpp"

#include <fmt/core.h>

namespace sandcast::report {

std::string flag_of(targets::Consent consent) {
  constexpr std::array flags{"--trust-project", "--auto-allow", "--open-network"};
  return flags.at(static_cast<std::size_t>(consent));
}

std::string meaning_of(targets::Consent consent) {
  constexpr std::array meanings{
      "Trust this project. The agent reads a project's config only then, and from then on obeys whatever config, "
      "hooks and rules the repository holds.",
      "Auto-approve sandboxed commands. This removes most prompts; a command can then change or delete anything in the "
      "project without asking.",
      "Open Codex's network. Commands then reach the listed hosts through its proxy, and can listen on loopback; "
      "otherwise they have no network at all."};
  return meanings.at(static_cast<std::size_t>(consent));
}

const FacetWords& words_for(apply::Facet facet) {
  static constexpr std::array<FacetWords, 17> words{{
      {"any_host", "reach every host", "no longer reach every host"},
      {"host", "reach", "no longer reach"},
      {"write", "write", "no longer write"},
      {"read", "read", "no longer read"},
      {"listen", "listen on port", "no longer listen on"},
      {"connect", "connect to port", "no longer connect to"},
      {"socket", "use socket", "no longer use"},
      {"system", "use", "no longer use"},
      {"outside", "run outside", "no longer run outside"},
      {"unprompted", "run with no prompt", "prompt again for"},
      {"retry", "ask to rerun a command outside", "no rerun outside, even with approval"},
      {"auto_allow", "run sandboxed commands with no prompt", "prompt for sandboxed commands"},
      {"hidden", "hide", "no longer hide"},
      {"read_only", "keep read-only", "no longer protect"},
      {"denied_host", "refuse", "no longer refuse"},
      {"unset_variable", "unset", "no longer unset"},
      {"asked", "always ask for", "no longer ask for"},
  }};
  return words.at(static_cast<std::size_t>(facet));
}

std::string fate_of(const analysis::Cost& cost) {
  const std::string stranded = fmt::format(" ({} with no way round)", text::with_commas(cost.unrecoverable));
  return fmt::format("{} would break{} and {} would run outside", text::with_commas(cost.breaks),
                     cost.breaks > 0 ? stranded : "", text::with_commas(cost.outside));
}

Strings portable_ids(const Policy& policy) {
  Strings ids;
  for (const auto& rule : policy.rules()) ids.push_back(one_line(rule.portable_id(), npos));
  return ids;
}

std::string as_paragraph(std::string_view words, const Style& style) {
  return wrapped(words, style.width, 0) + "\n";
}

std::string as_bullet(std::string_view words, const Style& style) {
  return "  - " + wrapped(words, style.width, 4) + "\n";
}

}  // namespace sandcast::report
