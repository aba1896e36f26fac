#include "apply/ledger.hpp"

#include "apply/rows.hpp"
#include "base/path.hpp"
#include "base/sha256.hpp"

namespace sandcast::apply {
namespace {

constexpr std::string_view ledger_kind = "ledger";

}  // namespace

Ledger::Ledger(Site site, std::string project, const Disk& disk)
    : site_(std::move(site)), project_(std::move(project)) {
  const std::string folder = path::parent(path());
  for (const auto& name : disk.list(folder)) {
    if (name.starts_with('.')) continue;
    const std::string ledger = path::join(folder, name);
    for (const auto& row : parse_rows(ledger_kind, disk.read_config(ledger).value_or(""), ledger)) {
      if (row[0] == "project") continue;
      const auto rule_kind = row.size() == 4 ? rule_kind_named(row[0]) : std::nullopt;
      if (!rule_kind) fail_as_damaged(ledger_kind, ledger);
      const Rule grant{.kind = *rule_kind,
                       .target = has_path_target(*rule_kind) ? site_.portable(row[1]) : row[1],
                       .is_file = row[2] == "file",
                       .asks = row[2] == "asks"};
      if (ledger == path()) {
        own_[row[3]].add(grant);
      } else {
        elsewhere_.emplace(row[3], grant.id(site_));
      }
    }
  }
}

Policy Ledger::own(const std::string& file) const {
  const auto found = own_.find(file);
  return found == own_.end() ? Policy{} : found->second;
}

void Ledger::set_own(const std::string& file, Policy grants) {
  own_[file] = std::move(grants);
}

bool Ledger::is_held_elsewhere(const std::string& file, const Rule& grant) const {
  return elsewhere_.contains({file, grant.id(site_)});
}

void Ledger::save(Staging& staging) const {
  Rows rows{{"project", project_}};
  for (const auto& [file, grants] : own_) {
    for (const auto& grant : grants.rules()) {
      const char* trait = grant.asks ? "asks" : "-";
      rows.push_back(
          {std::string(name_of(grant.kind)), grant.absolute_target(site_), grant.is_file ? "file" : trait, file});
    }
  }
  if (rows.size() == 1 && !staging.disk().exists(path())) return;
  staging.write(path(), format_rows(ledger_kind, rows), "which grants are sandcast's own", 0600);
}

std::string Ledger::path() const {
  return path::join(site_.state_dir(), "ledgers/" + sha256(project_));
}

}  // namespace sandcast::apply
