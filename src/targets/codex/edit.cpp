#include "targets/codex/edit.hpp"

#include "base/path.hpp"

namespace sandcast::targets::codex {

Strings in_profile(Strings key) {
  key.insert(key.begin(), {"permissions", own_profile});
  return key;
}

Edit::Edit(const Site& where, const Disk& disk, const Options& given)
    : site(where),
      options(given),
      survey(site, disk),
      user_path(site.home_of(Agent::codex) + "/config.toml"),
      path(options.scope == Scope::user ? user_path : path::join(site.project(), ".codex/config.toml")),
      shared(options.scope == Scope::project || (path != user_path && !survey.tracked(path).empty())),
      file(path, disk.read_config(path).value_or("")),
      config(site, disk, gaps_of_reading) {
  // An untrusted project's file comes into force together with our part of it.
  if (path == user_path || config.trusted) return;
  config.merged.merge(file.original());
  for (const char* key : {"sandbox_mode", "default_permissions"}) {
    if (file.original()[key].present()) config.selector = file.original()[key];
  }
}

bool Edit::agree(const Consent& consent, std::string_view without_it) {
  if (options.withholds(consent)) {
    gaps.add("consent-withheld", without_it);
    return false;
  }
  rendering.consents.push_back(&consent);
  return true;
}

bool Edit::has_other_worktrees() const {
  return site.on_disk && site.repository && worktrees_of(survey.disk(), *site.repository).size() > 1;
}

}  // namespace sandcast::targets::codex
