#include "apply/earlier.hpp"

#include <algorithm>
#include <set>

#include "apply/backups.hpp"
#include "apply/ledger.hpp"
#include "targets/common/survey.hpp"

namespace sandcast::apply {

std::vector<targets::Scope> applied_scopes(const targets::Target& target, const Site& site, const Disk& disk) {
  std::vector<targets::Scope> scopes;
  if (!target.traits().is_applied || target.traits().is_ours) return scopes;
  const Ledger ledger(site, disk.resolve(site.project()), disk);
  Strings seen;
  for (const auto scope : {targets::Scope::local, targets::Scope::project, targets::Scope::user}) {
    const auto is_its = [&](const auto& entry) { return entry.second.target == target.name(); };
    if (std::none_of(ledger.by_file().begin(), ledger.by_file().end(), is_its)) break;
    const std::string config = disk.resolve(target.render({}, site, disk, {.scope = scope}).files.at(0).path);
    if (!ledger.by_file().contains(config) || !disk.exists(config) || text::is_one_of(config, seen)) continue;
    seen.push_back(config);
    // Codex has one file for two scopes, and only the shared one is committed.
    const std::string shared = site.absolute(target.traits().shared_config);
    const bool is_shared = config == disk.resolve(shared) && !targets::Survey(site, disk).ignored(shared);
    scopes.push_back(scope == targets::Scope::local && is_shared ? targets::Scope::project : scope);
  }
  return scopes;
}

std::optional<Enforced> as_last_applied(const targets::Target& target, const Site& site, const Disk& disk) {
  MemoryDisk written(&disk);
  const Environment configs = target.applied_config(site, disk).files;
  Strings restored;
  for (auto& backup : list_backups(site.state_dir())) {
    const auto is_wanted = [&](const FileChange& file) {
      return !text::is_one_of(file.real, restored) &&
             std::any_of(configs.begin(), configs.end(),
                         [&](const auto& config) { return disk.resolve(config.first) == file.real; });
    };
    if (std::none_of(backup.changes.files.begin(), backup.changes.files.end(), is_wanted)) continue;
    load_contents(backup);
    for (const auto& file : backup.changes.files) {
      if (!is_wanted(file) || !file.after) continue;
      written.put_file(file.real, *file.after);
      restored.push_back(file.real);
    }
  }
  return restored.empty() ? std::nullopt : std::optional(target.read(site, written));
}

void remember_choices(targets::Options& options, std::string_view target_name, const Site& site, const Disk& disk) {
  std::set<targets::Scope> scopes;
  for (const auto* target : targets::all_targets()) {
    if (!target_name.empty() && target->name() != target_name) continue;
    const auto applied = applied_scopes(*target, site, disk);
    if (applied.empty()) continue;
    scopes.insert(applied[0]);
    const targets::Question* question = target->traits().question;
    if (question == nullptr || !value_of(options.answers, question->flag).empty()) continue;
    // From what apply wrote, since an edit of the config is nobody's answer.
    const auto written = as_last_applied(*target, site, disk);
    const std::size_t answer = written && std::none_of(written->gaps.begin(), written->gaps.end(),
                                                       [](const Gap& gap) { return gap.kind.voids_policy; })
                                   ? question->answer_in_force(*written, site, disk)
                                   : 0;
    if (answer > 0) options.answers[std::string(question->flag)] = question->answers.at(answer).name;
  }
  if (!options.scope && scopes.size() == 1 && *scopes.begin() != targets::Scope::local) options.scope = *scopes.begin();
}

}  // namespace sandcast::apply
