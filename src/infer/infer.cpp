#include "infer/infer.hpp"

#include "base/error.hpp"
#include "infer/inquiry.hpp"

namespace sandcast::infer {

Engine::Engine(const Disk& disk, const Options& options) : shared_(std::make_unique<Shared>(disk, options)) {
  // A misspelt tool would silently leave its public registry granted in place of the mirror.
  const Strings tools = options.registries.empty() ? Strings() : shared_->knowledge.registry_tools();
  for (const auto& given : options.registries) {
    if (text::is_one_of(given.first, tools)) continue;
    throw InputError("--registry", "no registry is called '" + given.first + "'",
                     "Give one of " + text::join(tools, ", ") + ".");
  }
}

Engine::~Engine() = default;

Inference Engine::infer(const Command& command) const {
  return Inquiry(*shared_, command).answer();
}

std::vector<SetVariable> Engine::off_switches() const {
  return shared_->knowledge.off_switches();
}

Strings Engine::unanswered_registries() const {
  return shared_->registries.unanswered();
}

}  // namespace sandcast::infer
