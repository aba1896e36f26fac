// Gemini CLI: its sandbox settings, policy rules for its own tools, and on macOS a Seatbelt profile.
#include "base/error.hpp"
#include "base/path.hpp"
#include "document/parse.hpp"
#include "model/seatbelt.hpp"
#include "targets/common/hidden_settings.hpp"
#include "targets/common/literal.hpp"
#include "targets/editing/json_file.hpp"
#include "targets/enforcers.hpp"
#include "targets/gemini/rules.hpp"
#include "targets/seatbelt/profile_reader.hpp"

namespace sandcast::targets::gemini {
namespace {

constexpr std::string_view redaction = "security.environmentVariableRedaction";

std::string settings_path(const Site& site, bool for_user) {
  return for_user ? site.home_of(Agent::gemini) + "/settings.json"
                  : path::join(site.project(), ".gemini/settings.json");
}

JsonFile open_settings(const std::string& path, const Disk& disk, GapList& gaps) {
  try {
    return {path, disk.read_config(path).value_or(""), JsonDialect::comments};
  } catch (const InputError& error) {
    gaps.add("config-unread", "Your settings cannot be read, so they were passed over; merge by hand: {}.", error);
    return {path, ""};
  }
}

bool opens_network(const Site& site, const Disk& disk, GapList& gaps) {
  const std::string path = site.home_of(Agent::gemini) + "/policies/sandbox.toml";
  try {
    return parse_toml(path, disk.read_config(path).value_or("")).at("modes.default.network").is_true();
  } catch (const InputError& error) {
    gaps.add(gap::config_rejected, "Gemini CLI uses its defaults until this is mended: {}.", error);
    return false;
  }
}

// The sandbox around each tool call, which no setting widens.
void describe_tool_sandbox(Enforced& enforced, const Site& site) {
  enforced.files.writable = {{site.workspace, built_in}, {"/tmp", built_in}};
  for (const char* name : {".env", ".env.*"})
    enforced.files.hidden.push_back({site.workspace + "/**/" + name, built_in, true});
  enforced.network.listen = {{"0", built_in}};
  enforced.network.own_sockets = true;
  enforced.meet({"pty"});
  enforced.escapes.retry = true;
  enforced.escapes.retry_keeps_hidden = true;
  enforced.expressible = {.hosts = false, .writes = false};
}

void use_tool_sandbox(JsonFile& settings, const Policy& policy, const Site& site, GapList& gaps) {
  settings.set("security.toolSandboxing", "true");
  gaps.add(
      "secrets-readable",
      "Commands can read your whole home, ~/.ssh too. The rules refuse only a command that spells out such a path.");
  gaps.add("hooks-writable",
           "A command line with git in it can write all of .git, hooks too, and any command can write the project's "
           "other guarded files. The rules bind only Gemini's file tools.");
  gaps.add("no-host-list",
           "Gemini CLI has no host list. The network stays closed, and the agent asks to open all of it for a command; "
           "yolo mode leaves it open.");
  for (const auto& rule : policy.of(RuleKind::write)) {
    const std::string path = rule.absolute_target(site);
    if (path::is_within(path, site.project()) || path == "/tmp") continue;
    gaps.add("no-write-grants", "No setting grants a folder in advance, so the agent has to ask each time for {}.",
             rule.target());
  }
}

std::string profile_path(const Site& site) {
  return site.home_of(Agent::gemini) + "/sandbox-macos-" + profile_name(site) + ".sb";
}

// What Gemini CLI's own profiles deny, and so ours must.
void add_stock_denials(FileRules& files, const Site& site, bool hides_dotenv) {
  for (const char* name :
       {"oauth_creds.json", "gemini-credentials.json", "mcp-oauth-tokens.json", "a2a-oauth-tokens.json",
        "google_accounts.json", "trusted_hooks.json", "trustedFolders.json", "policy_integrity.json"})
    files.hidden.push_back({std::string("/**/") + name, built_in, true});
  for (const char* name : {"/**/.env", "/**/.env.*"}) {
    if (hides_dotenv) files.hidden.push_back({name, built_in, true});
  }
  for (const char* engine :
       {"/var/run/docker.sock", "/var/run/docker.sock.raw", "/var/run/docker", "/Users/Shared/.docker", "~/.docker/run",
        "~/.docker/desktop", "~/.colima", "~/.orbstack/run", "~/.rd"})
    files.hidden.push_back({site.absolute(engine), built_in});
  files.read_only.push_back({site.home + "/.gemini", built_in});
}

// On macOS the whole CLI runs under Seatbelt, so its own needs come first: the model's API, and its runtime folder.
Enforced under_seatbelt(const Policy& policy, const Site& site, const Disk& disk) {
  Enforced enforced{.platform = Platform::macos};
  enforced.network.mode = NetworkRules::Mode::open;
  enforced.network.listen = {{"0"}};
  FileRules& files = enforced.files;
  files.writable = {{site.project()}, {"/var/folders"}, {site.home + "/.cache/.gemini"}};
  for (const auto& rule : policy.rules()) {
    const Entry entry{rule.absolute_target(site), Origin::Kind::policy, rule.is_file};
    if (rule.kind() == RuleKind::write) files.writable.push_back(entry);
    if (rule.kind() == RuleKind::deny_write) files.read_only.push_back(entry);
    if (rule.kind() == RuleKind::deny_read) files.hidden.push_back(entry);
    if (rule.kind() == RuleKind::socket) enforced.network.sockets.push_back(entry);
  }
  add_stock_denials(files, site, policy.of(RuleKind::dotenv).empty());
  files = seatbelt::with_links_followed(files, disk);
  return enforced;
}

RenderedFile use_seatbelt(JsonFile& settings, const Policy& policy, const Site& site, const Disk& disk, GapList& gaps) {
  settings.set("tools.sandbox", string_literal("sandbox-exec"));
  gaps.add("needs-variable",
           "Start Gemini CLI with SEATBELT_PROFILE={}; otherwise it uses its own profile, which leaves ~/.ssh and "
           "other logins readable.",
           profile_name(site));
  gaps.add("no-host-list",
           "The profile confines Gemini CLI too, which needs its model, and Seatbelt knows no host names: every host "
           "stays reachable.");
  gaps.add("agent-confined",
           "Gemini CLI cannot read a stored login under the profile, and commands are not kept from its API key. Give "
           "it one in GEMINI_API_KEY.");
  for (const auto& rule : policy.of(RuleKind::dotenv)) {
    gaps.add("dotenv-elsewhere",
             "To open {}, the profile hides only the project's other secrets, not every .env on the disk as Gemini "
             "CLI's own does.",
             rule.target());
  }
  for (const auto& rule : policy.of(RuleKind::outside))
    gaps.add("no-exclusions", "Nothing runs outside the profile. Run these yourself: {}.", rule.target());
  return {profile_path(site), "; Written by sandcast.\n" + seatbelt::profile(under_seatbelt(policy, site, disk), 0),
          "the Seatbelt profile"};
}

void describe_seatbelt(Enforced& enforced, const Site& site, const Disk& disk, GapList& gaps) {
  Policy stock;  // what Gemini CLI's default profile adds
  for (const char* cache : {"~/.cache", "~/.npm"}) stock.add({RuleKind::write, cache});
  const auto own = disk.read_config(profile_path(site));
  read_profile(own ? *own : seatbelt::profile(under_seatbelt(stock, site, disk), 0),
               own ? Origin(profile_path(site)) : Origin(), enforced, gaps);
  if (own) {
    enforced.meet({"other-processes"});  // one sandbox holds the agent and all its calls
  } else {
    // That profile allows other parts of the system than ours.
    enforced.systems = Enforced().systems;
    enforced.meet({"process-list", "file-events", "trustd"});
  }
  enforced.tmpdir = temp_stand_in(Platform::macos);
  enforced.expressible.sockets = true;
}

class GeminiCli : public Target {
 public:
  GeminiCli()
      : Target(
            {.name = "gemini", .title = "Gemini CLI", .agent = Agent::gemini, .signs = {"./.gemini/settings.json"}}) {}

  Enforced read(const Site& site, const Disk& disk) const override {
    Enforced enforced{.platform = site.platform};
    GapList gaps;
    if (site.platform == Platform::macos) {
      describe_seatbelt(enforced, site, disk, gaps);
    } else {
      describe_tool_sandbox(enforced, site);
      if (opens_network(site, disk, gaps)) enforced.network.mode = NetworkRules::Mode::open;
    }
    for (const bool for_user : {true, false}) {
      const std::string path = settings_path(site, for_user);
      const JsonFile settings = open_settings(path, disk, gaps);
      const Node& variables = settings.root().at(redaction);
      if (!variables["enabled"].is_true()) continue;
      for (const auto& variable : variables["blocked"].strings()) enforced.unset_env.push_back({variable, path});
    }
    gaps.append_to(enforced.gaps);
    find_lost_settings(enforced, site, disk);
    return enforced;
  }

  Rendering render(const Policy& whole, const Site& site, const Disk& disk, const Options& options) const override {
    GapList gaps;
    const Policy policy = writable_part(whole, site, false, gaps);
    const bool for_user = options.scope == Scope::user;
    const std::string path = settings_path(site, for_user);
    if (!for_user)
      gaps.add("needs-trust", "Gemini CLI reads a project's settings only in a folder that you have trusted.");
    JsonFile settings = open_settings(path, disk, gaps);
    std::optional<RenderedFile> profile;
    if (site.platform == Platform::macos) {
      profile = use_seatbelt(settings, policy, site, disk, gaps);
    } else {
      use_tool_sandbox(settings, policy, site, gaps);
    }
    settings.set(std::string(redaction) + ".enabled", "true");
    settings.add_strings(std::string(redaction) + ".blocked", secret_variables(policy, site, gaps));
    if (open_settings(settings_path(site, true), disk, gaps).root()["policyPaths"].present() ||
        settings.root()["policyPaths"].present()) {
      gaps.add("policy-paths",
               "Your settings name policyPaths, which replace ~/.gemini/policies. Add the rules file there.");
    }

    Rendering rendering{.files = {{path, settings.content(), "switches the sandbox on and removes secret variables"},
                                  {site.home_of(Agent::gemini) + "/policies/sandcast-guards.toml", policy_rules(policy),
                                   "rules that keep Gemini's own tools from guarded files"}}};
    if (profile) rendering.files.push_back(*profile);
    gaps.append_to(rendering.gaps);
    return rendering;
  }
};

}  // namespace
}  // namespace sandcast::targets::gemini

const sandcast::targets::Target& sandcast::targets::gemini_target() {
  static const gemini::GeminiCli target;
  return target;
}
