#include "model/enforced.hpp"

#include <algorithm>
#include <array>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "model/host.hpp"

namespace sandcast {
namespace {

constexpr std::array file_lists{&FileRules::writable, &FileRules::read_only, &FileRules::hidden, &FileRules::readable};

// Of equally deep ones, the first.
const Entry* deepest_covering(const Entries& entries, std::string_view path, const PathIndex* index = nullptr,
                              bool wildcards_stop = false) {
  const Entry* deepest = nullptr;
  const auto consider = [&](const Entry& entry) {
    if (!path_covers(entry.value, path)) return;
    if (wildcards_stop && !path::is_within(path, entry.value) && !glob::matches_path(entry.value, path)) return;
    const int deeper = deepest == nullptr ? 1 : path::depth(entry.value) - path::depth(deepest->value);
    if (deeper > 0 || (deeper == 0 && &entry < deepest)) deepest = &entry;
  };
  if (index != nullptr) {
    index->for_each_near(path, [&](std::size_t number) { consider(entries.at(number)); });
  } else {
    std::for_each(entries.begin(), entries.end(), consider);
  }
  return deepest;
}

// A wildcard denial is never reopened: it names files wherever they lie.
bool reopens(const Entry* grant, const Entry* denial) {
  if (grant == nullptr || (glob::has_wildcard(denial->value) && !path::is_within(grant->value, denial->value))) {
    return false;
  }
  return path::depth(grant->value) > path::depth(denial->value);
}

Decision allowed_by(const Entry* entry) {
  return {entry != nullptr, entry};
}

// Some clients get through a proxy only if the sandbox names it in their way.
bool is_about_proxy(std::string_view facility) {
  return facility.ends_with("-proxy");
}

}  // namespace

const Entry* covering(const Entries& entries, TargetForm form, std::string_view target) {
  const auto found = std::find_if(entries.begin(), entries.end(),
                                  [&](const Entry& entry) { return covers(form, entry.value, target); });
  return found == entries.end() ? nullptr : &*found;
}

CommandPatterns::CommandPatterns(const Entries& entries) {
  for (const auto& entry : entries) sorted_.push_back(entry.value);
  std::sort(sorted_.begin(), sorted_.end());
}

bool CommandPatterns::cover(std::string_view command) const {
  const Strings wanted = sorted_.empty() ? Strings() : patterns_covering(command);
  return std::any_of(wanted.begin(), wanted.end(), [&](const std::string& pattern) {
    return std::binary_search(sorted_.begin(), sorted_.end(), pattern);
  });
}

void FileRules::index() {
  indexes.all.assign(file_lists.size(), {});
  for (std::size_t i = 0; i < file_lists.size(); ++i) {
    for (const auto& entry : this->*file_lists.at(i)) indexes.all[i].add(entry.value);
  }
}

const Entry* FileRules::deepest(Entries FileRules::*list, std::string_view path) const {
  if ((this->*list).empty()) return nullptr;
  const auto position =
      static_cast<std::size_t>(std::find(file_lists.begin(), file_lists.end(), list) - file_lists.begin());
  return deepest_covering(this->*list, path, indexes.all.empty() ? nullptr : &indexes.all[position],
                          wildcard_grants_stop && list == &FileRules::writable);
}

Decision FileRules::read(std::string_view path) const {
  const Entry* denial = deepest(&FileRules::hidden, path);
  if (denial == nullptr) return {true, nullptr};
  const Entry* exception = deepest(&FileRules::readable, path);
  if (exception != nullptr && path::depth(exception->value) >= path::depth(denial->value)) return {true, exception};
  const Entry* grant = deepest_wins ? deepest(&FileRules::writable, path) : nullptr;
  return reopens(grant, denial) ? Decision{true, grant} : Decision{false, denial};
}

Decision FileRules::write(std::string_view path) const {
  if (const Decision seen = read(path); !seen.allowed) return seen;
  const Entry* grant = deepest(&FileRules::writable, path);
  const Entry* denial = deepest(&FileRules::read_only, path);
  if (denial != nullptr && !(deepest_wins && reopens(grant, denial))) return {false, denial};
  return {grant != nullptr, grant};
}

Decision NetworkRules::host(std::string_view name, int port) const {
  if (mode != Mode::listed) return {mode == Mode::open, nullptr};
  for (const auto& entry : denied) {
    if (host_matches(entry.value, name, port)) return {false, &entry};
  }
  for (const auto& entry : allowed) {
    if (host_matches(entry.value, name, port)) return {true, &entry};
  }
  return {};
}

Decision NetworkRules::listening(std::string_view port) const {
  return allowed_by(covering(listen, TargetForm::port, port));
}

Decision NetworkRules::connecting(std::string_view port) const {
  return allowed_by(covering(connect, TargetForm::port, port));
}

Decision NetworkRules::socket(std::string_view path) const {
  return allowed_by(deepest_covering(sockets, path));
}

Decision Companion::allows(std::string_view forge_target) const {
  return allowed_by(covering(forge, TargetForm::forge, forge_target));
}

Decision Companion::carries(std::string_view port) const {
  const Entry* own = covering(published, TargetForm::port, port);
  return allowed_by(own != nullptr ? own : covering(connect, TargetForm::port, port));
}

bool Companion::serves(Service service) const {
  return service != Service::none && covering(services, TargetForm::service, traits_of(service).name) != nullptr;
}

void Enforced::meet(std::initializer_list<std::string_view> facilities) {
  for (const auto facility : facilities) text::add_once(systems, facility);
}

bool Enforced::meets(std::string_view facility) const {
  return text::is_one_of(facility, systems) || (is_about_proxy(facility) && network.mode == NetworkRules::Mode::open);
}

Strings Enforced::systems_granted() const {
  Strings granted = systems;
  std::erase_if(granted, [](const auto& name) {
    return is_about_proxy(name) || text::is_one_of(name, {"socket-pair", "network-interfaces"});
  });
  return granted;
}

Decision Enforced::read(std::string_view path) const {
  const Decision added = companion.files.read(path);
  return added.allowed ? files.read(path) : added;
}

Decision Enforced::write(std::string_view path) const {
  const Decision added = companion.files.write(path);
  return added.entry != nullptr ? added : files.write(path);
}

Decision Enforced::allows(const Rule& grant) const {
  switch (grant.kind()) {
    case RuleKind::host: return network.host(grant.endpoint().host, grant.endpoint().port);
    case RuleKind::write: return files.write(grant.target());
    case RuleKind::forge: return companion.allows(grant.target());
    case RuleKind::companion: return allowed_by(covering(companion.services, grant.form(), grant.target()));
    case RuleKind::dotenv: return files.read(grant.target());
    case RuleKind::listen: return network.listening(grant.target());
    case RuleKind::connect: {
      const Entry* carried = covering(companion.connect, grant.form(), grant.target());
      return carried != nullptr ? allowed_by(carried) : network.connecting(grant.target());
    }
    case RuleKind::socket: return network.socket(grant.target());
    case RuleKind::outside: return allowed_by(covering(escapes.excluded, grant.form(), grant.target()));
    default: return {};
  }
}

PathGuards::PathGuards(const Policy& policy, const Site& site)
    : hiding_(policy.of(RuleKind::deny_read)), protecting_(policy.of(RuleKind::deny_write)) {
  for (const auto& guard : hiding_)
    files_.hidden.push_back({guard.absolute_target(site), Origin::Kind::policy, guard.is_file});
  for (const auto& guard : protecting_)
    files_.read_only.push_back({guard.absolute_target(site), Origin::Kind::policy, guard.is_file});
  files_.index();
}

const Rule* PathGuards::against(NeedKind kind, std::string_view path) const {
  if (kind != NeedKind::read && kind != NeedKind::write) return nullptr;
  if (const Entry* entry = files_.deepest(&FileRules::hidden, path))
    return &hiding_[static_cast<std::size_t>(entry - files_.hidden.data())];
  const Entry* entry = kind == NeedKind::write ? files_.deepest(&FileRules::read_only, path) : nullptr;
  return entry != nullptr ? &protecting_[static_cast<std::size_t>(entry - files_.read_only.data())] : nullptr;
}

}  // namespace sandcast
