// What the companion does when a client's hook fires. It only ever adds: the call stays in the client's sandbox.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/denials.hpp"
#include "companion/guarded_files.hpp"
#include "companion/journal.hpp"
#include "targets/target.hpp"

namespace sandcast::companion {

// The words for a person and for the model, which report/ makes.
struct HookWording {
  // Empty when the changes are too long for a prompt.
  std::function<std::string(const std::vector<GuardedChange>&)> question;
  std::function<std::vector<JournalEntry>(const analysis::Denials&)> entries;
  // `refusals` are the companion's own, which the output did not show.
  std::function<std::string(const analysis::Denials&, const std::vector<JournalEntry>& refusals)> note;
};

// `event` is the client's JSON. Returns the answer for it, which may be empty.
std::string answer_hook(const std::string& event, const Site& site, const targets::Target& target,
                        const HookWording& wording);

}  // namespace sandcast::companion
