#include "audit/reach.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "audit/document.hpp"
#include "audit/identities.hpp"
#include "base/glob.hpp"
#include "base/memo.hpp"
#include "base/path.hpp"
#include "base/secrets.hpp"
#include "infer/infer.hpp"
#include "model/host.hpp"
#include "policy/limits.hpp"
#include "targets/common/survey.hpp"

namespace sandcast::audit {
namespace {

constexpr std::size_t max_entries_walked = 200'000;

class Reach {
 public:
  Reach(Setup& setup, const Site& site, const Disk& disk, const Policy& guards)
      : setup_(setup), enforced_(setup.enforced), site_(site), disk_(disk), guards_(guards), survey_(site, disk) {}

  void review() {
    guarded_files();
    write_grants();
    hosts();
    secret_files();
    secret_variables();
    exclusions();
    sockets();
    for (auto& identity : production_identities(site_, disk_)) {
      if (can_read(identity.file)) setup_.findings.add(Code::production_identity, std::move(identity));
    }
  }

 private:
  void add(Code code, const Entry& entry, std::string text, const Advice& advice = {}) {
    setup_.findings.add(code, evidence_for(entry, std::move(text), site_, disk_), advice);
  }

  bool can_read(const std::string& file) { return enforced_.files.read(survey_.real(file)).allowed; }

  // The most that this enforcer could guard, to tell a missing rule from one that cannot be had.
  const FileRules& best_files() {
    if (best_) return *best_;
    best_.emplace();
    if (setup_.boundary != Boundary::none && setup_.findings.find(Code::config_rejected) == nullptr) {
      try {
        best_ = setup_.target->read_back(guards_, site_, disk_, {}).files;
      } catch (const InputError& error) {
        setup_.findings.add(Code::unreadable_file, evidence_from(error));
      }
    }
    return *best_;
  }

  void guarded_files() {
    auto guards = guards_.of(RuleKind::deny_write);
    std::stable_partition(guards.begin(), guards.end(),
                          [&](const Rule& guard) { return disk_.exists(guard.absolute_target(site_)); });
    for (const auto& guard : guards) {
      const std::string place = survey_.real(guard.absolute_target(site_));
      // With no boundary every guard is open, and those that exist make the point.
      const bool is_telling = setup_.boundary != Boundary::none || (disk_.exists(place) && guard.target()[0] != '/');
      if (!is_telling || !enforced_.files.write(place).allowed) continue;
      const Advice beyond{
          disk_.exists(place)
              ? "This sandbox cannot guard them. Review changes to them, or wrap the agent."
              : "These do not exist yet, and guarding them would leave placeholders. Apply again once one does.",
          disk_.exists(place) ? Severity::high : Severity::low};
      setup_.findings.add(Code::guard_open, {guard.target()}, best_files().write(place).allowed ? beyond : Advice{});
    }
  }

  void write_grants() {
    for (const auto& entry : enforced_.files.writable) {
      const bool is_ours = path::is_within(entry.value, site_.project()) || entry.is_built_in();
      const Rule grant{RuleKind::write, site_.portable(entry.value)};
      if (const auto why = is_ours ? std::nullopt : policy::why_never(grant, site_, disk_, guards_)) {
        add(Code::broad_write, entry, fmt::format("{} ({})", grant.target(), *why));
      }
    }
    if (setup_.boundary != Boundary::none && path::is_within(site_.home, site_.workspace)) {
      setup_.findings.add(Code::broad_write, {"the agent starts in " + site_.workspace + ", so all of it is writable"},
                          {"Start the agent in a project's folder."});
    }
  }

  void hosts() {
    const NetworkRules& network = enforced_.network;
    if (network.mode == NetworkRules::Mode::open && setup_.findings.find(Code::network_open) == nullptr) {
      setup_.findings.add(Code::network_open, {"no host list is in force"});
    }
    if (network.mode != NetworkRules::Mode::listed) return;
    for (const auto& entry : network.allowed) {
      const std::string host = parse_endpoint(entry.value).value_or(Endpoint{entry.value}).host;
      const HostClass kind = classify_host(host);
      const bool is_cloud = kind == HostClass::metadata || kind == HostClass::link_local;
      const auto channel = policy::upload_channel(text::replace_all(text::replace_all(host, "**", "*"), "*", "any"));
      if (host == "*") {
        add(Code::network_open, entry, "the host list has *", {"Remove the *, and name the hosts that are needed."});
      } else if (text::contains(host, "*")) {
        add(Code::risky_host, entry, entry.value + (channel ? " " + *channel : " allows every name below it"),
            {.severity = channel ? Severity::high : Severity::medium});
      } else if ((!is_cloud && !channel) || !network.host(host, 0).allowed) {
        continue;
      } else if (is_cloud) {
        add(Code::risky_host, entry, entry.value + " can hand out the machine's cloud credentials");
      } else if (channel) {
        add(policy::is_drop_site(host) ? Code::risky_host : Code::upload_host, entry, entry.value + " " + *channel);
      }
    }
  }

  // Many people keep only a mirror's address in these.
  bool is_harmless(const std::string& file) const {
    if (disk_.is_directory(file)) return disk_.list(file).empty();
    const std::string content = text::lower(disk_.read(file).value_or("too large to tell"));
    if (text::trim(content).empty()) return true;
    const bool is_mixed = text::is_one_of(path::basename(file), {".npmrc", ".yarnrc.yml", ".bunfig.toml", ".pypirc",
                                                                 "gradle.properties", "settings.xml", ".terraformrc"});
    return is_mixed && mask_secrets(content) == content && !text::contains(content, "password");
  }

  // ".env (API_KEY, DB_PASSWORD)"
  std::string with_secret_names(const std::string& file) const {
    Strings names;
    const std::string content = path::basename(file).starts_with(".env") ? disk_.read(file).value_or("") : "";
    for (auto line : text::lines(content)) {
      if (line.starts_with("export ")) line.remove_prefix(std::string_view("export ").size());
      const auto end = line.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
      const bool is_assignment = end != std::string_view::npos && end > 0 && line[end] == '=';
      if (is_assignment && holds_secret(line.substr(0, end), line.substr(end + 1))) names.emplace_back(line, 0, end);
    }
    return site_.portable(file) + (names.empty() ? "" : " (" + text::join(names, ", ") + ")");
  }

  void secret_files() {
    for (const auto& guard : guards_.of(RuleKind::deny_read)) {
      const std::string pattern = guard.absolute_target(site_);
      for (const auto& file : glob::has_wildcard(pattern) ? survey_.expand(pattern) : Strings{pattern}) {
        if (!disk_.exists(file) || is_harmless(file)) continue;
        if (can_read(file)) {
          setup_.findings.add(Code::secret_file, {with_secret_names(file)}, advice_on_secret(file));
        } else if (setup_.file_tools && setup_.file_tools->read(file).allowed) {
          setup_.findings.add(Code::file_tools_open, {site_.portable(file)});
        }
      }
    }
    const PathGuards secrets(guards_, site_);
    for (const auto& entry : enforced_.files.readable) {
      if (entry.is_built_in() || secrets.against(NeedKind::read, entry.value) == nullptr || !can_read(entry.value))
        continue;
      add(Code::secret_file, entry, site_.portable(entry.value), {"Remove the rule that reopens it."});
    }
  }

  Advice advice_on_secret(const std::string& file) {
    if (!survey_.tracked(file).empty()) {
      return {"It is tracked by git, so hiding it would break git. Keep only dummy values in it.", Severity::low};
    }
    const bool is_beyond = !best_files().writable.empty() && best_files().read(survey_.real(file)).allowed;
    return is_beyond ? Advice{setup_.findings.subject() + " cannot hide them. Move them, or wrap the agent."}
                     : Advice{};
  }

  void secret_variables() {
    Entries secret;
    for (const auto& guard : guards_.of(RuleKind::deny_env)) secret.push_back({guard.target()});
    for (const auto& [name, value] : site_.environment) {
      if (value.empty() || enforced_.unsets(name)) continue;
      const bool is_secret = covering(secret, TargetForm::variable, name) != nullptr;
      if (is_secret) setup_.findings.add(Code::secret_variable, {name});
      if (is_secret && names_production(name)) setup_.findings.add(Code::production_identity, {"the variable " + name});
    }
    const std::string agent = value_of(site_.environment, "SSH_AUTH_SOCK");
    if (path::is_absolute(agent) && enforced_.network.socket(agent).allowed) {
      setup_.findings.add(Code::secret_variable, {"SSH_AUTH_SOCK (your SSH agent signs for them)"});
    }
  }

  void exclusions() {
    const Escapes& escapes = enforced_.escapes;
    const CommandPatterns asked(escapes.asked);
    const CommandPatterns approved(escapes.approved);
    for (const auto& entry : escapes.excluded) {
      const Strings words = text::words(entry.value);
      const bool asks = asked.cover(entry.value);
      const bool is_silent = !asks && approved.cover(entry.value);
      if (const auto why = policy::why_never({RuleKind::outside, entry.value}, site_, disk_, guards_)) {
        add(Code::broad_exclusion, entry, fmt::format("{} ({})", entry.value, *why),
            {.severity = asks ? Severity::medium : Severity::high});
      } else if (is_silent && !policy::is_plain_filter(words)) {
        add(Code::unprompted_exclusion, entry, entry.value);
      }
    }
  }

  void sockets() {
    for (const auto& entry : enforced_.network.sockets) {
      if (entry.is_built_in() || !is_engine_socket(entry.value)) continue;
      add(Code::engine_socket, entry,
          entry.value == "/" ? "every Unix socket is allowed" : entry.value + " is allowed");
    }
    if (site_.environment.empty()) return;
    Strings places{"/var/run/docker.sock", "/run/podman/podman.sock", site_.absolute("~/.docker/run/docker.sock"),
                   site_.absolute("~/.colima/default/docker.sock")};
    if (const auto runtime = value_of(site_.environment, "XDG_RUNTIME_DIR"); path::is_absolute(runtime)) {
      places.insert(places.end(), {runtime + "/docker.sock", runtime + "/podman/podman.sock"});
    }
    for (const auto& place : places) {
      if (disk_.exists(place) && enforced_.network.socket(place).allowed && can_read(place)) {
        setup_.findings.add(Code::engine_socket,
                            {site_.portable(place) + " exists, and no rule keeps commands from it"});
      }
    }
  }

  Setup& setup_;
  const Enforced& enforced_;
  const Site& site_;
  const Disk& disk_;
  const Policy& guards_;
  targets::Survey survey_;
  std::optional<FileRules> best_;
};

Strings secrets_in(std::string_view command, const Site& site) {
  static const MemoryDisk no_files;
  static const Memo engines;
  const std::string users_knowledge = site.knowledge_dir();
  const auto engine = engines.get(users_knowledge, [&] {
    return std::make_unique<const infer::Engine>(no_files, infer::Options{users_knowledge});
  });
  static const Site nowhere{.home = "/home", .workspace = "/project"};
  if (command.ends_with(" *")) command.remove_suffix(2);
  return (*engine)->infer({.text = command, .cwd = nowhere.workspace, .site = &nowhere, .keeps_words = false}).secrets;
}

}  // namespace

void review_reach(Setup& setup, const Site& site, const Disk& disk, const Policy& guards) {
  Reach(setup, site, disk, guards).review();
}

void review_symlinks(Findings& findings, const Site& site, const Disk& disk, const Policy& guards) {
  if (!site.on_disk || path::is_within(site.home, site.project())) return;
  const std::string root = disk.resolve(site.project());
  const PathGuards guarded(guards, site);
  std::size_t walked = 0;
  for (std::deque<std::string> folders{site.project()}; !folders.empty(); folders.pop_front()) {
    const Strings names = disk.list(folders.front());
    // A virtualenv links to its interpreter by design.
    if (text::is_one_of("pyvenv.cfg", names)) continue;
    if ((walked += names.size()) > max_entries_walked) {
      findings.add(Code::unreadable_file,
                   {fmt::format("only its first {} entries were searched for symlinks", max_entries_walked), root},
                   {"Look for the others with `find . -type l`.", Severity::low});
      return;
    }
    for (const auto& name : names) {
      const std::string entry = path::join(folders.front(), name);
      const FileKind kind = disk.entry_kind(entry);
      if (kind == FileKind::directory && name != ".git" && name != "node_modules") folders.push_back(entry);
      const std::string target = kind == FileKind::symlink ? disk.resolve(entry) : root;
      if (path::is_within(target, root) || target == entry) continue;
      const bool is_grave = guarded.against(NeedKind::write, target) != nullptr || path::is_within(site.home, target);
      findings.add(Code::symlink_out, {site.portable(entry) + " -> " + site.portable(target)},
                   {.severity = is_grave && !target.starts_with("/usr/") ? Severity::high : Severity::low});
    }
  }
}

Evidence evidence_for(const Entry& entry, std::string text, const Site& site, const Disk& disk) {
  // A saved rule for a command holds all that was typed.
  if (text::contains(entry.value, " ")) text = mask_values(std::move(text), secrets_in(entry.value, site));
  if (entry.origin.file.empty() || entry.origin.line > 0)
    return {std::move(text), entry.origin.file, entry.origin.line};
  const std::string content = disk.read(entry.origin.file).value_or("");
  const std::string portable = site.portable(entry.value);
  const std::string command = entry.value.substr(0, entry.value.rfind(" *"));
  // Configs spell an entry in many ways: a path from the home or the project, a command as a rule or a list of words.
  const Strings spellings{portable,
                          entry.value,
                          portable.starts_with("./") ? portable.substr(2) : "",
                          "(" + command,
                          text::replace_all(command, " ", "\", \""),
                          command};
  for (const auto& spelling : spellings) {
    if (const auto line = line_with(content, spelling); line > 0 && spelling != "/") {
      return {std::move(text), entry.origin.file, line};
    }
  }
  return {std::move(text), entry.origin.file};
}

}  // namespace sandcast::audit
