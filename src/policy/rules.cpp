#include "policy/rules.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <stdexcept>

#include "base/embedded.hpp"

namespace sandcast::policy {
namespace {

using Node = toml::node_view<const toml::node>;

toml::table rules_file(std::string_view name) {
  for (const auto& file : embedded::policy_files()) {
    if (file.name == name) return toml::parse(file.text, name);
  }
  throw std::logic_error("rules/" + std::string(name) + " is not compiled in");
}

Strings strings_of(Node node) {
  Strings values;
  if (const auto* array = node.as_array()) {
    for (const auto& element : *array) values.push_back(element.value<std::string>().value());
  }
  return values;
}

ReasonedList reasoned(Node node) {
  return {node["reason"].value<std::string>().value(), strings_of(node["list"])};
}

}  // namespace

bool ReasonedList::starts(const std::string& command) const {
  return std::any_of(list.begin(), list.end(),
                     [&](const auto& start) { return (command + " ").starts_with(start + " "); });
}

const std::vector<GuardRow>& guard_rows() {
  static const auto rows = [] {
    std::vector<GuardRow> all;
    const toml::table file = rules_file("guards.toml");
    for (const auto& element : *file["guard"].as_array()) {
      const Node group(element);
      GuardRow row{.platform = platform_named(group["platform"].value_or("")), .cost = group["cost"].value_or("")};
      row.rule.kind = rule_kind_named("deny_" + group["deny"].value<std::string>().value()).value();
      row.rule.reason = group["reason"].value<std::string>().value();
      for (const std::string_view key : {"files", "folders", "names"}) {
        row.rule.is_file = key == "files";
        for (auto& target : strings_of(group[key])) {
          row.rule.target = std::move(target);
          all.push_back(row);
        }
      }
    }
    return all;
  }();
  return rows;
}

const Limits& limits() {
  static const Limits parsed = [] {
    const toml::table file = rules_file("limits.toml");
    Limits all{reasoned(file["containers"]),   reasoned(file["system_folders"]),   reasoned(file["guarded_names"]),
               reasoned(file["temp_folders"]), reasoned(file["general_programs"]), reasoned(file["filters"]),
               reasoned(file["always_ask"]),   reasoned(file["risky_exclusions"]), reasoned(file["drop_sites"])};
    for (const auto& element : *file["uploads"].as_array()) all.uploads.push_back(reasoned(Node(element)));
    return all;
  }();
  return parsed;
}

}  // namespace sandcast::policy
