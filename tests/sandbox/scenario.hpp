// A seeded random policy over a small tree of files, and the probes on which the judge must agree with each
// enforcer: the kernel on Linux, and the generated Seatbelt profile.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "model/need.hpp"
#include "model/policy.hpp"

namespace sandcast::test {

struct Scenario {
  Strings files;  // portable; these exist, as does the repository
  Policy policy;
  std::vector<Need> probes;  // with portable paths
};

// `ports` have servers on the host's loopback.
inline Scenario scenario(unsigned seed, const std::vector<int>& ports) {
  std::mt19937 random(seed);
  const auto one_in = [&](unsigned n) { return random() % n == 0; };
  const Strings folders{"./src",        "./src/gen", "./a b",       "./.claude",   "./.claude/hooks",
                        "./.git/hooks", "~/cache",   "~/cache/sub", "~/cache2",    "~/cache/sub/in",
                        "~/q\"(x)\\",   "~/.ssh",    "~/.config",   "~/.config/gh"};
  Scenario made;
  const auto add_rule = [&](const std::string& target, bool is_file, unsigned rarity) {
    for (const auto kind : {RuleKind::write, RuleKind::write, RuleKind::deny_write, RuleKind::deny_read}) {
      if (one_in(rarity)) made.policy.add({kind, target, "", is_file});
    }
  };
  const auto add_file = [&](const std::string& file) {
    if (one_in(2)) {
      made.files.push_back(file);
      made.probes.push_back({.kind = NeedKind::read, .target = file});
    }
    made.probes.push_back({.kind = NeedKind::write, .target = file});
  };
  for (const auto& folder : folders) {
    add_rule(folder, false, 6);
    for (const char* name : {"/one", "/two.pem"}) {
      add_file(folder + name);
      add_rule(folder + name, true, 20);
    }
  }
  for (const char* file : {"./.mcp.json", "./.git/config", "./.claude/settings.json", "./.env", "./src/.env", "./new",
                           "~/.bashrc", "~/.npmrc", "~/new"}) {
    add_file(file);
  }
  if (one_in(2)) made.policy.add({RuleKind::deny_read, "./**/*.pem", "", true});

  for (const char* host : {"a.example", "b.a.example"}) {
    if (one_in(2)) made.policy.add({RuleKind::host, host + std::string(one_in(2) ? "" : ":8080")});
    for (const int port : {80, 8080}) made.probes.push_back({.kind = NeedKind::host, .target = host, .port = port});
  }
  for (const int port : ports) {
    if (one_in(2)) made.policy.add({RuleKind::connect, one_in(6) ? "0" : std::to_string(port)});
    made.probes.push_back({.kind = NeedKind::connect, .target = std::to_string(port)});
  }
  for (const char* socket : {"~/run/1.sock", "~/run/2.sock", "./3.sock"}) {
    if (one_in(2)) made.policy.add({RuleKind::socket, socket, "", true});
    made.probes.push_back({.kind = NeedKind::socket, .target = socket});
  }
  return made;
}

inline Need at_site(Need probe, const Site& site) {
  if (probe.kind != NeedKind::host && probe.kind != NeedKind::connect) probe.target = site.absolute(probe.target);
  return probe;
}

}  // namespace sandcast::test
