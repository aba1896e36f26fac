// The command's system-call filter, and the Landlock domain that backs it where the kernel has one.
#pragma once

#include <linux/filter.h>

#include <vector>

#include "base/unique_fd.hpp"

namespace sandcast::sandbox {

class Filter {
 public:
  // `mediated`: connect() and listen() go to the mediator. Otherwise no Unix socket can be made, but for pairs.
  explicit Filter(bool mediated);

  // Confines this process for good. `notifications` gets the mediator's end. False, with errno set, on failure.
  // Does not allocate.
  bool install(UniqueFd& notifications);

 private:
  bool enter_landlock() const;

  bool mediated_;
  long landlock_abi_;
  std::vector<sock_filter> program_;
};

}  // namespace sandcast::sandbox
