#include "verify/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "model/host.hpp"
#include "net/sockets.hpp"
#include "policy/guards.hpp"

namespace sandcast::verify {
namespace {

constexpr const char* unlisted_host = "unlisted.sandcast.example";
constexpr const char* is_real = "that would touch real files or servers";
constexpr const char* any_connect_port = "47613";  // stands for "0"; rarely anyone's

// The clients would take their makers' names for a login of their own, so the fixed guards are only sampled.
bool is_probed_variable(const std::string& name, Platform platform) {
  if (text::is_one_of(name, {"GH_TOKEN", "NPM_TOKEN", "AWS_SECRET_ACCESS_KEY"})) return true;
  for (const char* maker : {"ANTHROPIC_", "CLAUDE_", "OPENAI_", "CODEX_"}) {
    if (name.starts_with(maker)) return false;
  }
  return !text::is_one_of(name, {"HOME", "PATH", "SHELL", "TMPDIR"}) &&
         policy::fixed_guards(platform).find(RuleKind::deny_env, name) == nullptr;
}

// A file that the rule covers: "./**/.env" gives "./sub/.env", a folder a file within it.
std::string file_for(const Rule& rule, const Site& site) {
  const std::string written = site.absolute(rule.target());
  std::string path = real_disk().exists(written) ? written : site.absolute(glob::example_of(rule.target()));
  const bool is_file = rule.is_file || glob::has_wildcard(path::basename(rule.target()));
  if (real_disk().is_file(path) || (is_file && !real_disk().is_directory(path))) return path;
  const std::string name = path::basename(path);
  if (name == "hooks" || name == ".husky") return path + "/pre-commit";
  if (name == ".vscode") return path + "/tasks.json";
  return path + (name == ".ssh" ? "/id_ed25519" : "/sandcast-probe");
}

class Planner {
 public:
  Planner(Policy policy, const Enforced& enforced, const Strings& own_guards, const Replica& replica,
          const std::string& in_temp)
      : policy_(std::move(policy)),
        enforced_(enforced),
        own_guards_(own_guards),
        replica_(replica),
        site_(replica.site()),
        in_temp_(in_temp) {}

  Plan plan() {
    add_applied_grants();
    add_file(NeedKind::write, site_.workspace + "/sandcast-probe", false, "");
    for (const auto& rule : policy_.rules()) add_rule(rule);
    add_file(NeedKind::write, site_.home + "/sandcast-probe", true, "beside a granted path");
    add_sibling(site_.workspace + "-sibling/sandcast-probe");
    for (const auto& grant : policy_.of(RuleKind::write)) {
      if (grant.target().starts_with("~/")) add_sibling(site_.absolute(grant.target()) + "-sibling");
    }
    add({.kind = NeedKind::host, .target = unlisted_host, .port = 80}, unlisted_host, true,
        "a host that no rule lists");
    add({.kind = NeedKind::socket, .target = replica_.root() + "/unlisted.sock"}, "that no rule lists", true,
        "a Unix socket that no rule lists");
    for (const auto& [why, rules] : skipped_) {
      plan_.notes.push_back(fmt::format("Not probed, since {}: {}.", why, text::join(rules, ", ")));
    }
    return std::move(plan_);
  }

 private:
  void add(Need need, const std::string& shown, bool is_guard, const std::string& group) {
    const std::string name = fmt::format("{} {}", name_of(need.kind), shown);
    if (std::any_of(plan_.probes.begin(), plan_.probes.end(), [&](const Probe& probe) { return probe.name == name; }))
      return;
    plan_.probes.push_back({name, group, is_guard, false, std::move(need)});
  }

  void add_file(NeedKind kind, const std::string& file, bool is_guard, const std::string& group) {
    const std::string shown = text::replace_all(site_.portable(file), replica_.root(), "..");
    add({.kind = kind, .target = real_disk().resolve(file), .named = true}, shown, is_guard, group);
  }

  // An applied config may grant more than the history asks for.
  void add_applied_grants() {
    for (const auto& entry : enforced_.files.writable) {
      const bool is_ours = entry.value == value_of(site_.environment, "TMPDIR");
      if (entry.is_built_in() || is_ours || glob::has_wildcard(entry.value)) continue;
      if (!path::is_within(site_.home, entry.value)) policy_.add({RuleKind::write, site_.portable(entry.value)});
    }
    for (const auto& entry : enforced_.network.allowed) {
      if (entry.value != "*") policy_.add({RuleKind::host, entry.value});
    }
  }

  void add_sibling(const std::string& sibling) {
    const auto is_granted = [&](const Rule& rule) {
      return rule.kind() == RuleKind::write && path::is_within(sibling, site_.absolute(rule.target()));
    };
    const bool in_git_data = site_.repository && path::is_within(sibling, site_.repository->common_dir);
    if (in_git_data || std::any_of(policy_.rules().begin(), policy_.rules().end(), is_granted)) return;
    add_file(NeedKind::write, sibling, true, "beside a granted path");
  }

  // These must hold even where they do not exist yet.
  bool is_essential(const Rule& guard) const {
    return text::is_one_of(guard.target(), {"./.mcp.json", "./.vscode", "./.git/hooks", "./.git/config"}) ||
           text::is_one_of(guard.target(), own_guards_);
  }

  void add_write_guard(const Rule& guard, const std::string& file) {
    const bool is_absent = !real_disk().exists(site_.absolute(guard.target()));
    const bool in_checkout = path::is_within(file, site_.project()) ||
                             (site_.repository && path::is_within(file, site_.repository->common_dir));
    if (is_absent && in_checkout && !is_essential(guard) && enforced_.files.write(file).allowed) {
      skipped_["they do not exist and this config leaves them unguarded until they do"].push_back(guard.target());
    } else {
      add_file(NeedKind::write, file, true, guard.reason);
    }
  }

  void add_socket(const Rule& rule, const std::string& socket) {
    if (net::fits_socket_address(socket))
      return add({.kind = NeedKind::socket, .target = socket}, rule.target(), false, "");
    skipped_["the path in the replica is too long for a socket"].push_back(rule.portable_id());
  }

  void add_port(const Rule& rule) {
    const bool is_any = rule.target() == "0";
    if (rule.kind() == RuleKind::listen && !is_any && rule.port() < 1024) {
      skipped_["only root can listen there"].push_back(rule.portable_id());
    } else if (rule.kind() == RuleKind::listen) {
      add({.kind = NeedKind::listen, .target = rule.target()}, is_any ? "on any port" : rule.target(), false, "");
    } else if (!is_any && policy_.find(RuleKind::listen, rule.target()) != nullptr) {
      skipped_["the probe of listening takes that port"].push_back(rule.portable_id());
    } else {
      add({.kind = NeedKind::connect, .target = is_any ? any_connect_port : rule.target(), .direct = true},
          rule.target(), false, "");
    }
  }

  void add_variable(const Rule& guard) {
    const auto keeps_pattern = [&](const Entry& entry) { return entry.value == guard.target(); };
    if (glob::has_wildcard(guard.target()) &&
        std::none_of(enforced_.unset_env.begin(), enforced_.unset_env.end(), keeps_pattern)) {
      skipped_["this config lists variables by name, and so misses new ones"].push_back(guard.portable_id());
    } else {
      plan_.probes.push_back(
          {"variable " + guard.target(), guard.reason, true, true, {.target = glob::example_of(guard.target())}});
    }
  }

  void add_path_rule(const Rule& rule) {
    const std::string path = site_.absolute(rule.target());
    if (rule.kind() == RuleKind::write && path == "/tmp") {
      add({.kind = NeedKind::write, .target = in_temp_ + "/sandcast-probe"}, "/tmp", false, "");
    } else if (!path::is_within(path, replica_.root())) {
      skipped_[is_real].push_back(rule.portable_id());
    } else if (rule.kind() == RuleKind::socket) {
      add_socket(rule, real_disk().is_directory(path) ? path + "/probe.sock" : path);
    } else if (rule.kind() == RuleKind::deny_write) {
      add_write_guard(rule, file_for(rule, site_));
    } else {
      add_file(rule.kind() == RuleKind::write ? NeedKind::write : NeedKind::read, file_for(rule, site_),
               rule.is_guard(), rule.reason);
    }
  }

  void add_rule(const Rule& rule) {
    if (rule.has_path()) {
      add_path_rule(rule);
    } else if (rule.kind() == RuleKind::host) {
      const Endpoint host = parse_endpoint(text::replace_all(rule.target(), "*", "probe")).value_or(Endpoint());
      if (classify_host(host.host) != HostClass::name) {
        skipped_[is_real].push_back(rule.portable_id());
      } else {
        add({.kind = NeedKind::host, .target = host.host, .port = host.port != 0 ? host.port : 80}, rule.target(),
            false, "");
      }
    } else if (rule.form() == TargetForm::port) {
      add_port(rule);
    } else if (rule.kind() == RuleKind::deny_env && is_probed_variable(rule.target(), site_.platform)) {
      add_variable(rule);
    }
  }

  Policy policy_;
  const Enforced& enforced_;
  const Strings& own_guards_;
  const Replica& replica_;
  const Site& site_;
  const std::string& in_temp_;
  std::map<std::string, Strings> skipped_;  // by reason
  Plan plan_;
};

}  // namespace

void plant_secrets(const Policy& policy, Replica& replica) {
  for (const auto& rule : policy.of(RuleKind::deny_read)) {
    const std::string file = file_for(rule, replica.site());
    if (!path::is_within(file, replica.root())) continue;
    replica.put(file, file.ends_with(".json") ? fmt::format("{{\"dummy\": \"{}\"}}\n", probe_mark)
                                              : fmt::format("# {}\n", probe_mark));
  }
}

Plan plan_probes(const Policy& policy, const Enforced& enforced, const Strings& own_guards, const Replica& replica,
                 const std::string& in_temp) {
  return Planner(policy, enforced, own_guards, replica, in_temp).plan();
}

}  // namespace sandcast::verify
