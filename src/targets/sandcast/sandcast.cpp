// Our own sandbox, `sandcast run`. Its config is sandcast.toml itself, so it has no file to render or to read:
// read_back() goes straight from a policy to the value that both the judge and the sandbox take.
#include "targets/target.hpp"

#include <fmt/format.h>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "model/companion.hpp"
#include "model/host.hpp"
#include "model/seatbelt.hpp"
#include "model/wildcards.hpp"
#include "targets/common/gaps.hpp"
#include "targets/common/hidden_settings.hpp"
#include "targets/common/survey.hpp"
#include "targets/seatbelt/profile_reader.hpp"

namespace sandcast::targets {
namespace {

constexpr auto from_policy = Origin::Kind::policy;

// The project's or the home's own name is no pattern, whatever it holds.
std::string guarded_path(const Rule& guard, const Site& site) {
  if (!glob::has_wildcard(guard.target()) || path::is_absolute(guard.target())) return site.absolute(guard.target());
  const auto start = guard.target().substr(0, 1);
  if (!path::is_within(guard.target(), start)) return site.absolute(guard.target());
  return path::normalize(glob::escaped(site.absolute(start)) + guard.target().substr(1));
}

// The `system` needs that our Seatbelt profile meets under any policy.
const Strings& facilities_of_profile() {
  static const Strings facilities = [] {
    Enforced met;
    GapList unread;
    read_profile(seatbelt::profile({}, 0), built_in, met, unread);
    return met.systems;
  }();
  return facilities;
}

class Translation {
 public:
  Translation(const Policy& policy, const Site& site, const Disk& disk) : policy_(policy), site_(site), disk_(disk) {}

  Enforced finish() {
    guards();
    grants();
    network();
    on_linux() ? fit_to_linux() : fit_to_macos();
    tell_git_problem(site_, disk_, gaps_);
    gaps_.append_to(enforced_.gaps);
    add_stand_ins(enforced_, site_, disk_);
    find_lost_settings(enforced_, site_, disk_);
    return std::move(enforced_);
  }

 private:
  bool on_linux() const { return site_.platform == Platform::linux_os; }

  void guards() {
    FileRules& files = enforced_.files;
    for (const auto& rule : policy_.rules()) {
      if (rule.kind() == RuleKind::deny_env) enforced_.unset_env.push_back({rule.target(), from_policy});
      if (rule.kind() != RuleKind::deny_read && rule.kind() != RuleKind::deny_write) continue;
      Entries& list = rule.kind() == RuleKind::deny_read ? files.hidden : files.read_only;
      list.push_back({guarded_path(rule, site_), from_policy, rule.is_file});
    }
    // The journal of placeholders and the record of accepted policies lie here.
    if (policy_.find(RuleKind::deny_write, site_.portable(site_.state_dir())) == nullptr) {
      files.read_only.push_back({site_.state_dir(), built_in});
    }
  }

  void grants() {
    FileRules& files = enforced_.files;
    // Only what is built in is ever reopened: a grant below a guard is left out.
    files.deepest_wins = true;
    const FileRules guarded = files;
    const auto guard_over = [&](const std::string& place) { return guarded.write(place).entry; };
    if (path::is_within(site_.home, site_.workspace)) {
      gaps_.add(gap::home_as_project, "{} holds your whole home, so it stays read-only. Start in a project's folder.",
                site_.workspace);
    } else {
      files.writable.push_back({site_.workspace, built_in});
      if (const Entry* guard = guard_over(site_.workspace); guard != nullptr && guard->value != site_.workspace) {
        gaps_.add(gap::project_in_guard, "The project is writable although it lies in the guarded {}.", guard->value);
      }
    }
    for (const auto& rule : policy_.of(RuleKind::write)) {
      const std::string place = site_.absolute(rule.target());
      if (path::is_within(place, site_.workspace) && files.write(place).allowed) continue;
      if (guard_over(place) != nullptr) {
        gaps_.add(gap::guarded_grant, "Not granted, because a guard covers it: {}.", rule.portable_id());
        continue;
      }
      files.writable.push_back({place, from_policy, rule.is_file});
      if (rule.is_file && on_linux()) {
        gaps_.add("file-grant", "A granted file can be written in place, but not replaced by a rename: {}.",
                  rule.target());
      }
    }
    git_data();
    temp_folders();
  }

  // A linked worktree keeps its commits in the main repository. That must list it, as anyone can write a pointer.
  void git_data() {
    if (!site_.on_disk || !site_.repository || !site_.repository->is_linked_worktree()) return;
    const Repository& repository = *site_.repository;
    if (path::parent(repository.git_dir) != repository.common_dir + "/worktrees" ||
        !text::is_one_of(repository.root, worktrees_of(disk_, repository))) {
      return;
    }
    enforced_.files.writable.push_back({repository.git_dir, built_in});
    for (const char* shared : {"objects", "refs", "logs"}) {
      enforced_.files.writable.push_back({path::join(repository.common_dir, shared), built_in});
    }
  }

  void temp_folders() {
    if (!on_linux()) {
      const std::string own = without_private(path::normalize(value_of(site_.environment, "TMPDIR")), site_.platform);
      const bool is_usual = path::is_within(own, macos_user_folders) && path::depth(own) > 4;
      enforced_.tmpdir = is_usual ? own : "/tmp";
    }
    Strings folders{"/tmp"};
    text::add_once(folders, on_linux() ? "/dev/shm" : enforced_.tmpdir);
    for (const auto& folder : folders) {
      enforced_.files.writable.push_back({folder, built_in});
      if (site_.home != folder && path::is_within(site_.home, folder)) {
        enforced_.files.read_only.push_back({site_.home, built_in});
      }
    }
  }

  void network() {
    NetworkRules& network = enforced_.network;
    network.mode = NetworkRules::Mode::listed;
    for (const auto& rule : policy_.rules()) {
      const Entry entry{rule.absolute_target(site_), from_policy, rule.is_file};
      if (rule.kind() == RuleKind::listen) network.listen.push_back(entry);
      if (rule.kind() == RuleKind::connect) network.connect.push_back(entry);
      if (rule.kind() == RuleKind::socket) network.sockets.push_back(entry);
      if (rule.kind() == RuleKind::outside) {
        gaps_.add("no-exclusions", "This sandbox runs nothing outside. Run these without it: {}.", rule.target());
      }
      if (rule.kind() != RuleKind::host) continue;
      network.allowed.push_back(entry);
      // Clients reach loopback without the proxy.
      if (classify_host(rule.endpoint().host) == HostClass::loopback) {
        network.connect.push_back({std::to_string(rule.endpoint().port), from_policy});
      }
    }
    enforced_.companion = companion_with(companion_rules_for_run(policy_), from_policy);
    enforced_.meet({"pty", "java-proxy", "maven-proxy"});
    enforced_.expressible.connect = enforced_.expressible.sockets = true;
  }

  void fit_to_linux() {
    // The loopback is the sandbox's own, so listening there needs no grant. A grant publishes the port.
    enforced_.network.published = enforced_.network.listen;
    enforced_.network.listen.push_back({"0", built_in});
    enforced_.network.own_sockets = true;
    FileRules& files = enforced_.files;
    for (const auto& rule : policy_.rules()) {
      if (!rule.is_guard() || !rule.has_path() || !text::contains(rule.target(), "*")) continue;
      gaps_.add(gap::linux_glob,
                fmt::format("A wildcard guards what it matches when a command starts, up to {} folders deep: {{}}.",
                            wildcard_depth),
                rule.target());
    }
    if (!site_.on_disk) return;
    files = with_wildcards_expanded(std::move(files), disk_);
    Survey survey(site_, disk_);
    for (const Entries* guards : {&files.read_only, &files.hidden}) {
      for (const auto& guard : *guards) {
        if (!path::is_within(guard.value, site_.workspace)) continue;
        if (disk_.entry_kind(guard.value) == FileKind::missing) enforced_.placeholders.paths.push_back(guard.value);
        // Also those that exist, as one can go while the command runs.
        if (guard.is_file && survey.can_be_excluded(guard.value)) {
          enforced_.placeholders.files.push_back(
              path::join(survey.real(path::parent(guard.value)), path::basename(guard.value)));
        }
      }
    }
  }

  void fit_to_macos() {
    for (const auto& facility : facilities_of_profile()) enforced_.meet({facility});
    if (site_.on_disk) enforced_.files = seatbelt::with_links_followed(std::move(enforced_.files), disk_);
    NetworkRules& network = enforced_.network;
    for (const auto& port : network.listen) {
      network.connect.push_back(port);
      gaps_.add("shared-loopback",
                "macOS has one loopback: a command may listen on every interface, and reach any local server, on {}.",
                port.value == "0" ? "any port" : "port " + port.value);
    }
  }

  const Policy& policy_;
  const Site& site_;
  const Disk& disk_;
  Enforced enforced_{.platform = site_.platform};
  GapList gaps_;
};

class Sandcast : public Target {
 public:
  Sandcast() : Target({.name = "sandcast", .title = "sandcast run", .is_applied = true, .is_ours = true}) {}

  Enforced read(const Site& site, const Disk& disk) const override { return read_back({}, site, disk, {}); }

  Rendering render(const Policy& policy, const Site& site, const Disk& disk, const Options& options) const override {
    return {.gaps = read_back(policy, site, disk, options).gaps};
  }

  Enforced read_back(const Policy& policy, const Site& site, const Disk& disk, const Options&) const override {
    return Translation(policy, site, disk).finish();
  }
};

}  // namespace

const Target& own_sandbox() {
  static const Sandcast target;
  return target;
}

}  // namespace sandcast::targets
