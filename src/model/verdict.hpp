// What happens to one command under one enforcer.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/need.hpp"

namespace sandcast {

// In each of these the first that fits is the answer.
enum class Verdict : std::uint8_t { outside, blocked, breaks, unknown, degrades, works };
enum class Cause : std::uint8_t { inexpressible, guard, credentials, ungranted };
enum class Recovery : std::uint8_t { rewrite, approve, none };

inline constexpr std::array all_verdicts{Verdict::outside, Verdict::blocked,  Verdict::breaks,
                                         Verdict::unknown, Verdict::degrades, Verdict::works};
inline constexpr std::array all_causes{Cause::inexpressible, Cause::guard, Cause::credentials, Cause::ungranted};
inline constexpr std::array all_recoveries{Recovery::rewrite, Recovery::approve, Recovery::none};

std::string_view name_of(Verdict verdict);
std::string_view name_of(Cause cause);
std::string_view name_of(Recovery recovery);

struct DeniedNeed {
  Need need;
  Cause cause = Cause::ungranted;
  std::string rule;  // what stops it, for a person
};

struct Judgement {
  Verdict verdict = Verdict::works;
  Cause cause = Cause::ungranted;      // of a break
  Recovery recovery = Recovery::none;  // of a break
  std::vector<DeniedNeed> denied;      // the one that decides the verdict comes first
};

}  // namespace sandcast
