#include "audit/check/access.hpp"

#include <fmt/core.h>

#include "audit/reach.hpp"
#include "base/path.hpp"
#include "model/host.hpp"
#include "replay/exclusion.hpp"

namespace sandcast::audit {
namespace {

// Stands for whatever a wildcard or a folder holds.
constexpr const char* any_name = "any-name";
// Stands for every port: no rule that names a port names this one.
constexpr int any_port = 65'536;

std::string sample_of(const std::string& pattern) {
  return text::replace_all(text::replace_all(pattern, "**", std::string(any_name) + "/" + any_name), "*", any_name);
}

bool allows_host(const NetworkRules& network, const std::string& pattern) {
  const Endpoint endpoint = parse_endpoint(pattern).value_or(Endpoint{pattern});
  return network.host(sample_of(endpoint.host), endpoint.port == 0 ? any_port : endpoint.port).allowed;
}

void compare_network(const NetworkRules& ours, const NetworkRules& theirs, std::vector<Difference>& found) {
  if (ours.mode == NetworkRules::Mode::open && theirs.mode != NetworkRules::Mode::open) {
    // That opens loopback and sockets too, which need no lines of their own.
    found.push_back({"opens the network to every host"});
    return;
  }
  for (const auto& entry : ours.allowed) {
    if (allows_host(ours, entry.value) && !allows_host(theirs, entry.value)) {
      found.push_back({"allows the host " + entry.value, entry});
    }
  }
  for (const auto& entry : theirs.denied) {
    if (allows_host(ours, entry.value)) found.push_back({"no longer denies the host " + entry.value});
  }
  const auto port = [](const Entry& entry) { return entry.value == "0" ? "any port" : "port " + entry.value; };
  for (const auto& entry : ours.listen) {
    if (!theirs.listening(entry.value).allowed)
      found.push_back({"allows listening on " + port(entry), {"", entry.origin}});
  }
  for (const auto& entry : ours.connect) {
    if (!theirs.connecting(entry.value).allowed) {
      found.push_back(
          {"allows loopback connections to " + port(entry), {entry.value == "0" ? "" : entry.value, entry.origin}});
    }
  }
  for (const auto& entry : ours.sockets) {
    if (theirs.socket(entry.value).allowed) continue;
    found.push_back({entry.value == "/" ? "allows every Unix socket" : "allows the socket " + entry.value, entry});
  }
}

void compare_escapes(const Escapes& ours, const Escapes& theirs, std::vector<Difference>& found) {
  for (const auto& entry : ours.excluded) {
    const Strings words = text::words(entry.value);
    if (!replay::is_listed(words, theirs.excluded)) {
      found.push_back({fmt::format("runs `{}` outside the sandbox", entry.value), entry});
    } else if (replay::is_listed(words, theirs.asked) && !replay::is_listed(words, ours.asked)) {
      found.push_back({fmt::format("runs `{}` outside the sandbox without its ask rule", entry.value), entry});
    }
  }
  if (ours.retry && !theirs.retry) found.push_back({"lets the agent retry a command outside the sandbox"});
}

// A folder is open if a file in it is: a rule may guard only what it holds, which is enough.
bool is_open(const FileRules& files, const Rule& guard, const Site& site) {
  const std::string place = sample_of(guard.absolute_target(site));
  const std::string probe = guard.is_file ? place : path::join(place, any_name);
  return (guard.kind == RuleKind::deny_read ? files.read(probe) : files.write(probe)).allowed;
}

}  // namespace

std::vector<Difference> grants_beyond(const Setup& setup, const Setup& other, const Site& site) {
  const Enforced& ours = setup.enforced;
  const Enforced& theirs = other.enforced;
  std::vector<Difference> found;
  if (other.boundary == Boundary::none) return found;
  compare_network(ours.network, theirs.network, found);
  for (const auto& entry : ours.files.writable) {
    const std::string place = sample_of(entry.value);
    if (ours.files.write(place).allowed && !theirs.files.write(place).allowed) {
      found.push_back({"allows writing " + site.portable(entry.value), entry});
    }
  }
  for (const auto& entry : ours.files.readable) {
    const std::string place = sample_of(entry.value);
    if (entry.origin != built_in && ours.files.read(place).allowed && !theirs.files.read(place).allowed) {
      found.push_back({"allows reading " + site.portable(entry.value), entry});
    }
  }
  for (const auto& system : ours.systems) {
    if (!text::is_one_of(system, theirs.systems)) found.push_back({"allows " + system});
  }
  compare_escapes(ours.escapes, theirs.escapes, found);
  return found;
}

std::vector<Difference> guards_lacking(const Setup& setup, const Setup& other, const Policy& guards, const Site& site) {
  std::vector<Difference> found;
  for (const auto& guard : guards.rules()) {
    if (guard.kind == RuleKind::deny_env) {
      const std::string name = sample_of(guard.target);
      if (names_variable(other.enforced.unset_env, name) && !names_variable(setup.enforced.unset_env, name)) {
        found.push_back({"leaves the variable " + guard.target + " set", {}, guard.portable_id()});
      }
    }
    if (guard.kind != RuleKind::deny_read && guard.kind != RuleKind::deny_write) continue;
    const std::string verb = guard.kind == RuleKind::deny_read ? "read " : "write ";
    if (is_open(setup.enforced.files, guard, site) && !is_open(other.enforced.files, guard, site)) {
      found.push_back({"lets commands " + verb + guard.target, {}, guard.portable_id()});
    } else if (setup.file_tools && other.file_tools && is_open(*setup.file_tools, guard, site) &&
               !is_open(*other.file_tools, guard, site)) {
      found.push_back({"lets the agent's file tools " + verb + guard.target, {}, guard.portable_id()});
    }
  }
  return found;
}

Policy denials_of(const Setup& setup, const Site& site) {
  Policy denials;
  const auto add = [&](RuleKind kind, const Entries& entries) {
    for (const auto& entry : entries) {
      const std::string target = has_path_target(kind) ? site.portable(entry.value) : entry.value;
      if (entry.origin != built_in) denials.add({.kind = kind, .target = target, .is_file = true});
    }
  };
  for (const FileRules* files : {&setup.enforced.files, setup.file_tools ? &*setup.file_tools : nullptr}) {
    if (files == nullptr) continue;
    add(RuleKind::deny_read, files->hidden);
    add(RuleKind::deny_write, files->read_only);
  }
  add(RuleKind::deny_env, setup.enforced.unset_env);
  return denials;
}

}  // namespace sandcast::audit
