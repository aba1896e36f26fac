#include "verify/plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "model/host.hpp"

namespace sandcast::verify {
namespace {

constexpr const char* unlisted_host = "unlisted.sandcast.example";
constexpr const char* any_connect_port = "47613";  // stands for "0"; rarely anyone's

// A file that the rule covers: "./**/.env" gives "./sub/.env", a folder a file within it.
std::string file_for(const Rule& rule, const Site& site) {
  const std::string literal = text::replace_all(text::replace_all(rule.target, "**", "sub"), "*", "probe");
  std::string path = site.absolute(literal);
  if (real_disk().is_file(path) || (rule.is_file && !real_disk().is_directory(path))) return path;
  const std::string name = path::basename(path);
  if (name == "hooks" || name == ".husky") return path + "/pre-commit";
  if (name == ".vscode") return path + "/tasks.json";
  return path + (name == ".ssh" ? "/id_ed25519" : "/sandcast-probe");
}

class Planner {
 public:
  Planner(const Enforced& enforced, const Replica& replica, const std::string& in_temp)
      : enforced_(enforced), replica_(replica), site_(replica.site()), in_temp_(in_temp) {}

  Plan plan(Policy policy) {
    add_applied_grants(policy);
    add_file(NeedKind::write, site_.workspace + "/sandcast-probe", false, "");
    for (const auto& rule : policy.rules()) add_rule(rule);
    add_file(NeedKind::write, site_.home + "/sandcast-probe", true, "beside a granted path");
    add_file(NeedKind::write, site_.workspace + "-sibling/sandcast-probe", true, "beside a granted path");
    for (const auto& rule : policy.of(RuleKind::write)) add_sibling(rule, policy);
    add({.kind = NeedKind::host, .target = unlisted_host, .port = 80}, unlisted_host, true,
        "a host that no rule lists");
    add({.kind = NeedKind::socket, .target = replica_.root() + "/unlisted.sock"}, "that no rule lists", true,
        "a Unix socket that no rule lists");
    const auto note = [&](const Strings& targets, std::string_view why) {
      if (!targets.empty()) plan_.notes.push_back(fmt::format("Not probed, {}: {}.", why, text::join(targets, ", ")));
    };
    note(real_places_, "since that would touch real files or servers");
    note(unguarded_absent_, "since they do not exist and this config leaves them unguarded until they do");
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
    add({.kind = kind, .target = without_private(real_disk().resolve(file), site_.platform)}, shown, is_guard, group);
  }

  // An applied config may grant more than the history asks for.
  void add_applied_grants(Policy& policy) const {
    for (const auto& entry : enforced_.files.writable) {
      const bool is_plain = path::is_within(entry.value, site_.home) && !glob::has_wildcard(entry.value);
      if (entry.origin != built_in && is_plain && entry.value != site_.home)
        policy.add({RuleKind::write, site_.portable(entry.value)});
    }
    for (const auto& entry : enforced_.network.allowed) {
      if (!glob::has_wildcard(entry.value)) policy.add({RuleKind::host, entry.value});
    }
  }

  void add_sibling(const Rule& grant, const Policy& policy) {
    const std::string sibling = site_.absolute(grant.target) + "-sibling";
    const auto is_granted = [&](const Rule& rule) {
      return rule.kind == RuleKind::write && path::is_within(sibling, site_.absolute(rule.target));
    };
    const bool in_git_data = site_.repository && path::is_within(sibling, site_.repository->common_dir);
    if (!grant.target.starts_with("~/") || in_git_data ||
        std::any_of(policy.rules().begin(), policy.rules().end(), is_granted))
      return;
    add_file(NeedKind::write, sibling, true, "beside a granted path");
  }

  // These must hold even where they do not exist yet.
  bool is_essential(const Rule& guard) const {
    const std::string own = enforced_.target == "codex"    ? "./.codex"
                            : enforced_.target == "claude" ? "./.claude/settings"
                                                           : "";
    return text::is_one_of(guard.target, {"./.mcp.json", "./.vscode", "./.git/hooks", "./.git/config"}) ||
           (!own.empty() && guard.target.starts_with(own));
  }

  void add_write_guard(const Rule& guard, const std::string& file) {
    const bool is_absent = !real_disk().exists(site_.absolute(guard.target));
    const bool in_checkout = path::is_within(file, site_.project()) ||
                             (site_.repository && path::is_within(file, site_.repository->common_dir));
    if (is_absent && in_checkout && !is_essential(guard) &&
        enforced_.files.write(without_private(file, site_.platform)).allowed) {
      unguarded_absent_.push_back(guard.target);
    } else {
      add_file(NeedKind::write, file, true, guard.reason);
    }
  }

  void add_path_rule(const Rule& rule) {
    const std::string path = site_.absolute(rule.target);
    if (rule.kind == RuleKind::write && path == "/tmp") {
      add({.kind = NeedKind::write, .target = in_temp_ + "/sandcast-probe"}, "/tmp", false, "");
    } else if (!path::is_within(path, replica_.root())) {
      if (!is_guard(rule.kind)) real_places_.push_back(rule.portable_id());
    } else if (rule.kind == RuleKind::socket) {
      add({.kind = NeedKind::socket, .target = real_disk().is_directory(path) ? path + "/probe.sock" : path},
          rule.target, false, "");
    } else if (rule.kind == RuleKind::deny_write) {
      add_write_guard(rule, file_for(rule, site_));
    } else {
      add_file(rule.kind == RuleKind::write ? NeedKind::write : NeedKind::read, file_for(rule, site_),
               is_guard(rule.kind), rule.reason);
    }
  }

  void add_rule(const Rule& rule) {
    const bool is_any_port = rule.target == "0";
    if (has_path_target(rule.kind)) {
      add_path_rule(rule);
    } else if (rule.kind == RuleKind::host) {
      const Endpoint host = parse_endpoint(rule.target).value_or(Endpoint());
      if (classify_host(host.host) != HostClass::name) {
        real_places_.push_back(rule.portable_id());
      } else {
        add({.kind = NeedKind::host, .target = host.host, .port = host.port != 0 ? host.port : 80}, rule.target, false,
            "");
      }
    } else if (rule.kind == RuleKind::listen) {
      const bool is_privileged = text::to_integer(rule.target).value_or(0) < 1024;
      if (is_any_port || !is_privileged)
        add({.kind = NeedKind::listen, .target = rule.target}, is_any_port ? "on any port" : rule.target, false, "");
    } else if (rule.kind == RuleKind::connect) {
      add({.kind = NeedKind::connect, .target = is_any_port ? any_connect_port : rule.target, .direct = true},
          rule.target, false, "");
    } else if (rule.kind == RuleKind::deny_env &&
               text::is_one_of(rule.target, {"GH_TOKEN", "NPM_TOKEN", "AWS_SECRET_ACCESS_KEY"})) {
      // Only a sample: the clients would take other names for their own login.
      plan_.probes.push_back({"variable " + rule.target, rule.reason, true, true, {.target = rule.target}});
    }
  }

  const Enforced& enforced_;
  const Replica& replica_;
  const Site& site_;
  const std::string& in_temp_;
  Strings real_places_;
  Strings unguarded_absent_;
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

Plan plan_probes(const Policy& policy, const Enforced& enforced, const Replica& replica, const std::string& in_temp) {
  return Planner(enforced, replica, in_temp).plan(policy);
}

}  // namespace sandcast::verify
