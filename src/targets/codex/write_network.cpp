// The profile's network table, and the proxy without which Codex ignores it.
#include "base/path.hpp"
#include "targets/codex/edit.hpp"

namespace sandcast::targets::codex {
namespace {

void write_macos_network(Edit& edit, const Policy& policy) {
  const auto binds = [](const Policy& rules) {
    return !rules.of(RuleKind::listen).empty() || !rules.of(RuleKind::connect).empty();
  };
  if (binds(policy)) {
    edit.file.set(in_profile({"network"}), {{"allow_local_binding", "true"}});
    edit.gaps.add("macos-loopback", "On macOS a command that may listen may also connect to every loopback port.");
  } else if (binds(edit.options.withdrawn)) {
    edit.file.remove(in_profile({"network", "allow_local_binding"}));
  }
  for (const auto& socket : withdrawn_targets(edit.options.withdrawn, policy, RuleKind::socket)) {
    edit.file.remove(in_profile({"network", "unix_sockets", edit.site.absolute(socket)}));
  }
  TomlFile::Pairs sockets;
  for (const auto& rule : policy.of(RuleKind::socket)) {
    if (edit.shared && !path::is_absolute(rule.target())) {
      edit.gaps.add("personal-path", "Left out of the shared file as personal: {}. The local scope takes them.",
                    rule.portable_id());
    } else {
      sockets.emplace_back(edit.site.absolute(rule.target()), "\"allow\"");
    }
  }
  edit.file.set(in_profile({"network", "unix_sockets"}), sockets);
}

// With SOCKS on, ALL_PROXY names it, and Python's httpx then refuses to start. Whoever has the proxy on already may
// depend on SOCKS, and on macOS git's SSH goes through it.
bool can_do_without_socks(const Edit& edit, const Node& network) {
  const bool may_carry_ssh = !edit.survey.on_linux() && edit.credentials() != Credentials::hidden;
  return !edit.config.proxy_is_on() && !network["enable_socks5"].present() && !may_carry_ssh;
}

}  // namespace

void keep_network(Edit& edit) {
  if (edit.config.proxy_is_on()) return write_network(edit, {});
  if (edit.was_legacy() && edit.config.merged.at("sandbox_workspace_write.network_access").is_true())
    edit.file.set(in_profile({"network"}), {{"enabled", "true"}});
}

void write_network(Edit& edit, const Policy& policy) {
  const Node before = edit.was_legacy() ? edit.config.merged.at("features.network_proxy")
                                        : edit.config.profile(edit.config.selector.text)["network"];
  const bool was_on = edit.was_legacy() ? edit.config.merged.at("sandbox_workspace_write.network_access").is_true()
                                        : before["enabled"].is_true();
  for (const auto& rule : edit.options.withdrawn.of(RuleKind::host)) {
    const std::string& host = rule.endpoint().host;
    if (!policy.has(rule) && before["domains"][host].text == "allow")
      edit.file.remove(in_profile({"network", "domains", host}));
  }
  TomlFile::Pairs domains;
  for (const auto& domain : edit.was_legacy() ? before["domains"].items : std::vector<Node>()) {
    domains.emplace_back(domain.key, string_literal(domain.text));
  }
  for (const auto& rule : policy.of(RuleKind::host)) {
    const std::string& host = rule.endpoint().host;
    if (host != rule.target())
      edit.gaps.add("no-ports", "Codex cannot limit ports, so all are open for {}.", rule.target());
    if (before["domains"][host].text != "deny") domains.emplace_back(host, "\"allow\"");
  }
  const auto has = [&](RuleKind kind) { return !policy.of(kind).empty(); };
  const bool local =
      has(RuleKind::listen) || (!edit.survey.on_linux() && (has(RuleKind::connect) || has(RuleKind::socket)));
  if (edit.survey.on_linux()) tell_linux_limits(policy, edit.site, edit.gaps);
  const bool wanted = !domains.empty() || local || edit.options.companion || (edit.shared && has(RuleKind::companion));
  if (!was_on && (!wanted || !edit.agree(open_network,
                                         "Codex's network stays closed, so no host can be reached "
                                         "and no port opened."))) {
    return;
  }
  // Without this switch the host list is ignored, so the two always go into the same file.
  if (edit.config.merged.at("features.network_proxy").kind == Node::Kind::table &&
      edit.file.original().at("features.network_proxy").kind != Node::Kind::boolean) {
    edit.file.set({"features", "network_proxy"}, {{"enabled", "true"}});
  } else {
    edit.file.set({"features"}, {{"network_proxy", "true"}});
  }
  edit.file.set(in_profile({"network"}), {{"enabled", "true"}});
  if (can_do_without_socks(edit, before)) edit.file.set(in_profile({"network"}), {{"enable_socks5", "false"}});
  write_off_switches(edit);
  if (!edit.survey.on_linux()) write_macos_network(edit, policy);
  edit.file.set(in_profile({"network", "domains"}), domains);
}

}  // namespace sandcast::targets::codex
