#include "policy/limits.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "base/secrets.hpp"
#include "model/forge.hpp"
#include "model/host.hpp"
#include "model/service.hpp"
#include "policy/dotenv.hpp"
#include "policy/rules.hpp"

namespace sandcast::policy {
namespace {

using Refusal = std::optional<std::string>;
constexpr std::size_t max_target_bytes = 1024;

bool matches_any(const Strings& patterns, std::string_view host) {
  return std::any_of(patterns.begin(), patterns.end(), [&](const auto& p) { return host_matches(p, host, 0); });
}

// Case counts for nothing on macOS, whose disks usually ignore it.
std::string comparable(const std::string& path, const Site& site) {
  return site.platform == Platform::macos ? without_private(text::lower(path), site.platform) : path;
}

bool is_any_home(std::string_view path) {
  return path::depth(path) == 2 && text::is_one_of(text::lower(path::parent(path)), {"/home", "/users"});
}

// The same folder in our own home, for a path in anyone's.
std::string as_if_ours(const std::string& path, const Site& site) {
  if (path::is_within(path, site.home)) return path;
  for (std::string folder = path; folder != "/"; folder = path::parent(folder)) {
    if (is_any_home(folder) || folder == "/root") return path::rebase(path, folder, site.home);
  }
  return path;
}

Refusal host_refusal(const Rule& grant) {
  if (text::contains(grant.target(), "*")) return "a wildcard host allows sites that anyone can register";
  if (!is_valid_host(grant.endpoint().host)) return "it is not a host name";
  const HostClass kind = classify_host(grant.endpoint().host);
  if (kind == HostClass::metadata || kind == HostClass::link_local) {
    return "a cloud metadata or link-local address hands out the machine's credentials";
  }
  return std::nullopt;
}

Refusal container_refusal(const std::string& absolute, const Site& site) {
  const std::string ours = comparable(as_if_ours(absolute, site), site);
  for (const auto& container : limits().containers.list) {
    if (ours == comparable(site.absolute(container), site)) return limits().containers.reason;
  }
  if (path::is_within(site.home, absolute) && !text::is_one_of(absolute, limits().temp_folders.list)) {
    return limits().containers.reason;
  }
  return std::nullopt;
}

// Guards in the checkouts of this repository stay in force beside a grant on the folder that holds them.
bool is_in_a_checkout(const std::string& absolute, const Site& site, const Disk& disk) {
  Strings roots = site.on_disk && site.repository ? worktrees_of(disk, *site.repository) : Strings();
  std::erase_if(roots, [&](const std::string& root) { return path::is_within(site.home, root); });
  roots.push_back(site.project());
  return std::any_of(roots.begin(), roots.end(), [&](const auto& root) { return path::is_within(absolute, root); });
}

Refusal write_refusal(const std::string& absolute, const Site& site, const Disk& disk, const Policy& guards) {
  if (auto refusal = container_refusal(absolute, site)) return refusal;
  const std::string place = comparable(absolute, site);
  // Guards inside these stay in force beside the grant.
  const bool may_hold_guards = path::is_within(absolute, site.project()) ||
                               text::is_one_of(absolute, limits().temp_folders.list) ||
                               (site.repository && path::is_within(absolute, site.repository->common_dir));
  for (const auto& guard : guards.rules()) {
    if (!guard.is_guard() || !guard.has_path()) continue;
    const std::string guarded = comparable(site.absolute(guard.target()), site);
    if (path_covers(guarded, place)) return "it is guarded: " + guard.reason;

    if (!may_hold_guards && path::is_within(guarded, place) &&
        !is_in_a_checkout(guard.absolute_target(site), site, disk)) {
      return fmt::format("it holds {}, which is guarded; name a folder inside it", guard.target());
    }
  }
  if (path::is_within(absolute, site.project())) return std::nullopt;
  for (const auto& name : limits().guarded_names.list) {
    if (text::contains(place + "/", comparable("/" + name + "/", site))) return limits().guarded_names.reason;
  }
  for (const auto& folder : limits().system_folders.list) {
    if (path::is_within(place, comparable(site.absolute(folder), site))) return limits().system_folders.reason;
  }
  return std::nullopt;
}

Refusal place_refusal(RuleKind kind, const std::string& absolute, const Site& site, const Disk& disk,
                      const Policy& guards) {
  if (kind == RuleKind::write) return write_refusal(absolute, site, disk, guards);
  if (text::is_one_of(absolute, limits().temp_folders.list)) return "it holds other programs' sockets too";
  return container_refusal(absolute, site);
}

// A link must not give another name to the home, or to a part of it that is never granted.
std::string meant_by(const std::string& written, const Site& site, const Disk& disk) {
  const std::string real = disk.resolve(written);
  const std::string home = disk.resolve(site.home);
  if (path::is_within(real, disk.resolve(site.workspace)) && !path::is_within(home, real)) return written;
  if (path::is_within(real, home)) return path::rebase(real, home, site.home);
  return path::is_within(home, real) && !path::is_within(site.home, written) && real != "/tmp" ? site.home : written;
}

Refusal dotenv_refusal(std::string_view target, const std::string& written, const Site& site, const Disk& disk) {
  if (!path::is_within(target, ".") || site.portable(written) != target || !is_dotenv_name(path::basename(written)))
    return "it is not a dot-env file of the project, named as in ./.env";
  if (disk.is_directory(written)) return "it is a folder";
  const bool is_link = disk.resolve(written) != path::join(disk.resolve(site.project()), target);
  return is_link ? Refusal("it is reached through a link, which could lead to any secret") : std::nullopt;
}

Refusal path_refusal(const Rule& grant, const Site& site, const Disk& disk, const Policy& guards) {
  const std::string_view target = grant.target();
  if (!path::is_absolute(target) && !path::is_within(target, "~") && !path::is_within(target, ".")) {
    return "a path must start with /, ~/ or ./";
  }
  if (glob::has_wildcard(target)) return "a wildcard in a path could match what is not meant";
  const std::string written = site.absolute(target);
  if (grant.kind() == RuleKind::dotenv) return dotenv_refusal(target, written, site, disk);

  if (auto refusal = place_refusal(grant.kind(), written, site, disk, guards)) return refusal;
  const std::string meant = site.on_disk ? meant_by(written, site, disk) : written;
  return meant == written ? std::nullopt : place_refusal(grant.kind(), meant, site, disk, guards);
}

Refusal exclusion_refusal(const CommandPattern& pattern) {
  const auto& [command, is_prefix] = pattern;
  const Strings words = text::words(command);
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 _-+.";
  if (words.empty() || command.find_first_not_of(plain) != npos || text::join(words, " ") != command) {
    return "an exclusion must be plain words, with at most a final *";
  }
  if (text::is_one_of(words[0], limits().filters.list)) {
    if (!is_prefix && is_plain_filter(words)) return std::nullopt;
    return "given a file, it would read secrets outside the sandbox";
  }
  if (is_general_program(words[0])) return limits().general_programs.reason;
  if (is_prefix && (words.size() == 1 || words[1].starts_with('-'))) {
    return "a whole program is too wide; name a subcommand";
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> why_never(const Rule& grant, const Site& site, const Disk& disk, const Policy& guards) {
  // In a linked worktree "./.git" is a guarded file, and the rule stands for the main repository's data.
  if (grant.is_guard() || grant.is_git_data()) return std::nullopt;
  if (grant.target().size() > max_target_bytes || !text::is_plain(grant.target())) {
    return "it is too long or holds control characters";
  }
  if (grant.form() != TargetForm::host && grant.form() != TargetForm::forge &&
      mask_secrets(grant.target()) != grant.target())
    return "it seems to hold a secret";
  switch (grant.form()) {
    case TargetForm::host: return host_refusal(grant);
    case TargetForm::path: return path_refusal(grant, site, disk, guards);
    case TargetForm::command: return exclusion_refusal(grant.command());
    case TargetForm::port: return grant.port() < 0 ? Refusal("it is not a port number") : std::nullopt;
    case TargetForm::forge:
      if (ForgeAccess::parse(grant.target())) return std::nullopt;
      return "it is not HOST/OWNER/NAME:VERB with one of the verbs " + text::join(verb_names(), ", ");
    case TargetForm::service:
      return service_named(grant.target()) ? std::nullopt : Refusal("the companion does nothing of that name");
    case TargetForm::variable: break;
  }
  return "no variable can be granted";
}

bool must_ask(const Rule& exclusion) {
  return exclusion.asks || (exclusion.kind() == RuleKind::outside && limits().always_ask.starts(exclusion.target()));
}

bool is_general_program(std::string_view name) {
  const std::string_view family = name.substr(0, name.find_last_not_of("0123456789.") + 1);
  return text::is_one_of(name, limits().general_programs.list) ||
         text::is_one_of(family, limits().general_programs.list);
}

bool is_plain_filter(const Strings& words) {
  if (words.empty() || !text::is_one_of(words[0], limits().filters.list)) return false;
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string& word = words[i];
    // A bare number is a file name anywhere else.
    const bool takes_number = words[0] == "sleep" || (text::is_one_of(words[0], {"head", "tail"}) &&
                                                      text::is_one_of(words[i - 1], {"-n", "-c"}));
    const bool is_number = !word.empty() && word.find_first_not_of("+0123456789") == npos;
    const bool is_option = word.size() > 1 && word[0] == '-' && word.find_first_not_of("0123456789nclrwu", 1) == npos;
    if (!is_option && !(takes_number && is_number)) return false;
  }
  return true;
}

std::optional<std::string> upload_channel(std::string_view host) {
  if (is_drop_site(host)) return "is " + limits().drop_sites.reason;
  for (const auto& group : limits().uploads) {
    if (matches_any(group.list, host)) return group.reason;
  }
  return std::nullopt;
}

bool is_drop_site(std::string_view host) {
  return matches_any(limits().drop_sites.list, host);
}

}  // namespace sandcast::policy
