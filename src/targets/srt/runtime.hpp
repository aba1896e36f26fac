// The settings and behaviour of sandbox-runtime, which srt runs by itself and Claude Code embeds under "sandbox".
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "targets/common/file_plan.hpp"
#include "targets/editing/json_file.hpp"

namespace sandcast::targets::runtime {

// The first setting that has the wrong type, as an InputError. `prefix` is "" or "sandbox.".
void check_types(const JsonFile& file, const std::string& prefix);
// The same for other keys: each is a list of strings, or of the given kind.
void check_lists(const JsonFile& file, const std::string& prefix, std::initializer_list<std::string_view> keys);
void check_kind(const JsonFile& file, const std::string& prefix, std::initializer_list<std::string_view> keys,
                Node::Kind kind);

// What the runtime guards in the working folder whatever the settings say.
Strings built_in_guards();

// A path as a setting spells it, made absolute. `root` is where a relative one starts.
std::string absolute_path(std::string_view spelled, const std::string& root, const Site& site);

// Adds the lists of one settings file. Without `grants`, only its denials count.
void read_lists(const Node& settings, const std::string& origin, const std::string& root, bool grants, const Site& site,
                Enforced& enforced);

// The value in force for a dotted key, and the file that sets it.
using Lookup = std::function<std::pair<const Node*, std::string>(std::string_view)>;

// Adds what is built in and what the switches say, and drops the entries that the platform ignores.
// `made` is as for find_placeholders.
void settle(const Lookup& lookup, Survey& survey, Enforced& enforced, GapList& gaps, const std::string& made = "");

// How a file spells an absolute path.
using Speller = std::function<std::string(const std::string&)>;
Strings spell_all(const Entries& paths, const Speller& spell);

// Merges the policy's hosts, ports, sockets, variables and the plan's paths into the settings.
void write_settings(JsonFile& file, const std::string& prefix, const Policy& policy, const FilePlan& plan,
                    const Policy& withdrawn, const Speller& spell, Survey& survey, GapList& gaps);

}  // namespace sandcast::targets::runtime
