// Whether sandcast, and so an agent started beside it, already runs in a container or a throwaway machine.
#pragma once

#include <optional>

#include "audit/finding.hpp"
#include "base/disk.hpp"
#include "model/site.hpp"

namespace sandcast::audit {

struct Enclosure {
  std::string what;  // "a container"
  std::string sign;  // the file or variable that shows it
  bool is_dev_container = false;
  bool own_kernel = false;
};

// Nothing on an ordinary machine, and for a home that is not this process's own.
std::optional<Enclosure> enclosure_of(const Site& site, const Disk& disk);

}  // namespace sandcast::audit
