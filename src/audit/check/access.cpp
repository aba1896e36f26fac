#include "audit/check/access.hpp"

#include <fmt/format.h>

#include "base/glob.hpp"
#include "base/path.hpp"

namespace sandcast::audit {
namespace {

// Stands for whatever a folder holds.
constexpr const char* any_name = "any-name";
// What a list of grants is called in a report, and the kind of rule that would ask for the same.
struct GrantList {
  RuleKind kind;
  const Entries& entries;
  std::string_view wording;
};

bool allows(const Enforced& enforced, RuleKind kind, const std::string& target) {
  if (kind == RuleKind::outside) return enforced.allows({kind, target}).allowed;
  const Rule sample(kind, kind == RuleKind::host && text::contains(target, "[") ? target : glob::example_of(target));
  // A host with no port stands for every port, which the enforcer's own answer does not ask.
  const bool on_every_port = kind != RuleKind::host || enforced.network.mode != NetworkRules::Mode::listed ||
                             covering(enforced.network.allowed, sample.form(), sample.target()) != nullptr;
  return on_every_port && enforced.allows(sample).allowed;
}

// A folder is open if a file in it is: a rule may guard only what it holds, which is enough.
bool is_open(const FileRules& files, const Rule& guard, const Site& site) {
  const std::string place = glob::example_of(guard.absolute_target(site));
  const std::string probe = guard.is_file ? place : path::join(place, any_name);
  return (guard.kind() == RuleKind::deny_read ? files.read(probe) : files.write(probe)).allowed;
}

}  // namespace

std::vector<Difference> grants_beyond(const Setup& setup, const Setup& other, const Site& site) {
  const Enforced& ours = setup.enforced;
  const Enforced& theirs = other.enforced;
  std::vector<Difference> found;
  if (other.boundary == Boundary::none) return found;
  const std::vector<GrantList> lists{{RuleKind::host, ours.network.allowed, "allows the host {}"},
                                     {RuleKind::listen, ours.network.listen, "allows listening on {}"},
                                     {RuleKind::connect, ours.network.connect, "allows loopback connections to {}"},
                                     {RuleKind::socket, ours.network.sockets, "allows the socket {}"},
                                     {RuleKind::write, ours.files.writable, "allows writing {}"},
                                     {RuleKind::outside, ours.escapes.excluded, "runs `{}` outside the sandbox"}};
  // That opens loopback and sockets too, which need no lines of their own.
  const bool is_opened =
      ours.network.mode == NetworkRules::Mode::open && theirs.network.mode != NetworkRules::Mode::open;
  if (is_opened) found.push_back({"opens the network to every host"});
  for (const auto& [kind, entries, wording] : lists) {
    for (const auto& entry : is_opened&& kind != RuleKind::write && kind != RuleKind::outside ? Entries() : entries) {
      if (!allows(ours, kind, entry.value) || allows(theirs, kind, entry.value)) continue;
      const bool is_port = traits_of(kind).form == TargetForm::port;
      const std::string shown = !is_port             ? Rule(kind, entry.value).portable(site).target()
                                : entry.value == "0" ? "any port"
                                                     : "port " + entry.value;
      found.push_back({kind == RuleKind::socket && entry.value == "/" ? "allows every Unix socket"
                                                                      : text::replace_all(wording, "{}", shown),
                       {is_port && entry.value == "0" ? "" : entry.value, entry.origin}});
    }
  }
  for (const auto& entry : is_opened ? Entries() : theirs.network.denied) {
    if (allows(ours, RuleKind::host, entry.value)) found.push_back({"no longer denies the host " + entry.value});
  }
  for (const auto& entry : ours.files.readable) {
    const std::string place = glob::example_of(entry.value);
    if (!entry.is_built_in() && ours.files.read(place).allowed && !theirs.files.read(place).allowed) {
      found.push_back({"allows reading " + site.portable(entry.value), entry});
    }
  }
  for (const auto& system : ours.systems_granted()) {
    if (!text::is_one_of(system, theirs.systems)) found.push_back({"allows " + system});
  }
  for (const auto& entry : ours.escapes.excluded) {
    const auto lists_it = [&](const Entries& entries) {
      return covering(entries, TargetForm::command, entry.value) != nullptr;
    };
    if (lists_it(theirs.escapes.excluded) && lists_it(theirs.escapes.asked) && !lists_it(ours.escapes.asked))
      found.push_back({fmt::format("runs `{}` outside the sandbox without its ask rule", entry.value), entry});
  }
  if (ours.escapes.retry && !theirs.escapes.retry)
    found.push_back({"lets the agent retry a command outside the sandbox"});
  return found;
}

std::vector<Difference> guards_lacking(const Setup& setup, const Setup& other, const Policy& guards, const Site& site) {
  std::vector<Difference> found;
  for (const auto& guard : guards.rules()) {
    if (guard.kind() == RuleKind::deny_env) {
      const std::string name = glob::example_of(guard.target());
      if (other.enforced.unsets(name) && !setup.enforced.unsets(name)) {
        found.push_back({"leaves the variable " + guard.target() + " set", {}, guard.portable_id()});
      }
    }
    if (guard.kind() != RuleKind::deny_read && guard.kind() != RuleKind::deny_write) continue;
    const std::string verb = guard.kind() == RuleKind::deny_read ? "read " : "write ";
    if (is_open(setup.enforced.files, guard, site) && !is_open(other.enforced.files, guard, site)) {
      found.push_back({"lets commands " + verb + guard.target(), {}, guard.portable_id()});
    } else if (setup.file_tools && other.file_tools && is_open(*setup.file_tools, guard, site) &&
               !is_open(*other.file_tools, guard, site)) {
      found.push_back({"lets the agent's file tools " + verb + guard.target(), {}, guard.portable_id()});
    }
  }
  return found;
}

Policy denials_of(const Setup& setup, const Site& site) {
  Policy denials;
  const auto add = [&](RuleKind kind, const Entries& entries) {
    for (const auto& entry : entries) {
      const std::string target = traits_of(kind).form == TargetForm::path ? site.portable(entry.value) : entry.value;
      if (!entry.is_built_in()) denials.add({kind, target, "", true});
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
