// A project's history, read and inferred once: the starting point of every subcommand that looks at history.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "analysis/options.hpp"
#include "analysis/seeds.hpp"
#include "base/memo.hpp"
#include "history/history.hpp"
#include "infer/infer.hpp"
#include "model/verdict.hpp"
#include "policy/project_policy.hpp"
#include "policy/synthesis.hpp"

namespace sandcast::analysis {

class ProjectAnalysis {
 public:
  // An empty history is no error here; see require_history().
  explicit ProjectAnalysis(Options options);
  ProjectAnalysis(const ProjectAnalysis&) = delete;

  const Options& options() const { return options_; }
  // In its commands, what their programs take as secrets is masked.
  const history::History& history() const { return history_; }
  // An InputError that says where we looked and which projects do have a history.
  void require_history() const;

  // Shows the recorded home's files wherever --home keeps them.
  const Disk& disk() const { return *disk_; }
  // The project's site; with --all-projects, the busiest one.
  const Site& site() const { return main_->site; }
  // Whether recorded paths are this machine's own, so that files may be written by them.
  bool is_local() const { return !recorded_disk_ && site().on_disk; }
  const std::optional<policy::ProjectPolicy>& project_policy() const { return project_policy_; }

  // By position in history().calls. A call that did not run is inferred too, but is never evidence.
  const Inference& inference_of(std::size_t call) const { return cases_[case_of(call)].inference; }
  const Site& site_of(std::size_t call) const { return cases_[case_of(call)].place->site; }
  const targets::Target& target_of(std::size_t call) const { return *target_of_agent_.at(history_.calls[call].agent); }
  // --target, else the enforcers of the agents in the history, else of those that are installed, else Claude Code's.
  std::vector<const targets::Target*> targets() const;

  // Learned from every call that ran, with the user's decisions and --accept.
  const policy::Proposal& proposal() const { return *proposal_; }
  // Those decisions, and what they leave in force with nothing learned.
  const policy::Decisions& decisions() const { return decisions_; }
  const policy::PolicyInForce& in_force() const { return in_force_; }
  // The proposal after other decisions.
  policy::Proposal proposal_under(const policy::Decisions& decisions) const;

  // Positions of the calls that ran, oldest first. The first train_size() of them are the training calls.
  const std::vector<std::size_t>& ran() const { return ran_; }
  std::size_t train_size() const { return train_size_; }
  std::vector<std::size_t> holdout() const {
    return {ran_.begin() + static_cast<std::ptrdiff_t>(train_size_), ran_.end()};
  }
  // Learned from the oldest `count` calls that ran, and from nothing in any later one.
  policy::Proposal proposal_from(std::size_t count, bool with_recommended = false, bool with_companion = false) const;
  // Whether the companion could serve any of the calls that ran.
  bool could_use_companion() const;

  // With no history: the commands that the project's files lead one to expect, which the proposal is made for.
  const std::vector<std::pair<Seed, Inference>>& seeds() const { return seeds_; }

  // Calls with the same text, folder and site share a number below case_count(), and so an inference.
  std::size_t case_of(std::size_t call) const { return case_of_call_[call]; }
  std::size_t case_count() const { return cases_.size(); }
  // For the site of one of the calls.
  const PathGuards& guards_at(const Site& site) const { return places_.at(site.workspace).guards; }
  // Without the guards that the user's policy adds.
  const Policy& site_guards_at(const Site& site) const { return places_.at(site.workspace).site_guards; }
  // Tools whose registry was needed and is not known.
  Strings unanswered_registries() const { return engine_->unanswered_registries(); }

  // A command that is not in the history, as if run now in the current folder, or else in the project.
  Inference infer(std::string_view command) const;

 private:
  struct GuardedSite {
    Site site;
    Policy site_guards;
    PathGuards guards;
  };

  struct Case {
    std::size_t call = 0;  // the first with this text, folder and site
    const GuardedSite* place = nullptr;
    Inference inference;
    const std::vector<policy::Wish>* wishes = nullptr;
  };

  void read(const Site& local);
  void locate(Site local);
  GuardedSite& place_at(const std::string& workspace);
  void split();
  void load_decisions();
  void find_cases();
  void infer_cases();
  policy::Synthesis observed(std::size_t count, bool with_companion) const;
  Inference infer_at(std::string_view command, const std::string& cwd, const GuardedSite& place, bool now) const;

  Options options_;
  history::History history_;
  std::unique_ptr<Disk> recorded_disk_;
  const Disk* disk_ = &real_disk();
  std::map<std::string, GuardedSite> places_;  // by workspace
  GuardedSite* main_ = nullptr;
  std::optional<policy::ProjectPolicy> project_policy_;
  policy::Decisions decisions_;
  policy::PolicyInForce in_force_;
  std::unique_ptr<infer::Engine> engine_;

  std::vector<std::size_t> ran_;
  std::size_t train_size_ = 0;
  // Both from training results only, so that no holdout result shapes a verdict.
  std::map<std::string, Strings> seen_remotes_;           // by workspace; "" holds those of the whole project
  std::map<std::string_view, const Call*> denied_calls_;  // the latest, by command

  std::vector<std::pair<Seed, Inference>> seeds_;
  std::vector<policy::WishLists> wish_lists_;  // one for each worker
  std::vector<Case> cases_;
  std::vector<std::size_t> case_of_call_;
  std::map<Agent, const targets::Target*> target_of_agent_;
  Memo observed_;  // a Synthesis for each number of calls
  std::optional<policy::Proposal> proposal_;
};

}  // namespace sandcast::analysis
