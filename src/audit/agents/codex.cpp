#include <fmt/format.h>

#include "audit/agents/agents.hpp"
#include "targets/codex/config.hpp"
#include "targets/enforcers.hpp"

namespace sandcast::audit {
namespace {

class CodexReader {
 public:
  CodexReader(const Site& site, const Disk& disk) : site_(site), disk_(disk), config_(site, disk, unused_gaps_) {}

  Setup read() {
    for (const auto& folder : config_.folders) {
      for (const auto* name : {"/config.toml", "/hooks.json"}) {
        if (disk_.exists(folder + name)) setup_.files.push_back(folder + name);
      }
      for (const auto& name : disk_.list(folder + "/rules")) setup_.files.push_back(folder + "/rules/" + name);
    }
    if (const auto untrusted = site_.absolute("./.codex/config.toml"); disk_.exists(untrusted)) {
      text::add_once(setup_.files, untrusted);
    }
    setup_.enforced = targets::codex::read_enforced(site_, disk_);
    note_gaps(setup_, disk_);
    if (config_.selector.text.ends_with("danger-full-access")) {
      unsandboxed();
    } else {
      sandboxed();
    }
    for (const auto& folder : config_.folders) extensions(folder);
    return std::move(setup_);
  }

 private:
  Evidence about(const Node& value, std::string text) const { return {std::move(text), value.origin, value.line}; }

  void unsandboxed() {
    findings_.add(Code::sandbox_off, about(config_.selector, config_.selector.key + " is " + config_.selector.text));
    const Entries unset = setup_.enforced.unset_env;
    setup_.enforced = unconfined(site_);
    setup_.enforced.unset_env = unset;
    setup_.isolation = "Neither: the sandbox is off.";
    setup_.escapes = "There is nothing to escape, and Codex seldom asks.";
    if (const Node& policy = config_.merged["approval_policy"]; policy.text == "never") {
      findings_.add(Code::bypass_mode, about(policy, "approval_policy is never, with no sandbox"));
      setup_.escapes = "There is nothing to escape, and nobody is asked.";
    }
  }

  void sandboxed() {
    const Node& merged = config_.merged;
    const Escapes& escapes = setup_.enforced.escapes;
    setup_.boundary = Boundary::commands;
    setup_.isolation = "Each shell command. The agent, MCP servers and hooks are outside.";
    setup_.escapes = escapes.retry ? "You do, for one command, or for good by saving a rule."
                                   : "Nobody: requests to leave the sandbox are refused.";
    if (const Node& reviewer = merged["approvals_reviewer"];
        escapes.retry && reviewer.present() && reviewer.text != "user") {
      findings_.add(Code::model_approves, about(reviewer, "approvals_reviewer is " + reviewer.text));
      setup_.escapes = "A second model does, call by call.";
    }
    if (!escapes.excluded.empty()) {
      setup_.escapes += fmt::format(" Saved rules that leave it unasked: {}.", escapes.excluded.size());
    }
    const bool has_profile = config_.selector.key == "default_permissions";
    if (const Node& table = merged["sandbox_workspace_write"]; has_profile && table.present()) {
      findings_.add(Code::inert_rule, about(table, "[sandbox_workspace_write] is ignored under a permission profile"));
    }
    const Node profile = has_profile ? config_.profile(config_.selector.text) : Node();
    if (setup_.enforced.network.mode == NetworkRules::Mode::open) {
      const Node& opener =
          has_profile ? profile.at("network.enabled") : merged.at("sandbox_workspace_write.network_access");
      findings_.add(Code::network_open, about(opener, "the network is on, and features.network_proxy is off"));
    }
    if (const Node& domains = profile.at("network.domains");
        domains.present() && !(config_.proxy_is_on() && profile.at("network.enabled").is_true())) {
      findings_.add(Code::inert_rule,
                    about(domains, "the host list counts only with network.enabled and features.network_proxy"));
    }
    if (const Node& sockets = profile.at("network.unix_sockets");
        sockets.present() && site_.platform == Platform::linux_os) {
      findings_.add(Code::inert_rule, about(sockets, "on Linux unix_sockets does nothing"));
    }
  }

  void extensions(const std::string& folder) {
    if (const auto hooks = load_document(disk_, folder + "/hooks.json", findings_)) {
      note_hooks(findings_, *hooks, hooks->root["hooks"], site_);
    }
    Findings told_already;  // a faulty config is among the gaps
    const auto file = load_document(disk_, folder + "/config.toml", told_already);
    if (!file) return;
    const Node& root = file->root;
    Strings disabled;
    for (const auto& server : config_.merged["mcp_servers"].items) {
      if (server["enabled"].is_false()) disabled.push_back(server.key);
    }
    note_servers(findings_, *file, root["mcp_servers"], disabled);
    note_hooks(findings_, *file, root["hooks"], site_);
    note_helper(findings_, *file, root["notify"], "notify");
    note_secrets(findings_, *file, root.at("shell_environment_policy.set"), "shell_environment_policy.set");
    for (const auto& plugin : root["plugins"].items) {
      if (config_.merged["plugins"][plugin.key]["enabled"].is_false()) continue;
      findings_.add(Code::plugin, file->about(plugin, plugin.key));
    }
    if (root["web_search"].text == "live" && config_.merged["web_search"].text == "live") {
      findings_.add(Code::browser, file->about(root["web_search"], "web_search is live"));
    }
  }

  const Site& site_;
  const Disk& disk_;
  targets::GapList unused_gaps_;  // read_enforced tells the same ones
  targets::codex::Config config_;
  Setup setup_{.target = &targets::codex_target(), .findings = Findings(std::string(targets::codex_target().title()))};
  Findings& findings_ = setup_.findings;
};

}  // namespace

Setup read_codex(const Site& site, const Disk& disk) {
  return CodexReader(site, disk).read();
}

}  // namespace sandcast::audit
