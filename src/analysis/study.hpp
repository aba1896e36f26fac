// A project's history, read and inferred once: the starting point of every subcommand that looks at history.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "analysis/options.hpp"
#include "history/history.hpp"
#include "model/verdict.hpp"
#include "policy/project_policy.hpp"
#include "policy/proposal.hpp"

namespace sandcast::analysis {

class Study {
 public:
  // An empty history is no error here; see require_history().
  explicit Study(Options options);
  ~Study();

  const Options& options() const;
  const history::History& history() const;
  // An InputError that says where we looked and which projects do have a history.
  void require_history() const;

  // Shows the recorded home's files wherever --home keeps them.
  const Disk& disk() const;
  // The project's site; with --all-projects, the busiest one.
  const Site& site() const;
  // Whether recorded paths are this machine's own, so that files may be written by them.
  bool is_local() const;
  const std::optional<policy::ProjectPolicy>& project_policy() const;

  // By position in history().calls. A call that did not run is inferred too, but is never evidence.
  const Inference& inference_of(std::size_t call) const;
  const Site& site_of(std::size_t call) const;
  const targets::Target& target_of(std::size_t call) const;
  // --target, else the enforcers of the agents in the history, else Claude Code's.
  std::vector<const targets::Target*> targets() const;

  // Learned from every call that ran, with the user's decisions and --accept.
  const policy::Proposal& proposal() const;

  // Positions of the calls that ran, oldest first. The first train_size() of them are the training calls.
  const std::vector<std::size_t>& ran() const;
  std::size_t train_size() const;
  // Learned from the oldest `count` calls that ran, and from nothing in any later one.
  policy::Proposal proposal_from(std::size_t count, bool with_recommended = false) const;

  // Calls with the same text, folder and site share a number below case_count(), and so an inference.
  std::size_t case_of(std::size_t call) const;
  std::size_t case_count() const;
  // The guards of one of this study's sites, as the judge takes them.
  const FileRules& guards_at(const Site& site) const;
  // Tools whose registry was needed and is not known.
  Strings unanswered_registries() const;

  // A command that is not in the history, as if run now in the current folder, or else in the project.
  Inference infer(std::string_view command) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sandcast::analysis
