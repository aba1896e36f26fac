#include "sandbox/environment.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/path.hpp"

namespace sandcast::sandbox {
namespace {

Strings assignments(const Environment& environment) {
  Strings words;
  for (const auto& [name, value] : environment) words.push_back(name + "=" + value);
  return words;
}

// Git refuses to run when one of its numbered settings is missing, as one that held a password now is.
void renumber_git_settings(Environment& environment) {
  const auto count = text::to_integer(value_of(environment, "GIT_CONFIG_COUNT")).value_or(0);
  if (count < 1 || count > 10'000) return;
  int kept = 0;
  for (int i = 0; i < count; ++i) {
    const auto key = environment.extract(fmt::format("GIT_CONFIG_KEY_{}", i));
    const auto value = environment.extract(fmt::format("GIT_CONFIG_VALUE_{}", i));
    if (key.empty() || value.empty()) continue;
    environment[fmt::format("GIT_CONFIG_KEY_{}", kept)] = key.mapped();
    environment[fmt::format("GIT_CONFIG_VALUE_{}", kept++)] = value.mapped();
  }
  environment["GIT_CONFIG_COUNT"] = std::to_string(kept);
}

bool lower_limit(int resource, std::uint64_t soft, std::uint64_t hard) {
  rlimit limit{};
  if (soft == 0) return true;
  if (::getrlimit(resource, &limit) != 0) return false;
  limit = {std::min<rlim_t>(soft, limit.rlim_max), std::min<rlim_t>(hard, limit.rlim_max)};
  return ::setrlimit(resource, &limit) == 0;
}

}  // namespace

Environment command_environment(const Enforced& enforced, const Environment& ours, int proxy_port) {
  Environment environment = ours;
  std::erase_if(environment, [&](const auto& variable) {
    // The user's own proxy variables lead nowhere from inside, and may hold a password.
    return text::lower(variable.first).ends_with("_proxy") || enforced.unsets(variable.first);
  });
  renumber_git_settings(environment);
  const std::string address = "://127.0.0.1:" + std::to_string(proxy_port);
  const auto set_both_cases = [&](const char* name, const std::string& value) {
    environment[name] = environment[text::lower(name)] = value;
  };
  // ALL_PROXY names the HTTP side too: some clients refuse to start when it names SOCKS and they lack support.
  for (const char* name : {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}) set_both_cases(name, "http" + address);
  set_both_cases("NO_PROXY", "localhost,127.0.0.1,::1");
  for (const auto& [name, value, appends] : enforced.set_env) {
    const std::string before = appends && !environment[name].empty() ? environment[name] + " " : "";
    environment[name] = before + text::replace_all(value, "{proxy_port}", std::to_string(proxy_port));
  }
  environment["SANDCAST_SOCKS_PROXY"] = "socks5h" + address;
  environment["SANDCAST_SANDBOX"] = "1";
  environment["TMPDIR"] = enforced.tmpdir;
  return environment;
}

void write_stand_in_copies(const Enforced& enforced) {
  for (const auto& stand_in : enforced.stand_ins) {
    if (stand_in.path.empty() || real_disk().read(stand_in.path) == stand_in.content) continue;
    make_directories(path::parent(stand_in.path), 0700);
    write_atomically(stand_in.path, stand_in.content, 0600);
  }
}

ExecList::ExecList(Strings words) : words_(std::move(words)) {
  for (auto& word : words_) pointers_.push_back(word.data());
  pointers_.push_back(nullptr);
}

ExecList::ExecList(const Environment& environment) : ExecList(assignments(environment)) {}

bool apply_limits(const Limits& limits) {
  // RLIMIT_DATA, unlike RLIMIT_AS, spares the address space that V8, Go and Java reserve and never use.
  // The second between the two CPU limits lets SIGXCPU, which names the cause, arrive before SIGKILL.
  // The sandbox's first process counts towards RLIMIT_NPROC, and is none of the command's.
  const std::uint64_t processes = limits.processes == 0 ? 0 : limits.processes + 1;
  return lower_limit(RLIMIT_NPROC, processes, processes) &&
         lower_limit(RLIMIT_DATA, limits.memory_bytes, limits.memory_bytes) &&
         lower_limit(RLIMIT_CPU, limits.cpu_seconds, limits.cpu_seconds + 1);
}

}  // namespace sandcast::sandbox
