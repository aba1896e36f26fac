#include "sandbox/linux/layout.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/path.hpp"
#include "model/wildcards.hpp"
#include "sandbox/linux/hard_links.hpp"

namespace sandcast::sandbox {
namespace {

constexpr int max_symlink_hops = 40;

// Where a path leads, and every name that had a say in it.
struct Trail {
  std::string real;
  Strings passed;  // before the end: folders (some perhaps missing), symlinks, or a file that bars the way
  bool barred = false;
};

// The sandbox has a /dev and a /proc of its own.
bool is_replaced(std::string_view place) {
  return path::is_within(place, "/dev") || path::is_within(place, "/proc");
}

class Planner {
 public:
  Planner(const Enforced& enforced, bool private_tmp) : private_tmp_(private_tmp) {
    const FileRules rules = with_wildcards_expanded(enforced.files, real_disk());
    real_.deepest_wins = rules.deepest_wins;
    for (const auto& entry : rules.writable) add_grant(entry, real_.writable);
    for (const auto& entry : rules.readable) add_grant(entry, real_.readable);
    for (const auto& entry : rules.read_only) add_guard(entry, real_.read_only, rules.writable);
    for (const auto& entry : rules.hidden) add_guard(entry, real_.hidden, rules.writable);
    for (const auto& entry : enforced.network.sockets) add_socket(entry);
    for (const auto& stand_in : enforced.stand_ins) {
      if (stand_in.path.empty()) layout_.stand_ins[follow(stand_in.hidden).real] = stand_in.content;
    }
    refuse_planted_links();
  }

  Layout plan(const std::string& cwd) {
    if (private_tmp_) points_.try_emplace(follow(cwd).real, false);
    for (const Entries* entries : {&real_.writable, &real_.readable, &real_.hidden}) {
      for (const auto& entry : *entries) more_than_write_guards_.insert(entry.value);
    }
    for (const auto& [place, is_file] : points_) consider(place, is_file);
    guard_hard_links();
    for (const auto& trail : guard_trails_) hold_in_place(trail);
    for (const auto& socket : sockets_) expose_socket(socket);
    layout_.pinned.assign(pinned_.begin(), pinned_.end());
    std::stable_sort(layout_.layers.begin(), layout_.layers.end(),
                     [](const Layer& a, const Layer& b) { return a.path < b.path; });
    return std::move(layout_);
  }

 private:
  FileKind kind_of(const std::string& place) {
    const auto [known, is_new] = kinds_.try_emplace(place);
    if (is_new) known->second = real_disk().entry_kind(place);
    return known->second;
  }

  // Unlike Disk::resolve, this remembers the way.
  Trail follow(const std::string& place) {
    Trail trail{"/"};
    std::string rest = place;
    for (int hops = 0; !rest.empty() && !trail.barred;) {
      const auto slash = rest.find('/');
      const std::string name = rest.substr(0, slash);
      rest = slash == std::string::npos ? "" : rest.substr(slash + 1);
      if (name.empty()) continue;
      const std::string next = path::join(trail.real, name);
      const FileKind kind = kind_of(trail.real) == FileKind::missing ? kinds_[next] : kind_of(next);
      if (kind == FileKind::symlink || !rest.empty()) trail.passed.push_back(next);
      if (kind == FileKind::symlink) {
        const std::string target = real_disk().link_target(next).value_or("");
        if (path::is_absolute(target)) trail.real = "/";
        rest = rest.empty() ? target : target + "/" + rest;
        trail.barred = ++hops > max_symlink_hops;
      } else {
        trail.real = next;
        trail.barred = !rest.empty() && kind != FileKind::directory && kind != FileKind::missing;
      }
    }
    return trail;
  }

  void add_grant(const Entry& entry, Entries& resolved) {
    Trail trail = follow(entry.value);
    if (trail.barred || is_replaced(trail.real)) return;
    if (trail.real == "/" && &resolved == &real_.writable) {
      throw InputError(entry.origin.file, "makes the whole disk writable", "Grant the folders that are needed.");
    }
    resolved.push_back({trail.real});
    points_.try_emplace(trail.real, entry.is_file);
    grant_trails_.emplace_back(entry.value, std::move(trail));
  }

  void add_guard(const Entry& entry, Entries& resolved, const Entries& written_grants) {
    Trail trail = follow(entry.value);
    if (!trail.barred && !is_replaced(trail.real)) {
      resolved.push_back({trail.real});
      points_.insert_or_assign(trail.real, entry.is_file);
      // A grant may reopen part of a guard only if it says so, not because a link happens to lead above it.
      const auto says_so = [&](const Entry& grant) { return path::is_within(grant.value, entry.value); };
      if (trail.real != entry.value && std::none_of(written_grants.begin(), written_grants.end(), says_so)) {
        std::erase_if(real_.writable, [&](const Entry& grant) { return path::is_within(grant.value, trail.real); });
      }
    }
    guard_trails_.push_back(std::move(trail));
  }

  void add_socket(const Entry& entry) {
    Trail trail = follow(entry.value);
    if (trail.barred) return;
    layout_.sockets.push_back(trail.real);
    if (kind_of(trail.real) == FileKind::other) sockets_.push_back(trail.real);
    for (const auto& name : trail.real == "/" ? Strings() : real_disk().list(trail.real)) {
      if (kind_of(trail.real + "/" + name) == FileKind::other) sockets_.push_back(trail.real + "/" + name);
    }
    grant_trails_.emplace_back(entry.value, std::move(trail));
  }

  // An earlier command could have put a link where a grant is, to have it lead anywhere on the next run.
  void refuse_planted_links() {
    for (const auto& [written, trail] : grant_trails_) {
      const std::string& real = trail.real;
      const auto granted_plainly = [&](const auto& other) {
        return other.first == other.second.real && path::is_within(real, other.first);
      };
      for (const auto& name : trail.passed) {
        if (kind_of(name) != FileKind::symlink || !real_.write(path::parent(name)).allowed) continue;
        if (kind_of(real) != FileKind::other &&
            std::any_of(grant_trails_.begin(), grant_trails_.end(), granted_plainly)) {
          continue;
        }
        throw InputError(written,
                         "is granted, but leads through the link " + name + ", which a command could have made",
                         "Remove the link, or grant " + real + " in its place if you mean that.");
      }
    }
  }

  Access access_around(const std::string& place) const {
    const Layer* layer = layer_at(layout_.layers, path::parent(place));
    return layer != nullptr ? layer->access : Access::read_only;
  }

  // Whether a private /tmp would lose this path, as no layer below /tmp holds it.
  bool needs_carrying(const std::string& place) const {
    if (!private_tmp_ || !path::is_within(place, "/tmp") || place == "/tmp") return false;
    const Layer* layer = layer_at(layout_.layers, place);
    return layer == nullptr || layer->path == "/tmp";
  }

  bool has_grant_below(const std::string& place) const {
    return std::any_of(real_.writable.begin(), real_.writable.end(), [&](const Entry& grant) {
      return grant.value != place && path::is_within(grant.value, place) && real_.write(grant.value).allowed;
    });
  }

  void consider(const std::string& place, bool is_file) {
    Layer layer{.path = place, .around = access_around(place), .absent = kind_of(place) == FileKind::missing};
    // Most points are write guards where nothing can be written anyway.
    if (layer.around != Access::writable && !more_than_write_guards_.contains(place)) return;
    layer.access = real_.write(place).allowed  ? Access::writable
                   : real_.read(place).allowed ? Access::read_only
                                               : Access::hidden;
    if (layer.access == layer.around && (layer.absent || !needs_carrying(place))) return;
    layer.is_guard = layer.access < layer.around;
    layer.is_folder = layer.absent ? !is_file : kind_of(place) == FileKind::directory;
    if (layer.absent && layer.access != Access::writable) {
      const bool holds_grant = has_grant_below(place);
      if (layer.around != Access::writable && !holds_grant) {
        if (layer.access == Access::hidden) layout_.absent_secrets.push_back(place);
        return;
      }
      layer.is_folder = layer.is_folder || holds_grant;
    }
    layout_.layers.push_back(std::move(layer));
  }

  // A second name for a guarded file would write straight through its read-only mount.
  void guard_hard_links() {
    Strings files;
    Strings writable;
    for (const auto& layer : layout_.layers) {
      if (layer.access == Access::writable) writable.push_back(layer.path);
      if (!layer.is_guard || !layer.is_folder || layer.absent) continue;
      for (const auto& name : real_disk().list(layer.path)) files.push_back(layer.path + "/" + name);
    }
    for (const auto& trail : guard_trails_) {
      if (kind_of(trail.real) == FileKind::file && !real_.write(trail.real).allowed) files.push_back(trail.real);
    }
    for (const auto& link : find_hard_links(files, writable)) {
      if (!real_.write(link.other_name).allowed) continue;
      const Access access = real_.read(link.file).allowed ? Access::read_only : Access::hidden;
      std::erase_if(layout_.layers, [&](const Layer& layer) { return layer.path == link.other_name; });
      layout_.layers.push_back({link.other_name, access, access_around(link.other_name), false, true});
      guard_trails_.push_back(follow(link.other_name));
    }
  }

  // Otherwise `mv .git x` would take the guards along, and leave their names free.
  void hold_in_place(const Trail& trail) {
    for (const auto& name : trail.passed) {
      if (!passed_.insert(name).second || access_around(name) != Access::writable || is_replaced(name)) continue;
      const FileKind kind = kind_of(name);
      if (kind == FileKind::directory || kind == FileKind::missing) {
        pinned_.insert(name);
      } else if (const Layer* layer = layer_at(layout_.layers, name); layer->path != name) {
        layout_.layers.push_back({name, Access::writable, Access::writable, false, true});
      }
    }
  }

  // The mediator lets a granted socket through only on a read-only mount, where no other can be given its name.
  void expose_socket(const std::string& socket) {
    const Layer* layer = layer_at(layout_.layers, socket);
    const Access around = access_around(socket);
    if (is_replaced(socket) || (layer != nullptr && layer->path == socket)) return;
    if (around != Access::read_only || private_tmp_) {
      layout_.layers.push_back({socket, Access::read_only, around, false});
    }
  }

  bool private_tmp_;
  FileRules real_;
  std::map<std::string, FileKind> kinds_;
  std::map<std::string, bool> points_;  // where access may change, and whether it is meant to be a file
  std::vector<std::pair<std::string, Trail>> grant_trails_;
  std::vector<Trail> guard_trails_;
  Strings sockets_;
  std::set<std::string> more_than_write_guards_;
  std::set<std::string> passed_;
  std::set<std::string> pinned_;
  Layout layout_;
};

}  // namespace

Layout plan_layout(const Enforced& enforced, const std::string& cwd, bool private_tmp) {
  return Planner(enforced, private_tmp).plan(cwd);
}

const Layer* layer_at(const std::vector<Layer>& layers, std::string_view path) {
  const Layer* deepest = nullptr;
  for (const auto& layer : layers) {
    const bool deeper = deepest == nullptr || layer.path.size() > deepest->path.size();
    if (deeper && path::is_within(path, layer.path)) deepest = &layer;
  }
  return deepest;
}

}  // namespace sandcast::sandbox
