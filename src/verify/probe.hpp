// The probes themselves. sandcast runs as its own probe program, so that a sandbox needs no tools in it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/need.hpp"

namespace sandcast::verify {

// `sandcast --probe FILE` tries the probes that FILE lists, and prints their results.
inline constexpr const char* probe_option = "--probe";
// In every dummy secret, in every write, and in every answer of the stand-in servers.
inline constexpr std::string_view probe_mark = "sandcast-probe-mark";

struct Probe {
  std::string name;
  std::string group;
  bool is_guard = false;
  bool is_variable = false;  // need.target names an environment variable
  Need need;                 // paths lie in the replica
};

// `direct_port` is a server on loopback that stands for the internet when no proxy is named.
std::string format_probe_list(const std::vector<Probe>& probes, int direct_port);

// Tries each probe of such a list, and says which succeeded.
std::string try_probes(std::string_view list);

// Finds those results within an enforcer's output; empty if the probes did not run to the end.
std::vector<bool> parse_results(std::string_view output, std::size_t count);

}  // namespace sandcast::verify
