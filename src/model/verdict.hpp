// What happens to one command under one enforcer.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/enforced.hpp"

namespace sandcast {

// In each of these the first that fits is the answer.
enum class Verdict : std::uint8_t { outside, blocked, breaks, unknown, degrades, works };
enum class Cause : std::uint8_t { inexpressible, guard, credentials, ungranted };
enum class Recovery : std::uint8_t { rewrite, approve, none };

inline constexpr std::array all_verdicts{Verdict::outside, Verdict::blocked,  Verdict::breaks,
                                         Verdict::unknown, Verdict::degrades, Verdict::works};
inline constexpr std::array all_causes{Cause::inexpressible, Cause::guard, Cause::credentials, Cause::ungranted};
inline constexpr std::array all_recoveries{Recovery::rewrite, Recovery::approve, Recovery::none};

inline bool is_stopped(Verdict verdict) {
  return verdict == Verdict::blocked || verdict == Verdict::breaks;
}

std::string_view name_of(Verdict verdict);
std::string_view name_of(Cause cause);
std::string_view name_of(Recovery recovery);

// What stands in the way of a need.
enum class Barrier : std::uint8_t {
  entry,          // a denial of the enforcer's
  guard,          // the policy's, on a path that no entry makes writable anyway
  no_grant,       // a grant could allow it
  inexpressible,  // none could, under this enforcer
  closed_folder,  // the file is writable, but not the folder in which its replacement is made
  placeholder,
  proxy_only,         // the client ignores the proxy
  loopback_by_proxy,  // the client asks the proxy for a server of the same call
  metadata_address,
  confirmation,     // the client asks first, and refuses where nobody can answer
  hidden_registry,  // only a hidden file names it
  unless_public,    // the repository has no rule of its own
  unnamed,          // the repository cannot be told
};

struct DeniedNeed {
  Need need;
  Cause cause = Cause::ungranted;
  Barrier barrier = Barrier::no_grant;
  Entry entry;                  // the denial, the placeholder or the hidden file
  const Rule* guard = nullptr;  // the policy's guard on that path, among those that the judge was given
};
// "hidden by /home/dev/.ssh (built in)"
std::string why_denied(const DeniedNeed& denied, bool with_file = true);

struct Judgement {
  Verdict verdict = Verdict::works;
  Cause cause = Cause::ungranted;      // of a break
  Recovery recovery = Recovery::none;  // of a break
  bool is_confirmed = false;           // the companion serves it once a person has confirmed it
  std::vector<DeniedNeed> denied;      // the one that decides the verdict comes first

  // The companion would serve a need that stops it.
  bool waits_for_companion() const {
    return std::ranges::any_of(denied, [](const DeniedNeed& one) {
      return one.need.hard && (one.need.brokered || one.need.service != Service::none);
    });
  }
};

}  // namespace sandcast
