#include "verify/subject.hpp"

#include <fmt/format.h>

#include "base/error.hpp"

namespace sandcast::verify {
namespace {

Subject applied_to(const targets::Target& target, const analysis::ProjectAnalysis& analysed) {
  const auto& stored = analysed.project_policy();
  if (target.traits().is_ours && stored && stored->trusted)
    return {&target, {{{stored->path, ""}}}, analysed.in_force().fitted};
  return {&target, target.applied_config(analysed.site(), analysed.disk()), analysed.proposal().policy};
}

}  // namespace

std::vector<Subject> subjects_of(const analysis::ProjectAnalysis& analysed, const VerifyOptions& request) {
  const bool is_builtin = request.enforcer == builtin_enforcer;
  const std::string& asked = analysed.options().target;
  const Strings applied = targets::target_names([](const auto& traits) { return traits.is_applied; });
  if (!asked.empty() && !text::is_one_of(asked, applied)) {
    throw InputError("--target", "a config for " + asked + " cannot be verified",
                     "Give " + text::either(applied) + ".");
  }
  if (!asked.empty() && !is_builtin && asked != request.enforcer) {
    throw InputError("--target", fmt::format("a config for {} cannot be run --with {}", asked, request.enforcer),
                     "Leave out one of the two.");
  }
  const std::string only = is_builtin ? asked : request.enforcer;
  std::vector<Subject> subjects;
  if (!request.proposal && analysed.options().accept.empty()) {
    for (const auto& name : only.empty() ? applied : Strings{only}) {
      Subject subject = applied_to(targets::target_named(name), analysed);
      // sandcast.toml is where the others came from, so it is tested only when there is no other.
      const bool is_covered = subject.target->traits().is_ours && !subjects.empty();
      if (!subject.config.files.empty() && !is_covered) subjects.push_back(std::move(subject));
    }
  }
  if (subjects.empty())
    subjects.push_back(
        {only.empty() ? &targets::own_sandbox() : &targets::target_named(only), {}, analysed.proposal().policy});
  if (const auto& stored = analysed.project_policy(); stored && !stored->trusted) {
    for (auto& subject : subjects) {
      if (subject.config.files.empty())
        subject.notes.emplace_back("You have not accepted ./sandcast.toml, so it adds no grant.");
    }
  }
  return subjects;
}

}  // namespace sandcast::verify
