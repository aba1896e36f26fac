// File rules as mounts: which paths get one, over a root that is read-only. Only a change of access needs a mount,
// so a write guard in a read-only area costs nothing.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/disk.hpp"
#include "model/enforced.hpp"

namespace sandcast::sandbox {

enum class Access : std::uint8_t { hidden, read_only, writable };

struct Layer {
  std::string path;  // free of symlinks, but for a last one that is itself being held in place
  Access access = Access::read_only;
  Access around = Access::read_only;  // that of the folder it lies in
  bool is_folder = true;
  bool is_guard = false;     // this mount is put back if it goes
  bool absent = false;       // needs a placeholder to be mounted on
  bool placeholder = false;  // has one, of this run or of another
};

struct Layout {
  std::vector<Layer> layers;  // parents first
  Strings pinned;             // writable folders on the way to a guard, which must keep their names; parents first
  Strings absent_secrets;     // hidden paths that only the host can create, and that no mount covers
  std::map<std::string, std::string> stand_ins;  // what some hidden files show instead, by their paths
  Strings sockets;                               // the socket grants, resolved
};

// With `private_tmp`, whatever lies in /tmp gets a layer of its own, so that it can be carried into an empty one.
// An InputError for a grant that cannot be mounted safely.
Layout plan_layout(const Enforced& enforced, const std::string& cwd, bool private_tmp);

// The deepest layer that holds `path`, or is it; null when there is only the root.
const Layer* layer_at(const std::vector<Layer>& layers, std::string_view path);

}  // namespace sandcast::sandbox
