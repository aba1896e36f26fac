// The sandbox's processes and threads as the host numbers them. Nothing here allocates.
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdio>
#include <cstring>

#include "base/unique_fd.hpp"

namespace sandcast::sandbox {

class ProcPath {
 public:
  ProcPath(pid_t process, const char* name) { std::snprintf(text_.data(), text_.size(), "/proc/%d/%s", process, name); }
  const char* get() const { return text_.data(); }

 private:
  std::array<char, 64> text_{};
};

template <typename Visit>
void for_each_number_in(const char* folder, const Visit& visit) {
  const UniqueFd listing(::open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  alignas(dirent64) std::array<char, 8192> entries{};
  for (ssize_t size = 0; (size = ::getdents64(listing.get(), entries.data(), entries.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      at += entry->d_reclen;
      const char* name = entry->d_name;
      if (int number = 0; std::from_chars(name, name + std::strlen(name), number).ec == std::errc()) visit(number);
    }
  }
}

// All in the sandbox but `init`. They are known by its mount namespace, which none can leave.
template <typename Visit>
void for_each_process(const UniqueFd& mount_namespace, pid_t init, const Visit& visit) {
  struct stat sandbox {};
  struct stat self {};
  struct stat by_number {};
  // Should /proc be that of another PID namespace, its numbers mean other processes to us.
  if (::fstat(mount_namespace.get(), &sandbox) != 0 || ::stat("/proc/self/", &self) != 0 ||
      ::stat(ProcPath(::getpid(), "").get(), &by_number) != 0 || self.st_ino != by_number.st_ino) {
    return;
  }
  for_each_number_in("/proc", [&](pid_t process) {
    struct stat its {};
    if (process != init && ::stat(ProcPath(process, "ns/mnt").get(), &its) == 0 && its.st_ino == sandbox.st_ino)
      visit(process);
  });
}

}  // namespace sandcast::sandbox
