#include <algorithm>
#include <map>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "model/host.hpp"
#include "targets/codex/config.hpp"
#include "targets/codex/rules.hpp"
#include "targets/common/companion.hpp"
#include "targets/common/hidden_settings.hpp"
#include "targets/common/placeholders.hpp"
#include "targets/enforcers.hpp"

namespace sandcast::targets::codex {
namespace {

using Mode = NetworkRules::Mode;
constexpr std::int64_t max_modelled_scan_depth = 16;

class Reader {
 public:
  Reader(const Site& site, const Disk& disk) : site_(site), survey_(site, disk), config_(site, disk, gaps_) {}

  Enforced read() {
    enforced_.platform = site_.platform;
    enforced_.files.deepest_wins = true;
    const std::string tmpdir = value_of(site_.environment, "TMPDIR");
    enforced_.tmpdir = path::is_absolute(tmpdir) ? without_private(path::normalize(tmpdir), site_.platform)
                       : survey_.on_linux()      ? "/tmp"
                                                 : std::string(temp_stand_in(site_.platform));
    enforced_.meet({"pty"});
    enforced_.meet({survey_.on_linux() ? "nested-sandbox" : "sysctl-semaphores"});
    check_top_level();
    if (config_.selector.key == "default_permissions") {
      read_profile();
    } else {
      read_legacy();
    }
    settle_files();
    read_rules();
    read_environment();
    if (has_companion(codex_target(), site_, survey_.disk()))
      read_companion("codex", why_hooks_are_off(config_, enforced_, site_, survey_.disk()), site_, survey_.disk(),
                     enforced_, gaps_);
    gaps_.append_to(enforced_.gaps);
    find_lost_settings(enforced_, site_, survey_.disk());
    return std::move(enforced_);
  }

 private:
  void reject(const Node& value, const std::string& problem) {
    gaps_.add(gap::config_rejected, "Codex does not start until this is mended: {}.",
              InputError({value.origin, value.line}, problem, ""));
  }

  void fail_commands(const Entry& entry, const std::string& problem) {
    gaps_.add(gap::config_rejected, "Every Codex command fails until this is mended: {}.",
              InputError(entry.origin.file, site_.portable(entry.value) + " " + problem, ""));
  }

  void check_top_level() {
    const Node& merged = config_.merged;
    if (merged["profile"].present()) reject(merged["profile"], "`profile` is no longer accepted");
    if (merged["approval_policy"].text == "untrusted")
      reject(merged["approval_policy"], "approval_policy is untrusted");
    if (merged["permissions"].present() && !config_.selector.present()) {
      reject(merged["permissions"], "there are profiles but no default_permissions");
    }
    if (config_.selector.text.ends_with("danger-full-access")) {
      gaps_.add("sandbox-off", "{} switches Codex's sandbox off; it is judged as workspace-write.",
                site_.portable(config_.selector.origin));
    }
  }

  std::string absolute(const std::string& spelled, const std::string& root) const {
    std::string_view key = spelled;
    if (key.ends_with("/**")) key.remove_suffix(3);
    return without_private(path::is_within(key, "~") ? site_.absolute(key) : path::join(root, key), site_.platform);
  }

  void add_workspace(const std::string& root) {
    enforced_.files.writable.push_back({root, built_in});
    for (const char* name : protected_names) {
      enforced_.files.read_only.push_back({path::join(root, name), built_in});
    }
    if (site_.repository && root == site_.project() && site_.repository->git_dir != path::join(root, ".git")) {
      enforced_.files.read_only.push_back({site_.repository->git_dir, built_in});
    }
  }

  void read_legacy() {
    if (config_.merged["default_permissions"].present()) {
      gaps_.add(gap::legacy_wins,
                "sandbox_mode in {} voids the permission profile with all its denials. Remove that key.",
                site_.portable(config_.selector.origin), {config_.selector.origin, config_.selector.line});
    }
    const Node& table = config_.merged["sandbox_workspace_write"];
    const bool writes = config_.selector.text != "read-only";
    read_network(writes && table["network_access"].is_true(), config_.merged.at("features.network_proxy"));
    if (!writes) return;
    add_workspace(site_.workspace);
    if (!table["exclude_slash_tmp"].is_true()) enforced_.files.writable.push_back({"/tmp", built_in});
    if (!table["exclude_tmpdir_env_var"].is_true() && enforced_.tmpdir != "/tmp") {
      enforced_.files.writable.push_back({enforced_.tmpdir, built_in});
    }
    for (const auto& root : table["writable_roots"].items) {
      set_access(absolute(root.text, path::parent(root.origin)), "write", root.origin);
    }
  }

  void read_profile() {
    const Node profile = config_.profile(config_.selector.text);
    if (!profile.present()) reject(config_.selector, "default_permissions names a profile that is not defined");
    const bool writes =
        !profile.present() || text::is_one_of(profile["extends"].text, {":workspace", ":danger-full-access"});
    Strings roots{site_.workspace};
    for (const auto& root : profile["workspace_roots"].items) {
      if (root.is_true()) roots.push_back(absolute(root.key, site_.workspace));
    }
    if (writes) {
      for (const auto& root : roots) add_workspace(root);
      enforced_.files.writable.push_back({"/tmp", built_in});
      if (enforced_.tmpdir != "/tmp") enforced_.files.writable.push_back({enforced_.tmpdir, built_in});
    }
    for (const auto& item : profile["filesystem"].items) {
      if (item.key == "glob_scan_max_depth") {
        scan_depth_ = text::to_integer(item.text).value_or(0);
        continue;
      }
      for (const auto& place : places_of(item, roots)) {
        if (item.kind != Node::Kind::table) set_access(place, item.text, item.origin);
        for (const auto& below : item.items) set_access(absolute(below.key, place), below.text, below.origin);
      }
    }
    read_network(profile.at("network.enabled").is_true(), profile["network"]);
  }

  Strings places_of(const Node& item, const Strings& roots) {
    if (item.key == ":workspace_roots" || item.key == ":project_roots") return roots;
    if (item.key == ":tmpdir") return {enforced_.tmpdir};
    if (item.key == ":slash_tmp") return {"/tmp"};
    if (item.key == ":root" && item.text == "write") return {"/"};
    if (item.key.starts_with(':')) return {};
    if (path::is_absolute(item.key) || path::is_within(item.key, "~")) return {absolute(item.key, "/")};
    reject(item, item.key + " is a relative path");
    return {};
  }

  void set_access(const std::string& path, const std::string& access, const std::string& origin) {
    FileRules& files = enforced_.files;
    const bool hides = access == "deny" || access == "none";
    if (!hides && (glob::has_wildcard(path) || (access != "read" && access != "write"))) {
      reject({.origin = origin}, site_.portable(path) + " cannot be given the access '" + access + "'");
      return;
    }
    // An entry of the user's replaces a built-in one for the same path.
    const auto is_default = [&](const Entry& entry) { return entry.value == path && entry.is_built_in(); };
    const bool was_protected = std::any_of(files.read_only.begin(), files.read_only.end(), is_default);
    if (access == "read" && was_protected) return;
    std::erase_if(files.read_only, is_default);
    std::erase_if(files.writable, is_default);
    (hides ? files.hidden : access == "read" ? files.read_only : files.writable).push_back({path, origin});
  }

  void check_mounts(const Entries& denials, bool hides, std::map<std::string, int>& missing_parents) {
    for (const auto& entry : denials) {
      if (entry.is_built_in() || glob::has_wildcard(entry.value)) continue;
      const bool in_writable = lies_in(entry.value, enforced_.files.writable);
      if ((hides || in_writable) && survey_.disk().entry_kind(entry.value) == FileKind::symlink) {
        fail_commands(entry, "is a symlink");
      }
      if ((!in_writable && !hides) || !survey_.missing(entry.value)) continue;
      const std::string first = survey_.first_missing(entry.value);
      if (!in_writable) {
        if (++missing_parents[first] == 2) {
          gaps_.add("approvals-fail",
                    "Approved commands fail to start while two hidden paths share a missing folder. Create {}.",
                    site_.portable(first));
        }
      } else if (survey_.disk().is_file(path::parent(first))) {
        fail_commands(entry, "lies below a file");
      } else if (!enforced_.files.write(path::parent(first)).allowed) {
        fail_commands(entry, "is missing from a read-only folder");
      } else if (first != entry.value && ++missing_parents[first] > 1) {
        fail_commands(entry, "shares a missing folder with another entry; `sandcast apply` takes out its own");
      }
    }
  }

  // Entries for all the protected names below a grant add nothing to it; they only keep Codex from mounting there.
  void settle_file_grants() {
    Entries& writable = enforced_.files.writable;
    for (const auto& grant : Entries(writable)) {
      const FileKind kind = survey_.disk().kind(grant.value);
      if (grant.is_built_in() || (kind == FileKind::directory && grant.value == site_.workspace)) continue;
      const auto is_below = [&](const Entry& entry) {
        return path::parent(entry.value) == grant.value &&
               std::count(protected_names.begin(), protected_names.end(), path::basename(entry.value)) > 0;
      };
      if (std::count_if(writable.begin(), writable.end(), is_below) >= std::ssize(protected_names)) {
        std::erase_if(writable, is_below);
      } else if (kind == FileKind::file && survey_.on_linux()) {
        fail_commands(grant, "is a file, and has no write entries for .git, .codex, .agents and .aws below it");
      }
    }
  }

  void settle_files() {
    settle_file_grants();
    FileRules& files = enforced_.files;
    for (Entries* entries : {&files.writable, &files.hidden}) {
      for (std::size_t i = 0, count = entries->size(); i < count; ++i) {
        const Entry entry = (*entries)[i];
        if (auto real = survey_.real(entry.value); real != entry.value) entries->push_back({real, entry.origin});
      }
    }
    if (survey_.on_linux()) {
      std::erase_if(files.writable, [&](const Entry& entry) {
        if (entry.is_built_in() || !survey_.missing(entry.value)) return false;
        gaps_.add(gap::missing_grant, "On Linux a grant does nothing while its path is missing: {}.",
                  site_.portable(entry.value));
        return true;
      });
      std::map<std::string, int> missing_parents;
      check_mounts(files.hidden, true, missing_parents);
      check_mounts(files.read_only, false, missing_parents);
      find_placeholders(enforced_, survey_, Engine::codex);
      limit_scan_depth();
      files.writable.push_back({"/dev/shm", built_in});
    }
    for (const char* device : {"/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty"}) {
      files.writable.push_back({device, built_in, true});
    }
  }

  // Codex looks for the matches of `**` only so deep.
  void limit_scan_depth() {
    if (scan_depth_ <= 0 || scan_depth_ > max_modelled_scan_depth) return;
    Entries limited;
    for (const auto& entry : enforced_.files.hidden) {
      std::string folders = "/";
      const bool deep = text::contains(entry.value, "/**/");
      for (std::int64_t depth = 0; depth < (deep ? scan_depth_ : 1); ++depth, folders += "*/") {
        limited.push_back({text::replace_all(entry.value, "/**/", folders), entry.origin});
      }
    }
    enforced_.files.hidden = std::move(limited);
  }

  void read_network(bool enabled, const Node& table) {
    NetworkRules& network = enforced_.network;
    enforced_.expressible.connect = enforced_.expressible.sockets = !survey_.on_linux();
    // The filters that close the network on Linux deny these too.
    std::erase_if(enforced_.systems, [&](const std::string& facility) {
      const bool is_filtered = text::is_one_of(facility, {"ptrace", "network-interfaces"}) && config_.proxy_is_on();
      const bool is_closed = text::is_one_of(facility, {"ptrace", "network-interfaces", "socket-pair"}) && !enabled;
      return survey_.on_linux() && (is_filtered || is_closed);
    });
    if (!enabled) return;

    // The network part of Codex's Seatbelt profile opens the certificate service.
    if (!survey_.on_linux()) enforced_.meet({"trustd"});
    const Entries any_port{{"0", table.present() ? Origin(table.origin) : Origin()}};
    if (!config_.proxy_is_on()) {
      network = {.mode = Mode::open, .listen = any_port, .connect = any_port, .sockets = {{"/", any_port[0].origin}}};
      network.own_sockets = true;
      gaps_.add("network-open",
                table["domains"].present()
                    ? "The host list is ignored and the whole network is open: features.network_proxy is off."
                    : "The whole network is open to commands.");
      return;
    }
    network.mode = Mode::listed;
    network.refusal_ends_command = true;
    enforced_.set_env.push_back({"NODE_USE_ENV_PROXY", "1"});
    if (!table["enable_socks5"].is_false()) std::erase(enforced_.systems, "no-socks-proxy");

    for (const auto& domain : table["domains"].items) {
      // A port loads, but is ignored.
      const std::string host = parse_endpoint(domain.key).value_or(Endpoint()).host;
      (domain.text == "allow" ? network.allowed : network.denied).push_back({host, domain.origin});
    }
    const bool binds = table["allow_local_binding"].is_true();
    if (survey_.on_linux() || binds) network.listen = any_port;
    const bool names_loopback = std::any_of(network.allowed.begin(), network.allowed.end(), [](const Entry& host) {
      return host.value == "localhost" || host.value == "127.0.0.1";
    });
    network.proxies_loopback = !binds;
    network.connect_needs_proxy = names_loopback && !binds;
    if (network.connect_needs_proxy || (binds && !survey_.on_linux())) network.connect = any_port;
    for (const auto& socket : table["unix_sockets"].items) {
      if (socket.text == "allow" && !survey_.on_linux())
        network.sockets.push_back({absolute(socket.key, "/"), socket.origin});
    }
    if (table["dangerously_allow_all_unix_sockets"].is_true()) {
      network.sockets.push_back({"/", table.origin});
      network.own_sockets = true;
    }
    if (table["mode"].text == "limited")
      gaps_.add("limited-mode", "The proxy's limited mode refuses POST; that is not forecast.");
  }

  void read_rules() {
    Escapes& escapes = enforced_.escapes;
    escapes.dialect = Escapes::Dialect::codex;
    escapes.auto_allow = escapes.asks_before_forced_rm = true;
    escapes.retry = config_.merged["approval_policy"].text != "never";
    escapes.retry_keeps_hidden = escapes.retry_keeps_proxy = !enforced_.files.hidden.empty();
    Entries stricter;
    for (const auto& folder : config_.folders) {
      for (const auto& name : survey_.disk().list(folder + "/rules")) {
        if (name.ends_with(".rules")) read_rule_file(folder + "/rules/" + name, stricter);
      }
    }
    // The strictest match wins.
    stricter.insert(stricter.end(), escapes.asked.begin(), escapes.asked.end());
    const CommandPatterns overruled(stricter);
    for (const auto& allowed : escapes.approved) {
      if (escapes.retry_keeps_hidden) {
        gaps_.add(gap::rules_disabled, "While any path is hidden, commands with an allow rule stay in the sandbox: {}.",
                  brief_command(allowed.value));
      } else if (!overruled.cover(allowed.value)) {
        escapes.excluded.push_back(allowed);
      }
    }
  }

  void read_rule_file(const std::string& path, Entries& forbidden) {
    const RuleFile file = parse_rules(survey_.disk().read(path).value_or(""));
    if (!file.understood)
      gaps_.add(gap::rules_unknown, "Rules made by code in {} are unknown here.", site_.portable(path), path);
    for (const auto& [prefix, decision, line] : file.commands) {
      Escapes& escapes = enforced_.escapes;
      (decision == "allow"    ? escapes.approved
       : decision == "prompt" ? escapes.asked
                              : forbidden)
          .push_back({prefix + " *", {path, line}});
    }
    for (const auto& [host, decision, line] : file.hosts) {
      if (decision == "prompt") continue;
      (decision == "allow" ? enforced_.network.allowed : enforced_.network.denied)
          .push_back({text::lower(host), {path, line}});
    }
  }

  void read_environment() {
    const Node& policy = config_.merged["shell_environment_policy"];
    const Strings kept = policy["include_only"].strings();
    for (const auto& set : policy["set"].items) {
      const auto keeps_it = [&](const auto& pattern) {
        return glob::matches(text::lower(pattern), text::lower(set.key));
      };
      if (kept.empty() || std::any_of(kept.begin(), kept.end(), keeps_it))
        enforced_.set_env.push_back({set.key, set.text});
    }
    for (const auto& name : policy["exclude"].items) enforced_.unset_env.push_back({name.text, name.origin});
    if (!policy["ignore_default_excludes"].is_false()) return;
    for (const char* name : {"*KEY*", "*SECRET*", "*TOKEN*"}) enforced_.unset_env.push_back({name, policy.origin});
  }

  const Site& site_;
  Survey survey_;
  GapList gaps_;
  Config config_;
  std::int64_t scan_depth_ = 0;
  Enforced enforced_;
};

}  // namespace

Enforced read_enforced(const Site& site, const Disk& disk) {
  return Reader(site, disk).read();
}

}  // namespace sandcast::targets::codex
