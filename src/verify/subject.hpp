// Which configs are put to the test.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/study.hpp"
#include "verify/verify.hpp"

namespace sandcast::verify {

struct Subject {
  const targets::Target* target = nullptr;
  // The applied config by its original paths, without anything that would start the user's hooks or servers.
  // Empty when the proposal is tested.
  std::map<std::string, std::string> files;
  Policy policy;              // fitted to the original site
  bool switched_off = false;  // the files hold sandbox settings, but the client would run commands unconfined
  Strings notes;
};

std::vector<Subject> subjects_of(const analysis::Study& study, const Request& request);

}  // namespace sandcast::verify
