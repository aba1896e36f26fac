#include "targets/srt/runtime.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/glob.hpp"
#include "base/path.hpp"
#include "model/host.hpp"
#include "model/seatbelt.hpp"
#include "targets/common/literal.hpp"
#include "targets/common/placeholders.hpp"

namespace sandcast::targets::runtime {
namespace {

using Kind = Node::Kind;

constexpr std::array protected_files{".bashrc",    ".bash_profile", ".zshrc",     ".zprofile", ".profile",
                                     ".gitconfig", ".gitmodules",   ".ripgreprc", ".mcp.json"};
constexpr std::array protected_folders{".vscode", ".idea", ".claude/commands", ".claude/agents"};
constexpr std::array devices{"/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty"};

[[noreturn]] void throw_wrong_type(const JsonFile& file, const Node& value, const std::string& key,
                                   std::string_view wanted) {
  throw InputError(file.place_of(value), fmt::format("{} is not {}", key, wanted), "Correct the value, or remove it.");
}

void protect_by_default(const Lookup& lookup, Survey& survey, Entries& read_only) {
  const std::string& workspace = survey.site().workspace;
  const auto protect = [&](const std::string& name, bool is_file, bool at_top) {
    if (at_top) read_only.push_back({path::join(workspace, name), built_in, is_file});
    const std::string nested = path::join(workspace, "*/**/" + name);
    if (!survey.on_linux()) {
      read_only.push_back({nested, built_in, is_file});
      return;
    }
    for (auto& copy : survey.expand(path::join(workspace, "**/" + name))) {
      const int depth = path::depth(copy) - path::depth(workspace);
      const bool is_nested = copy != path::join(workspace, name);
      if (is_nested && depth <= 3) read_only.push_back({std::move(copy), built_in, is_file});
    }
  };
  for (const char* name : protected_files) protect(name, true, true);
  for (const char* name : protected_folders) protect(name, false, true);
  const auto& repository = survey.site().repository;
  const bool has_git_folder = repository && repository->git_dir == path::join(workspace, ".git");
  protect(".git/hooks", false, has_git_folder);
  if (!lookup("filesystem.allowGitConfig").first->is_true()) protect(".git/config", true, has_git_folder);
}

void drop_ignored_grants(Survey& survey, Entries& writable, GapList& gaps) {
  const Site& site = survey.site();
  Entries kept;
  for (auto& entry : writable) {
    const bool listed = !entry.is_built_in();
    const std::string real = survey.real(entry.value);
    if (listed && survey.on_linux() && glob::has_wildcard(entry.value)) {
      gaps.add(gap::linux_glob, "On Linux a write grant with a wildcard does nothing: {}.", site.portable(entry.value));
    } else if (survey.on_linux() && survey.missing(entry.value)) {
      if (!listed || path::is_within(entry.value, site.workspace)) continue;
      gaps.add(gap::missing_grant, "On Linux a grant does nothing while its path is missing: {}.",
               site.portable(entry.value));
    } else if (listed && real != entry.value && !lies_in(real, writable)) {
      gaps.add(gap::symlink, "A grant for a symlink does nothing; list the path it leads to: {}.",
               site.portable(entry.value));
    } else {
      if (!listed && real != entry.value) kept.push_back({real, entry.origin, entry.is_file});
      kept.push_back(entry);
    }
  }
  writable = std::move(kept);
}

void add_real_paths(Survey& survey, Entries& entries) {
  for (std::size_t i = 0, count = entries.size(); i < count; ++i) {
    std::string real = survey.real(entries[i].value);
    if (real != entries[i].value) entries.push_back({std::move(real), entries[i].origin, entries[i].is_file});
  }
}

void settle_network(const Lookup& lookup, bool on_linux, Enforced& enforced, GapList& gaps) {
  NetworkRules& network = enforced.network;
  network.mode = NetworkRules::Mode::listed;
  if (lookup("network.httpProxyPort").first->present()) {
    gaps.add(gap::own_proxy, "network.httpProxyPort hands traffic to your own proxy, whose rules are unknown here.");
  }
  const auto [binding, binding_origin] = lookup("network.allowLocalBinding");
  if (on_linux) {
    // Each command has a network namespace of its own.
    network.listen = {{"0", built_in}};
    network.connect.clear();
    if (!network.sockets.empty()) gaps.add(gap::linux_socket, "On Linux network.allowUnixSockets does nothing.");
    network.sockets.clear();
  } else if (binding->is_true()) {
    network.listen = {{"0", binding_origin}};
    network.connect.push_back({"0", binding_origin});
  }
  if (const auto [all, origin] = lookup("network.allowAllUnixSockets"); all->is_true()) {
    network.sockets.push_back({"/", origin});
    network.own_sockets = true;
  }
  enforced.expressible.connect = enforced.expressible.sockets = !on_linux;
}

void settle_for_macos(const Lookup& lookup, Enforced& enforced) {
  enforced.files.wildcard_grants_stop = true;
  enforced.meet({"shared-memory", "sysctl-processor"});
  if (lookup("allowAppleEvents").first->is_true()) enforced.meet({"apple-events"});
  if (lookup("enableWeakerNetworkIsolation").first->is_true()) enforced.meet({"trustd"});
  for (const auto& service : lookup("network.allowMachLookup").first->strings())
    seatbelt::note_allowed("mach-lookup", service, enforced);
}

Strings domains_of(const Policy& policy, GapList& gaps) {
  Strings domains;
  for (const auto& rule : policy.of(RuleKind::host)) {
    const Endpoint& endpoint = rule.endpoint();
    if (text::contains(endpoint.host, ":")) {
      domains.push_back(endpoint.port == 0 ? "[" + endpoint.host + "]" : to_string(endpoint));
    } else if (text::contains(endpoint.host, ".") || endpoint.host == "localhost") {
      domains.push_back(to_string(endpoint));
    } else {
      gaps.add("dotless-host", "A host name without a dot would make the settings invalid: {}. Use its full name.",
               rule.target());
    }
  }
  return domains;
}

void write_local_network(JsonFile& file, const std::string& prefix, const Policy& policy, const Policy& withdrawn,
                         const Site& site, GapList& gaps) {
  const auto absolute = [&](Strings paths) {
    for (auto& socket : paths) socket = site.absolute(socket);
    return paths;
  };
  const Strings sockets = absolute(withdrawn_targets(policy, {}, RuleKind::socket));
  const Strings ports = withdrawn_targets(policy, {}, RuleKind::connect);
  if (site.platform == Platform::linux_os) {
    tell_linux_limits(policy, site, gaps);
    return;
  }
  file.remove_items(prefix + "network.allowUnixSockets",
                    absolute(withdrawn_targets(withdrawn, policy, RuleKind::socket)));
  file.add_strings(prefix + "network.allowUnixSockets", sockets);
  // Only Claude Code's build can open single ports.
  const auto binds = [&](const Policy& rules) {
    return !rules.of(RuleKind::listen).empty() || rules.find(RuleKind::connect, "0") != nullptr ||
           (prefix.empty() && !rules.of(RuleKind::connect).empty());
  };
  file.remove_items(prefix + "network.allowLocalPorts", withdrawn_targets(withdrawn, policy, RuleKind::connect));
  if (binds(policy)) {
    file.set(prefix + "network.allowLocalBinding", "true");
    gaps.add("macos-loopback", "On macOS a command that may listen may also connect to every loopback port.");
    return;
  }
  if (binds(withdrawn)) file.remove(prefix + "network.allowLocalBinding");
  Strings fresh = ports;
  for (const auto& listed : file.root().at(prefix + "network.allowLocalPorts").items) std::erase(fresh, listed.text);
  file.append(prefix + "network.allowLocalPorts", fresh);
}

}  // namespace

void check_lists(const JsonFile& file, const std::string& prefix, std::initializer_list<std::string_view> keys) {
  for (const auto key : keys) {
    const std::string name = prefix + std::string(key);
    const Node& value = file.root().at(name);
    const bool all_strings =
        std::all_of(value.items.begin(), value.items.end(), [](const Node& item) { return item.kind == Kind::string; });
    if (value.present() && (value.kind != Kind::list || !all_strings)) {
      throw_wrong_type(file, value, name, "a list of strings");
    }
  }
}

void check_kind(const JsonFile& file, const std::string& prefix, std::initializer_list<std::string_view> keys,
                Kind kind) {
  constexpr std::array names{"", "null", "true or false", "a number", "a string", "a list", "an object"};
  for (const auto key : keys) {
    const std::string name = prefix + std::string(key);
    const Node& value = file.root().at(name);
    if (value.present() && value.kind != kind) {
      throw_wrong_type(file, value, name, names.at(static_cast<std::size_t>(kind)));
    }
  }
}

void check_types(const JsonFile& file, const std::string& prefix) {
  check_kind(file, prefix, {"filesystem", "network", "credentials", "ignoreViolations"}, Kind::table);
  check_kind(file, prefix, {"credentials.files", "credentials.envVars"}, Kind::list);
  for (const std::string key : {"credentials.files", "credentials.envVars"}) {
    for (const auto& item : file.root().at(prefix + key).items) {
      if (item.kind != Kind::table) throw_wrong_type(file, item, prefix + key, "a list of objects");
    }
  }
  check_kind(file, prefix, {"network.httpProxyPort", "network.socksProxyPort"}, Kind::number);
  check_kind(
      file, prefix,
      {"filesystem.disabled", "network.strictAllowlist", "network.allowLocalBinding", "network.allowAllUnixSockets",
       "enableWeakerNestedSandbox", "enableWeakerNetworkIsolation", "allowAppleEvents"},
      Kind::boolean);
  check_lists(
      file, prefix,
      {"filesystem.allowWrite", "filesystem.denyWrite", "filesystem.denyRead", "filesystem.allowRead",
       "network.allowedDomains", "network.deniedDomains", "network.allowUnixSockets", "network.allowMachLookup"});
}

Strings built_in_guards() {
  Strings names(protected_files.begin(), protected_files.end());
  names.insert(names.end(), protected_folders.begin(), protected_folders.end());
  return names;
}

std::string absolute_path(std::string_view spelled, const std::string& root, const Site& site) {
  if (spelled.ends_with("/**")) spelled.remove_suffix(spelled.size() > 3 ? 3 : 2);
  return without_private(path::is_within(spelled, "~") ? site.absolute(spelled) : path::join(root, spelled),
                         site.platform);
}

void read_lists(const Node& settings, const std::string& origin, const std::string& root, bool grants, const Site& site,
                Enforced& enforced) {
  const auto paths = [&](std::string_view key, Entries& entries) {
    for (const auto& item : settings.at(key).items) {
      const std::string& spelled = item.kind == Kind::string ? item.text : item["path"].text;
      if (!spelled.empty()) entries.push_back({absolute_path(spelled, root, site), {origin, item.line}});
    }
  };
  const auto words = [&](std::string_view key, Entries& entries) {
    for (const auto& item : settings.at(key).items) {
      entries.push_back({item.kind == Kind::table ? item["name"].text : text::lower(item.text), {origin, item.line}});
    }
  };
  paths("filesystem.denyWrite", enforced.files.read_only);
  paths("filesystem.denyRead", enforced.files.hidden);
  paths("credentials.files", enforced.files.hidden);
  words("credentials.envVars", enforced.unset_env);
  words("network.deniedDomains", enforced.network.denied);
  if (!grants) return;
  paths("filesystem.allowWrite", enforced.files.writable);
  paths("filesystem.allowRead", enforced.files.readable);
  paths("network.allowUnixSockets", enforced.network.sockets);
  words("network.allowedDomains", enforced.network.allowed);
}

void settle(const Lookup& lookup, Survey& survey, Enforced& enforced, GapList& gaps, const std::string& made) {
  const Site& site = survey.site();
  FileRules& files = enforced.files;
  enforced.platform = site.platform;
  settle_network(lookup, survey.on_linux(), enforced, gaps);
  if (!survey.on_linux()) settle_for_macos(lookup, enforced);
  if (const auto [disabled, origin] = lookup("filesystem.disabled"); disabled->is_true()) {
    gaps.add(gap::files_unconfined, "filesystem.disabled in {} switches off every file rule.", site.portable(origin),
             origin);
    files = {.writable = {{"/", origin}}};
    return;
  }
  files.writable.push_back({"/tmp/claude", built_in});
  files.writable.push_back({path::join(site.home, ".npm/_logs"), built_in});
  drop_ignored_grants(survey, files.writable, gaps);
  for (const char* device : devices) files.writable.push_back({device, built_in, true});
  if (survey.on_linux()) {
    files.writable.push_back({"/dev/shm", built_in});
    files.hides_with_device = true;
    // The command has process ids of its own, while /proc goes by those of the sandbox around it.
    std::erase(enforced.systems, "own-proc");

    std::erase_if(files.read_only, [&](const Entry& entry) {
      if (entry.is_built_in() || !glob::has_wildcard(entry.value)) return false;
      gaps.add(gap::linux_glob, "On Linux a write denial with a wildcard does nothing: {}.",
               site.portable(entry.value));
      return true;
    });
  }
  protect_by_default(lookup, survey, files.read_only);
  add_real_paths(survey, files.read_only);
  add_real_paths(survey, files.hidden);
  find_placeholders(enforced, survey, Engine::runtime, made);
}

Strings spell_all(const Entries& paths, const Speller& spell) {
  Strings spelled;
  spelled.reserve(paths.size());
  for (const auto& one : paths) spelled.push_back(spell(one.value));
  return spelled;
}

void write_settings(JsonFile& file, const std::string& prefix, const Policy& policy, const FilePlan& plan,
                    const Policy& withdrawn, const Speller& spell, Survey& survey, GapList& gaps) {
  const auto update = [&](const std::string& key, Strings stale, const Strings& wanted) {
    std::erase_if(stale, [&](const std::string& one) { return text::is_one_of(one, wanted); });
    file.remove_items(prefix + key, stale);
    file.add_strings(prefix + key, wanted);
  };
  GapList unused;
  update("network.allowedDomains", domains_of(writable_part(withdrawn, survey.site(), false, unused), unused),
         domains_of(policy, gaps));
  write_local_network(file, prefix, policy, withdrawn, survey.site(), gaps);

  Strings stale = withdrawn_paths(withdrawn, policy, survey);
  for (auto& path : stale) path = spell(path);
  update("filesystem.allowWrite", stale, spell_all(plan.writable, spell));
  const FilePlan lifted = withdrawn_guards(withdrawn, policy, survey.site());
  update("filesystem.denyWrite", spell_all(lifted.read_only, spell), spell_all(plan.read_only, spell));
  update("filesystem.denyRead", spell_all(lifted.hidden, spell), spell_all(plan.hidden, spell));
  // A deeper wildcard also finds a package's file through its link in node_modules. Never for a file that a command
  // could still make a link to a secret.
  Strings reopened;
  for (const auto& opened : policy.of(RuleKind::dotenv)) {
    const std::string place = opened.absolute_target(survey.site());
    const bool is_fixed = lies_in(place, plan.read_only) && survey.disk().entry_kind(place) == FileKind::file;
    if (is_fixed && path::parent(place) != survey.site().project()) reopened.push_back(spell(place));
  }
  Strings closed = withdrawn_targets(withdrawn, policy, RuleKind::dotenv);
  for (auto& file_name : closed) file_name = spell(survey.site().absolute(file_name));
  update("filesystem.allowRead", closed, reopened);

  Strings names = secret_variables(policy, survey.site(), gaps);
  for (const auto& item : file.root().at(prefix + "credentials.envVars").items) std::erase(names, item["name"].text);
  for (auto& name : names) name = fmt::format(R"({{ "name": {}, "mode": "deny" }})", string_literal(name));
  file.append(prefix + "credentials.envVars", names);
}

}  // namespace sandcast::targets::runtime
