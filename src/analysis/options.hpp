// What the shared command-line options ask of an analysis.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/text.hpp"
#include "base/time.hpp"
#include "model/site.hpp"
#include "targets/target.hpp"

namespace sandcast::history {
struct Query;
}

namespace sandcast::analysis {

struct Options {
  std::string cwd;
  Environment environment;  // ours
  std::string home;         // where logs and configs lie
  std::string project;      // empty: the repository around `cwd`
  bool all_projects = false;
  Strings history;
  std::optional<Millis> since;
  std::string target;  // empty: each agent meets its own enforcer
  std::optional<Platform> platform;
  Strings accept;           // ids of review items, or "recommended"
  std::string policy_file;  // judge this policy in place of a learned one
  Environment registries;
  targets::Options rendering;
  bool with_file_tools = false;  // also read what the agents' own file tools did
  unsigned threads = 0;
  std::function<void(std::uint64_t, std::uint64_t)> progress;  // done, total
};

// The project on this machine, without reading any history. Its workspace is the project's root.
Site local_site(const Options& options);

// For the logs that the options name, of every project.
history::Query history_query(const Options& options, const Site& local);

}  // namespace sandcast::analysis
