// The mount calls that build the sandbox's view, as a list. It is made ahead, because the process that runs it was
// forked from one that may have threads, and so must not allocate.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sandbox/linux/layout.hpp"

namespace sandcast::sandbox {

// For O_PATH. Fails at a symlink on the way; a last one is opened itself.
int open_without_links(const char* path);

class MountScript {
 public:
  MountScript();

  // Copies the mounts at and below `path`, to be attached once. No symlink on the way is followed.
  std::size_t take(const std::string& path);
  void attach(std::size_t taken, const std::string& path);
  // Relative paths in `options` start at `folder`.
  void mount_overlay(const std::string& path, const std::string& folder, const std::string& options);
  // A file that exists only in the sandbox; returns its path there.
  std::string add_file(const std::string& name, std::string content);

  // Appends the rest: a read-only root, a /dev and a /proc of its own, and the layers.
  void build(const Layout& layout, bool shares_terminal);

  // In place of all the above, for a sandbox that runs: mounts these guards of `layout`, and pins its folders anew.
  void rebuild(const Layout& layout, const std::vector<Layer>& guards);
  // After that: covers a file that add_file() made, if it did, with another.
  void replace_file(const std::string& name, std::string content);

  struct Failure {
    std::size_t step = 0;
    int error = 0;  // 0: none
  };
  // In the new namespaces. Does not allocate.
  Failure run();
  [[noreturn]] void report(Failure failure) const;

 private:
  enum class Op : std::uint8_t { take, attach, pin, seal, mount, unmount, enter, make_folder, make_file, make_link };
  struct Step {
    Op op = Op::take;
    std::string path;
    std::string argument;  // a file system's type, a link's target, or a file's content
    std::string options;
    unsigned long flags = 0;  // mount flags or attributes, or a mode
    std::size_t slot = 0;
    bool if_there = false;  // a missing path is no failure
  };

  bool perform(const Step& step);
  void attach_read_only(std::size_t taken, const std::string& path);
  void pin(const Layout& layout);
  void build_dev(const std::vector<std::pair<std::size_t, std::string>>& devices);
  std::string make_mask(const Layout& layout, const Layer& layer, const char* folder);
  void attach_layer(std::size_t taken, const Layer& layer);

  std::vector<Step> steps_;
  std::vector<Step> own_files_;  // made once there is a /dev to hold them
  std::vector<int> slots_;
};

}  // namespace sandcast::sandbox
