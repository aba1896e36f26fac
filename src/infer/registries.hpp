// Where packages come from. Companies use mirrors, so the npm, yarn, apt and conda hosts are found in the user's own
// set-up and never assumed.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace sandcast::infer {

class Run;
struct Value;

// What holds when no file or variable names a registry. Safe to share between threads.
class DefaultRegistries {
 public:
  DefaultRegistries(Environment given, Environment asking_environment)
      : given_(std::move(given)), asking_environment_(std::move(asking_environment)) {}

  // From --registry; empty when it was not given.
  std::string given(std::string_view tool) const { return value_of(given_, tool); }
  // Asks the installed tool, at most once, and never a copy within `project`.
  Strings ask(const std::string& tool, const std::string& project) const;

  void note_unanswered(std::string_view tool) const;
  Strings unanswered() const;

 private:
  Environment given_;
  Environment asking_environment_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Strings> answers_;
  mutable std::set<std::string> unanswered_;
};

// The registry that this run of `tool` would use. When it is `required`, the installed tool is asked as a last
// resort, and having no answer is recorded as unknown.
std::vector<Value> registry_urls(const Run& run, const std::string& tool, bool required);

}  // namespace sandcast::infer
