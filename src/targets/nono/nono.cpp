// nono: a profile for its Landlock or Seatbelt sandbox, which denies every file that is not granted.
#include <array>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "model/host.hpp"
#include "targets/common/file_plan.hpp"
#include "targets/common/hidden_settings.hpp"
#include "targets/common/literal.hpp"
#include "targets/editing/json_file.hpp"
#include "targets/enforcers.hpp"

namespace sandcast::targets {
namespace {

// Named one by one, because nono's group for Rust opens all of ~/.cargo, with its token.
constexpr std::array toolchains{"~/.nvm",   "~/.volta",     "~/.bun/bin",        "~/.deno/bin",
                                "~/.pyenv", "~/.local/lib", "~/.local/share/uv", "~/.local/share/mise",
                                "~/.asdf",  "~/.rbenv",     "~/.rustup",         "~/.cargo/bin",
                                "~/go/bin", "~/.sdkman",    "/usr/local/go"};

std::string profile_path(const Site& site) {
  return path::parent(site.config_dir()) + "/nono/profiles/" + profile_name(site) + ".json";
}

std::string expanded(const std::string& written, const Site& site) {
  return path::rebase(path::rebase(written, "$WORKDIR", site.project()), "$HOME", site.home);
}

class Writer {
 public:
  Writer(const Site& site, const Disk& disk) : site_(site), survey_(site, disk), file_(profile_path(site), "") {}

  Rendering render(const Policy& whole) {
    gaps_.add("whole-agent",
              "nono confines the agent too, and this profile covers only its commands. Add the agent's own pack to "
              "`extends`, or its model's host and state folder.");
    gaps_.add("reads-denied",
              "nono denies reading whatever is not granted. The forecast knows reads of secrets only, so others may "
              "fail; `nono why` names them.");
    const Policy policy = writable_part(whole, site_, false, gaps_);
    file_.set("extends", string_literal("default"));
    file_.set("meta.name", string_literal(profile_name(site_)));
    file_.set("meta.version", string_literal("1.0.0"));
    file_.set("meta.description", string_literal("Written by sandcast from the project's agent history"));
    file_.add_strings("groups.include", {"git_config"});
    file_.add_strings("groups.exclude", {"dangerous_commands"});
    gaps_.add(
        "launched-commands",
        "nono's default refuses to launch npm, pip, rm and others, though not as children of a shell. The profile "
        "lifts that; its file and network rules bind them all the same.");
    file_.set("workdir.access", string_literal("readwrite"));
    grants(policy);
    guards(policy);
    network(policy);
    file_.add_strings("environment.deny_vars", secret_variables(policy, site_, gaps_));
    rendering_.files.push_back(
        {profile_path(site_), file_.content(),
         "for `nono run --profile " + profile_name(site_) + " --allow-cwd -- COMMAND` in the project's root"});
    gaps_.append_to(rendering_.gaps);
    return std::move(rendering_);
  }

 private:
  bool list(const std::string& key, const std::string& path) {
    const std::string portable = site_.portable(path);
    if (text::contains(portable, "$")) {
      gaps_.add("not-literal", "Left out, because nono would read part of the name as a variable: {}.", portable);
      return false;
    }
    file_.add_strings("filesystem." + key, {path::rebase(path::rebase(portable, ".", "$WORKDIR"), "~", "$HOME")});
    return true;
  }

  void grants(const Policy& policy) {
    for (const auto& rule : policy.of(RuleKind::write)) {
      const std::string path = rule.absolute_target(site_);
      if (path::is_within(path, site_.project()) || !list(rule.is_file ? "allow_file" : "allow", path)) continue;
      writable_.push_back({path});
      if (!rule.is_file && survey_.missing(path)) rendering_.folders.push_back(path);
    }
    for (const char* toolchain : toolchains) {
      const std::string path = site_.absolute(toolchain);
      if (survey_.disk().is_directory(path) && list("read", path)) readable_.push_back({path});
    }
  }

  // Everything else is denied already, so only what lies inside a grant needs a rule.
  void guards(const Policy& policy) {
    for (const auto& rule : policy.rules()) {
      if (rule.kind() != RuleKind::deny_read && rule.kind() != RuleKind::deny_write) continue;
      const std::string path = rule.absolute_target(site_);
      const bool is_secret = rule.kind() == RuleKind::deny_read;
      if (!lies_in(path, writable_) && !(is_secret && lies_in(path, readable_))) continue;
      if (survey_.on_linux()) {
        gaps_.add("landlock-overlap",
                  is_secret ? "On Linux nono cannot deny inside a granted folder, so these stay readable: {}."
                            : "On Linux nono cannot deny inside a granted folder, so these stay writable: {}.",
                  rule.target());
      } else if (is_secret || path::basename(path) == "hooks") {
        for (const auto& match : glob::has_wildcard(rule.target()) ? survey_.expand(path) : Strings{path})
          list("deny", match);
        if (!glob::has_wildcard(rule.target())) continue;
        const bool is_expressible = rule.target().find_first_of("?[") == npos && list("deny", path);
        gaps_.add("no-wildcards",
                  is_expressible ? "Before 0.73 nono has no wildcards, and hides only what matches these now: {}."
                                 : "nono has no wildcard but *, so it hides only what matches these now: {}.",
                  rule.target());
      } else {
        gaps_.add("no-read-only", "nono's denial stops reading too, which tools need, so these stay writable: {}.",
                  rule.target());
      }
    }
  }

  void network(const Policy& policy) {
    Strings hosts;
    Strings ports;
    for (const auto& rule : policy.rules()) {
      if (rule.kind() == RuleKind::host) {
        const Endpoint& endpoint = rule.endpoint();
        text::add_once(hosts, endpoint.host);
        if (endpoint.port != 0)
          gaps_.add("no-ports", "nono allows a host on every port, so this is wider than the policy: {}.",
                    rule.target());
      } else if (rule.form() == TargetForm::port && rule.target() != "0") {
        text::add_once(ports, rule.target());
        gaps_.add("open-port", "An open port allows both listening and connecting: {}.", rule.target());
      } else if (rule.form() == TargetForm::port && survey_.on_linux()) {
        gaps_.add(
            "any-port",
            "On Linux nono opens loopback ports by number only. Add those that your servers use to network.open_port.");
      } else if (rule.form() == TargetForm::port) {
        text::add_once(ports, "0");
      } else if (rule.kind() == RuleKind::outside || rule.kind() == RuleKind::socket) {
        gaps_.add("no-exclusions", "The profile runs nothing outside and opens no socket: {}.", rule.portable_id());
      }
    }
    if (!ports.empty() && !survey_.on_linux())
      gaps_.add("macos-loopback",
                "On macOS an open port lets commands listen on every port and interface, and port 0 lets them reach "
                "every local server.");
    // With no list, nono leaves the network open.
    if (hosts.empty()) file_.set("network.block", "true");
    file_.add_strings("network.allow_domain", hosts);
    file_.append("network.open_port", ports);
  }

  const Site& site_;
  Survey survey_;
  JsonFile file_;
  GapList gaps_;
  Rendering rendering_;
  Entries writable_{{site_.project()}};
  Entries readable_;
};

class Nono : public Target {
 public:
  Nono() : Target({.name = "nono", .title = "nono"}) {}

  Enforced read(const Site& site, const Disk& disk) const override {
    const std::string path = profile_path(site);
    const JsonFile file(path, disk.read_config(path).value_or(""));
    const auto entries = [&](std::initializer_list<const char*> keys) {
      Entries found;
      for (const char* key : keys) {
        for (const auto& item : file.root().at(key).items) {
          if (!item.text.empty()) found.push_back({expanded(item.text, site), path});
        }
      }
      return found;
    };
    Enforced enforced{.platform = site.platform};
    enforced.meet({"pty", "user-ids", "other-processes"});  // one sandbox holds the agent and all its calls
    FileRules& files = enforced.files;
    files.deepest_wins = true;
    files.writable = entries({"filesystem.allow", "filesystem.allow_file"});
    files.writable.insert(files.writable.end(), {{site.project(), built_in}, {"/tmp", built_in}});
    files.readable = entries({"filesystem.read", "filesystem.read_file"});
    files.hidden = entries({"filesystem.deny"});
    files.hidden.push_back({site.home, built_in});

    NetworkRules& network = enforced.network;
    network.allowed = entries({"network.allow_domain"});
    network.mode = network.allowed.empty() ? NetworkRules::Mode::open : NetworkRules::Mode::listed;
    if (file.root().at("network.block").is_true()) network.mode = NetworkRules::Mode::closed;
    network.connect =
        network.mode == NetworkRules::Mode::open ? Entries{{"0", built_in}} : entries({"network.open_port"});
    network.listen = network.connect;
    if (site.platform == Platform::macos && !network.listen.empty()) network.listen.push_back({"0", path});
    network.own_sockets = true;
    enforced.expressible.connect = true;
    enforced.unset_env = entries({"environment.deny_vars"});
    find_lost_settings(enforced, site, disk);
    return enforced;
  }

  Rendering render(const Policy& policy, const Site& site, const Disk& disk,
                   const Options& /*options*/) const override {
    return Writer(site, disk).render(policy);
  }
};

}  // namespace

const Target& nono_target() {
  static const Nono target;
  return target;
}

}  // namespace sandcast::targets
