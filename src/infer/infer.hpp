// A command's needs, from its words, the knowledge files and the project's own files. Runs nothing from either.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/disk.hpp"
#include "model/need.hpp"
#include "model/site.hpp"

namespace sandcast::infer {

struct Options {
  std::string user_knowledge_dir;  // on the real disk; a faulty file there is an InputError
  Environment registries;          // tool to host, from --registry
  // The environment in which an installed npm or conda is asked for its default registry. Empty: never ask.
  Environment asking_environment;
};

struct Command {
  std::string_view text;
  std::string cwd;  // empty when not known
  const Site* site = nullptr;
  bool disk_is_current = false;  // see shell::Scope
  // The project's git remotes as training results show them, most seen first, for when there is no checkout to read.
  const Strings* seen_remotes = nullptr;
  bool keeps_words = true;  // in each need, which only a report on this one command shows
};

struct Shared;

// Safe to share between threads. Knowledge is parsed on first use of each program.
class Engine {
 public:
  // An InputError for a registry that no knowledge file uses.
  Engine(const Disk& disk, const Options& options);
  ~Engine();

  Inference infer(const Command& command) const;

  // Tools ("npm", "apt", "conda") whose registry a command needed and nothing named.
  Strings unanswered_registries() const;
  // The variables that keep tools from their optional hosts.
  std::vector<SetVariable> off_switches() const;

 private:
  std::unique_ptr<Shared> shared_;
};

}  // namespace sandcast::infer
