// One enforcer: reads its config, renders a policy into it, and says what it really enforces. Writes nothing.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/disk.hpp"
#include "model/enforced.hpp"
#include "model/policy.hpp"

namespace sandcast::targets {

enum class Scope : std::uint8_t { local, project, user };

// What the installed enforcer makes of a consent.
struct Vetting {
  std::string problem;  // why the step must not be taken
  std::string warning;  // for a person, as a sentence's start and its rest
  std::string detail;
};

// A step that widens access beyond the policy's rules. It is taken only if the user agrees to it by name.
struct Consent {
  std::string_view flag;
  std::string_view help;
  std::string_view meaning;  // what it does, and what that exposes
  // Set if the agent asks for this by itself, and its config counts from then on: what holds meanwhile.
  std::string_view until_given;
  bool export_assumes = true;
  bool is_extra = false;  // no forecast or export counts on it, so it starts out withheld
  Vetting (*vet)(const Site& site) = nullptr;
};
using Consents = std::vector<const Consent*>;
Consents extra_consents();

// Asked for apart from the others, since the review depends on it.
inline constexpr Consent companion_consent{
    .flag = "--companion",
    .help = "Use the companion, which lets gh, git push, worktrees, signing and dev servers work in the sandbox",
    .meaning =
        "Install the companion, a sandcast process outside the sandbox that the agent's hooks start. It uses your "
        "login and serves commands as its rules allow, so gh and git push work and never see the login."};

// A trade between protection and work that an enforcer forces on its user.
struct Question {
  struct Answer {
    std::string_view name;
    std::string_view exposure;
  };
  std::string_view flag;
  std::string_view help;
  std::string_view title;
  std::string_view lead;        // "{}" is the number of past commands
  std::string_view hint;        // for a forecast in which the default breaks commands
  std::vector<Answer> answers;  // from the default, which is the safest, to the one that breaks least
  std::size_t (*answer_in_force)(const Enforced& enforced, const Site& site, const Disk& disk) = nullptr;
};

struct Options {
  std::optional<Scope> scope;  // else the narrowest that the enforcer honours
  bool strict = false;         // no prompted retry outside the sandbox
  bool companion = false;      // install it; one that is installed stays in any case
  Consents withheld = extra_consents();
  Environment answers;                    // by the flag of their question
  Policy withdrawn;                       // grants to take out of the config
  Strings start_folders;                  // subfolders that sessions start in, which get placeholders of their own
  Strings other_projects;                 // whose guards the same config gets
  std::vector<SetVariable> off_switches;  // keep tools from their optional hosts
  std::string image;                      // of a container
  bool gvisor = false;
  bool exported = false;  // the config may be used without the rendering's other files, so it must work alone

  bool withholds(const Consent& consent) const;
  std::string answer_to(const Question& question) const;
};

struct RenderedFile {
  std::string path;
  std::string content;  // the whole file, with everything of the user's kept
  std::string purpose;  // one line for the diff
};

struct Rendering {
  std::vector<RenderedFile> files;  // the enforcer's main config first
  Strings folders;                  // must exist for their grants to count
  Consents consents;                // those that these files rely on
  std::vector<Gap> gaps;            // what the target cannot enforce of the policy
};

// A config that holds a policy, without anything that would start the user's hooks or servers.
struct AppliedConfig {
  Environment files;         // by path; none when no policy has been applied
  std::string switched_off;  // why the enforcer would run commands unconfined all the same
};

// How to make the installed enforcer run one command.
struct Launch {
  struct Reply {
    std::string content_type;
    std::string body;
  };
  Strings argv;
  Environment environment;
  Strings folders;  // to create first
  // For a client that runs only what its model asks for: what stands for the model's address in the arguments and
  // variables, and its replies. They keep what the client tells of the command in `heard`.
  static constexpr const char* model_address = "{model}";
  std::function<Reply(std::string_view request_line, std::string_view body, std::string& heard)> model;
};

struct TargetTraits {
  std::string_view name;           // as in --target
  std::string_view title;          // "Claude Code"
  std::optional<Agent> agent;      // whose own sandbox it is; any other target wraps whatever is started in it
  bool is_applied = false;         // `apply` writes its config, and `verify` tests that; otherwise it is only exported
  bool is_ours = false;            // `sandcast run`, whose config is sandcast.toml itself
  std::string_view shared_config;  // the portable path of the config that a project commits, for `check`
  Strings signs;                   // portable paths, any of which shows that it is in use
  Strings own_guards;  // those that keep commands from its config, which must hold even while that is missing
  Consents consents;
  const Question* question = nullptr;
  bool takes_companion = false;
  std::string_view tested_version;  // of its program on Linux, by sandcast's own tests
};

class Target {
 public:
  explicit Target(TargetTraits traits) : traits_(std::move(traits)) {}
  virtual ~Target() = default;

  const TargetTraits& traits() const { return traits_; }
  std::string_view name() const { return traits_.name; }
  std::string_view title() const { return traits_.title; }

  // The config on `disk`, with the sandbox switched on; with no config, the defaults.
  virtual Enforced read(const Site& site, const Disk& disk) const = 0;

  // The config on `disk` with the policy merged in. An InputError if a file to be edited cannot be parsed.
  virtual Rendering render(const Policy& policy, const Site& site, const Disk& disk, const Options& options) const = 0;

  // What would be enforced once that is written: render, then read back. Holds the gaps of both steps.
  virtual Enforced read_back(const Policy& policy, const Site& site, const Disk& disk, const Options& options) const;

  virtual bool is_in_use(const Site& site, const Disk& disk) const;
  // The shared config, then the project's other files that count with it; present or not.
  virtual Strings shared_files(const Site& site, const Disk& disk) const;
  // Adds to a made-up machine what a developer has who uses this enforcer, and trusts the project.
  virtual void assume_in_use(const Site& /*site*/, MemoryDisk& /*disk*/) const {}
  // Where its agent reads instructions; empty when there is no such file.
  virtual std::string instruction_file(const Site& /*site*/, std::optional<Scope> /*scope*/) const { return ""; }

  // These two are for a target that is applied.
  virtual AppliedConfig applied_config(const Site& /*site*/, const Disk& /*disk*/) const { return {}; }
  virtual Launch launch(const std::string& /*program*/, const Site& /*site*/, const Strings& argv) const {
    return {argv};
  }
  // For one that takes the companion: a whole session, with its hooks, that makes this one shell call.
  virtual Launch session(const std::string& /*program*/, const std::string& /*command*/) const { return {}; }

 private:
  TargetTraits traits_;
};

const std::vector<const Target*>& all_targets();
// An InputError that lists the names when there is none such.
const Target& target_named(std::string_view name);
// Of all targets, or of those that pass.
Strings target_names(const std::function<bool(const TargetTraits&)>& passes = {});
Consents all_consents();
const Target& own_sandbox();

}  // namespace sandcast::targets
