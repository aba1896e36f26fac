// Claude Code's settings files, and which of them it obeys for what.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/enforced.hpp"
#include "targets/common/gaps.hpp"
#include "targets/editing/json_file.hpp"

namespace sandcast::targets::claude {

// Strongest first.
enum class Level : std::uint8_t { managed, local, project, user };

struct Layer {
  Level level = Level::user;
  std::string path;
  std::string root;  // where its relative paths start
  Node settings;
};

// Whether a key below "sandbox" counts only in user and managed settings.
bool is_ignored_in_projects(std::string_view key);

// The local, project or user file of a session that starts in `folder`.
std::string settings_path(Level level, const Site& site, const std::string& folder);

// Where it records trusted projects and MCP servers.
std::string state_file(const Site& site);
std::string managed_folder(const Site& site);

// An InputError for a file that Claude Code would discard.
JsonFile open_settings(const std::string& path, const Disk& disk);

class Settings {
 public:
  // A file that Claude Code would discard is left out, with a gap.
  Settings(const Site& site, const Disk& disk, GapList& gaps);

  const std::vector<Layer>& layers() const { return layers_; }
  // The value in force for a key below "sandbox", and the file that sets it.
  std::pair<const Node*, std::string> sandbox(std::string_view key) const;
  // The variables that "env" sets, weakest first.
  std::vector<SetVariable> variables() const;
  // Whether a managed file sets this key below "sandbox" to that value.
  bool managed(std::string_view key, bool value) const;

  // Whether grants in a file of that level count.
  bool obeys_grants(Level level) const;
  bool obeys_domains(Level level) const;
  bool obeys_exclusions(Level level) const;
  bool obeys_approvals(Level level) const;

 private:
  std::vector<Layer> layers_;
  bool trusted_ = true;
};

// Adds the companion's hooks beside the user's own.
void write_hooks(JsonFile& file, const Site& site, const std::string& companion_folder);
// Empty when they are in force.
std::string why_hooks_are_off(const Settings& settings, const Site& site);

// What Claude Code guards in the project whatever the settings say.
Strings built_in_guards();

// What Claude Code enforces with its sandbox switched on.
Enforced read_enforced(const Site& site, const Disk& disk);

// What deny rules keep from the Read and Edit tools, which the sandbox does not bind.
FileRules file_tool_rules(const Settings& settings, const Site& site);

}  // namespace sandcast::targets::claude
