#include "apply/ledger.hpp"

#include "base/path.hpp"
#include "base/rows.hpp"
#include "base/sha256.hpp"

namespace sandcast::apply {
namespace {

constexpr std::string_view ledger_kind = "ledger";

}  // namespace

Ledger::Ledger(Site site, std::string project, const Disk& disk)
    : site_(std::move(site)), project_(std::move(project)) {
  const std::string folder = path::parent(path());
  for (const auto& name : disk.list(folder)) {
    if (!name.starts_with('.')) load(path::join(folder, name), disk);
  }
}

// A "file" row heads the "grant" and "listed" rows that belong to it.
void Ledger::load(const std::string& ledger, const Disk& disk) {
  std::map<std::string, OwnGrants> found;
  OwnGrants* own = nullptr;
  bool is_there = true;
  for (const auto& row : parse_rows(ledger_kind, disk.read_config(ledger).value_or(""), ledger)) {
    const auto kind = row.size() == 4 && row[0] == "grant" ? rule_kind_named(row[1]) : std::nullopt;
    if (row.size() == 2 && row[0] == "project") {
      is_there = row[1] == all_projects || disk.exists(row[1]);
    } else if (row.size() == 3 && row[0] == "file") {
      own = &found[row[1]];
      own->target = row[2];
      applied_.insert(row[1]);
    } else if (own != nullptr && row.size() == 2 && row[0] == "listed" && Rule::with_id(row[1])) {
      own->listed.add(*Rule::with_id(row[1]));
    } else if (own != nullptr && kind) {
      Rule grant(*kind, row[2], "", row[3] == "file");
      grant.asks = row[3] == "asks";
      own->grants.add(grant.portable(site_));
    } else {
      fail_as_damaged(ledger_kind, ledger);
    }
  }
  if (ledger == path()) {
    by_file_ = std::move(found);
    return;
  }
  for (const auto& [file, other] : found) {
    for (const auto& grant : other.grants.rules()) elsewhere_[{file, grant.id(site_)}] |= is_there;
  }
}

bool Ledger::is_granted_elsewhere(const std::string& file, const Rule& grant) const {
  return elsewhere_.contains({file, grant.id(site_)});
}

bool Ledger::is_needed_elsewhere(const std::string& file, const Rule& grant) const {
  const auto found = elsewhere_.find({file, grant.id(site_)});
  return found != elsewhere_.end() && found->second;
}

void Ledger::save(Staging& staging) const {
  Rows rows{{"project", project_}};
  for (const auto& [file, own] : by_file_) {
    if (own.target.empty()) continue;
    rows.push_back({"file", file, own.target});
    for (const auto& grant : own.grants.rules()) {
      const char* trait = grant.asks ? "asks" : "-";
      rows.push_back(
          {"grant", std::string(name_of(grant.kind())), grant.absolute_target(site_), grant.is_file ? "file" : trait});
    }
    for (const auto& id : own.listed.portable_ids()) rows.push_back({"listed", id});
  }
  if (rows.size() == 1 && !staging.disk().exists(path())) return;
  staging.write(path(), format_rows(ledger_kind, rows), "which grants are sandcast's own", 0600);
}

std::string Ledger::path() const {
  return path::join(site_.state_dir(), "ledgers/" + sha256(project_));
}

}  // namespace sandcast::apply
