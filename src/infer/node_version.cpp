#include "infer/node_version.hpp"

#include "base/path.hpp"
#include "infer/values.hpp"

namespace sandcast::infer {
namespace {

// From the header that comes with Node, as "20.11". A version manager's shim has none beside it.
std::string installed_node_version(const Run& run) {
  const auto program = installed_program(run, "node");
  if (!program) return "";
  const std::string header = path::join(program->text, "../../include/node/node_version.h");
  return *run.inquiry.remember("version of " + header, [&] {
    const std::string content = run.disk().read(header).value_or("");
    Strings numbers;
    for (const auto line : text::lines(content)) {
      if (text::starts_with_any(line, {"#define NODE_MAJOR_VERSION ", "#define NODE_MINOR_VERSION "}))
        numbers.push_back(text::words(line).back());
    }
    return text::join(numbers, ".");
  });
}

}  // namespace

bool node_obeys_proxy_switch(const Run& run) {
  std::string version = installed_node_version(run);
  for (const Value& pinned : version.empty() ? shared_value(run, "@node-pin") : std::vector<Value>())
    version = pinned.text;
  const auto [first, rest] = cut(version, '.');
  const auto major = text::to_integer(first);
  // A pin with no minor number gets the newest.
  const auto minor = text::to_integer(cut(rest, '.').first);
  return !major || *major >= 24 || (*major == 22 && (!minor || *minor >= 21));
}

}  // namespace sandcast::infer
