// A developer's machine in memory, to be audited.
#pragma once

#include <algorithm>
#include <deque>

#include "audit/audit.hpp"
#include "policy/guards.hpp"
#include "support/test.hpp"
#include "targets/target.hpp"

namespace sandcast::test {

class Machine {
 public:
  explicit Machine(Platform platform = Platform::linux_os) : site(example_site(platform)) {
    site.environment = {{"HOME", site.home}};
    for (const auto* folder : {"./.git/hooks", "./.git/info", "/tmp/claude"}) disk.put_directory(site.absolute(folder));
    put("./.git/config", "");
  }

  Machine& put(std::string_view path, std::string content) {
    disk.put_file(site.absolute(path), std::move(content));
    return *this;
  }

  // Writes what `sandcast apply` would with no history: the sandbox on, with every guard.
  Machine& harden(std::string_view target) {
    const auto rendering = targets::target_named(target).render(policy::guards_for(site, disk), site, disk, {});
    for (const auto& folder : rendering.folders) disk.put_directory(folder);
    for (const auto& file : rendering.files) disk.put_file(file.path, file.content);
    return *this;
  }

  Call& ran(std::vector<Need> needs) {
    inferences_.push_back({.needs = std::move(needs)});
    calls_.push_back({.id = "call_" + std::to_string(calls_.size())});
    past.calls.push_back({&calls_.back(), &inferences_.back()});
    return calls_.back();
  }

  audit::Audit audit() const {
    return audit::run_audit({.site = site, .guards = policy::guards_for(site, disk), .opened = opened, .past = past},
                            disk);
  }

  std::optional<audit::Finding> finding(audit::Code code) const {
    const auto findings = audit().findings;
    const auto found =
        std::find_if(findings.begin(), findings.end(), [&](const auto& one) { return one.code == code; });
    return found == findings.end() ? std::nullopt : std::optional(*found);
  }

  // Each piece as "text @ file:line;", or nothing when there is no such finding.
  std::string evidence(audit::Code code) const {
    std::string all;
    for (const auto& piece : finding(code).value_or(audit::Finding()).evidence) {
      all += piece.text +
             (piece.file.empty() ? "" : " @ " + site.portable(piece.file) + ":" + std::to_string(piece.line)) + ";";
    }
    return all;
  }

  Site site;
  MemoryDisk disk;
  audit::Past past;
  std::vector<Rule> opened;

 private:
  std::deque<Call> calls_;
  std::deque<Inference> inferences_;
};

}  // namespace sandcast::test
