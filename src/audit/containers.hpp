// What a project's dev container and Compose files pass from the host into their containers.
#pragma once

#include "audit/finding.hpp"
#include "base/disk.hpp"
#include "model/policy.hpp"

namespace sandcast::audit {

struct Containers {
  Strings files;  // those that were found
  bool has_dev_container = false;
  bool own_kernel = false;  // the dev container asks for gVisor or a microVM
  Findings dev_container{"Dev container"};
  Findings compose{compose_subject};
};

Containers review_containers(const Site& site, const Disk& disk, const Policy& guards);

}  // namespace sandcast::audit
