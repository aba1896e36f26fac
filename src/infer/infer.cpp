#include "infer/infer.hpp"

#include "infer/inquiry.hpp"

namespace sandcast::infer {

struct Engine::State : Shared {
  using Shared::Shared;
};

Engine::Engine(const Disk& disk, Options options) : state_(std::make_unique<State>(disk, std::move(options))) {}

Engine::~Engine() = default;

Inference Engine::infer(const Command& command) const {
  return Inquiry(*state_, command).answer();
}

Strings Engine::unanswered_registries() const {
  return state_->registries.unanswered();
}

}  // namespace sandcast::infer
