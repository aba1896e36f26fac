#include "companion/sessions.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/disk.hpp"
#include "base/files.hpp"
#include "base/path.hpp"

namespace sandcast::companion {

bool sign_in(const std::string& folder, const Process& agent) {
  const std::string path = fmt::format("{}/sessions/{}-{}", folder, agent.pid, agent.started);
  if (::utimensat(AT_FDCWD, path.c_str(), nullptr, 0) == 0) return false;
  make_directories(path::parent(path), 0700);
  const UniqueFd made(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  return true;
}

std::vector<Process> agents_in(const std::string& folder, Millis since) {
  std::vector<Process> agents;
  for (const auto& name : real_disk().list(folder + "/sessions")) {
    const std::string path = fmt::format("{}/sessions/{}", folder, name);
    const auto dash = name.find('-');
    const Process agent{static_cast<int>(text::to_integer(name.substr(0, dash)).value_or(0)), name.substr(dash + 1)};
    struct stat facts {};
    if (agent.is_running() && ::stat(path.c_str(), &facts) == 0 && Millis{facts.st_mtime} * 1000 >= since) {
      agents.push_back(agent);
    } else {
      ::unlink(path.c_str());
    }
  }
  return agents;
}

UniqueFd private_lock(const std::string& path) {
  return UniqueFd(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0200));
}

UniqueFd take_lock(const std::string& folder) {
  UniqueFd lock = private_lock(folder + "/lock");
  return ::flock(lock.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(lock) : UniqueFd();
}

UniqueFd open_doorbell(const std::string& folder) {
  return UniqueFd(::open(doorbell_in(folder).c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
}

}  // namespace sandcast::companion
