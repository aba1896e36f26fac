#include "policy/rules.hpp"

#include <algorithm>

#include "model/rules_file.hpp"

namespace sandcast::policy {
namespace {

const Node& guards_file() {
  static const Node file = rules_file("guards.toml");
  return file;
}

ReasonedList reasoned(const Node& node) {
  return {node["reason"].text, node["list"].strings()};
}

}  // namespace

bool ReasonedList::starts(const std::string& command) const {
  return std::any_of(list.begin(), list.end(),
                     [&](const auto& start) { return covers(TargetForm::command, start + " *", command); });
}

const std::vector<GuardRow>& guard_rows() {
  static const auto rows = [] {
    std::vector<GuardRow> all;
    for (const Node& group : guards_file()["guard"].items) {
      Rule rule(rule_kind_named("deny_" + group["deny"].text).value(), "", group["reason"].text);
      rule.cost = group["cost"].text;
      for (const std::string_view key : {"files", "folders", "names"}) {
        rule.is_file = key == "files";
        for (const Node& target : group[key].items)
          all.push_back({rule.on(target.text), platform_named(group["platform"].text)});
      }
    }
    return all;
  }();
  return rows;
}

Environment moved_folders() {
  Environment usual;
  for (const Node& folder : guards_file()["moved_by"].items) usual[folder.key] = folder.text;
  return usual;
}

const Limits& limits() {
  static const Limits parsed = [] {
    const Node file = rules_file("limits.toml");
    Limits all{reasoned(file["containers"]),   reasoned(file["system_folders"]),   reasoned(file["guarded_names"]),
               reasoned(file["temp_folders"]), reasoned(file["general_programs"]), reasoned(file["filters"]),
               reasoned(file["always_ask"]),   reasoned(file["risky_exclusions"]), reasoned(file["drop_sites"])};
    for (const Node& group : file["uploads"].items) all.uploads.push_back(reasoned(group));
    return all;
  }();
  return parsed;
}

}  // namespace sandcast::policy
