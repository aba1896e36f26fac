#include "sandbox/linux/restore.hpp"

#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/placeholder.hpp"
#include "sandbox/linux/git_excludes.hpp"
#include "sandbox/linux/mounts.hpp"
#include "sandbox/linux/namespaces.hpp"
#include "sandbox/linux/processes.hpp"

namespace sandcast::sandbox {
namespace {

bool is_gone(const std::string& place) {
  return real_disk().entry_kind(place) == FileKind::missing;
}

bool is_blank(const std::string& place) {
  const FileKind kind = real_disk().entry_kind(place);
  if (kind != FileKind::directory) return kind == FileKind::missing || is_placeholder_file(place);
  return ::access(place.c_str(), R_OK) == 0 && real_disk().list(place).empty();
}

// The nearest layer that is no guard: what gives the access that is left when the guards are off.
const Layer* grant_around(const Layout& layout, const std::string& place) {
  const Layer* layer = layer_at(layout.layers, path::parent(place));
  while (layer != nullptr && layer->is_guard) layer = layer_at(layout.layers, path::parent(layer->path));
  return layer != nullptr && layer->access == Access::writable ? layer : nullptr;
}

}  // namespace

std::optional<LostGuard> Restorer::find_planted_link(const Strings& lifted) const {
  for (const auto& guard : lifted) {
    for (auto at = guard; grant_around(guards.layout, at) != nullptr; at = path::parent(at)) {
      if (real_disk().entry_kind(at) == FileKind::symlink)
        return LostGuard{guard, job.site.portable(at) + " is now a link, which the command could have made"};
    }
  }
  return std::nullopt;
}

// Grants are mounted once. A new plan holds for the sandbox only if those with guards in them are what they were.
std::optional<LostGuard> Restorer::find_lost_grant(const Layout& planned, const Strings& lifted) const {
  for (const auto& layer : guards.layout.layers) {
    const Layer* grant = layer.is_guard ? grant_around(guards.layout, layer.path) : nullptr;
    const Layer* now = grant != nullptr ? layer_at(planned.layers, grant->path) : nullptr;
    if (grant != nullptr && (now == nullptr || now->path != grant->path || now->absent ||
                             now->access != Access::writable || !guards.is_mounted(grant->path))) {
      return LostGuard{layer.path, "the writable folder " + job.site.portable(grant->path) + " has gone"};
    }
    for (const auto& guard : layer.is_guard ? Strings() : lifted) {
      if (path::is_within(layer.path, guard) && !is_gone(guard))
        return LostGuard{guard, "the granted " + job.site.portable(layer.path) + " lies in it"};
    }
  }
  return std::nullopt;
}

// A mount does not reach a descriptor that was opened before it.
std::optional<LostGuard> Restorer::find_writer(const Strings& restored) const {
  std::optional<LostGuard> lost;
  for_each_process(guards.mount_namespace, init, [&](pid_t process) {
    const std::string folder = ProcPath(process, "fd").get();
    for (const auto& name : real_disk().list(folder)) {
      const std::string handle = path::join(folder, name);
      struct stat status {};
      if (::lstat(handle.c_str(), &status) != 0 || (status.st_mode & S_IWUSR) == 0) continue;
      const std::string file = real_disk().link_target(handle).value_or("");
      for (const auto& guard : restored) {
        if (path::is_within(file, guard)) lost = LostGuard{guard, "the command has it open for writing"};
      }
    }
  });
  return lost;
}

void Restorer::mount(const Layout& before, const std::vector<Layer>& layers) const {
  MountScript script;
  script.rebuild(guards.layout, layers);
  update_excludes(before, guards.layout, job.site, script);
  const UniqueFd owner(::ioctl(guards.mount_namespace.get(), NS_GET_USERNS));
  const pid_t mounter = clone_process(0);
  if (mounter == 0) {
    const bool is_inside =
        ::setns(owner.get(), CLONE_NEWUSER) == 0 && ::setns(guards.mount_namespace.get(), CLONE_NEWNS) == 0;
    exit_now(is_inside ? script.run().error : errno);
  }
  int status = 0;
  if (mounter < 0) throw SystemError("mount it", errno);
  // Where SIGCHLD is ignored there is no status; the guards are looked at again in any case.
  TEMP_FAILURE_RETRY(::waitpid(mounter, &status, 0));
  if (status != 0) throw SystemError("mount it", WIFEXITED(status) ? WEXITSTATUS(status) : EINTR);
}

std::vector<Exposure> Restorer::exposures(const Strings& places) const {
  std::vector<Exposure> exposed;
  for (const auto& place : places) {
    if (!is_blank(place)) exposed.push_back({place, grant_around(guards.layout, place) != nullptr});
  }
  return exposed;
}

std::optional<LostGuard> Restorer::restore(std::vector<Exposure>& exposed) const {
  // Whatever changes the files outside may still be at work, and take away what is about to be mounted on.
  constexpr int most_failures = 5;
  std::string problem = "it keeps changing";
  Strings restored;  // by any attempt
  Strings lifted = guards.lifted();
  if (lifted.empty()) return std::nullopt;
  const std::string first = lifted[0];
  for (int failures = 0; failures < most_failures; ++failures) {
    // Git and editors remove a file and then create it, and would find a placeholder in their way.
    if (failures > 0 || std::ranges::any_of(lifted, is_gone)) events.wait_for_quiet();
    lifted = guards.lifted();
    if (auto lost = find_planted_link(lifted)) return lost;
    const Layout before = guards.layout;
    try {
      placeholders.reopen();
      Layout planned = plan_layout(enforced, job.cwd, job.ephemeral);
      if (auto lost = find_lost_grant(planned, lifted)) return lost;
      std::erase_if(planned.layers, [](const Layer& layer) { return layer.absent && !layer.is_guard; });
      placeholders.provide(planned, enforced.placeholders.files, job.site);
      guards.layout = std::move(planned);

      std::vector<Layer> layers;
      for (const auto& layer : guards.layout.layers) {
        if (!guards.is_lifted(layer)) continue;
        layers.push_back(layer);
        text::add_once(restored, layer.path);
      }
      if (auto lost = find_planted_link(restored)) return lost;
      mount(before, layers);
      if (auto lost = find_writer(restored)) return lost;
      for (const auto& exposure : exposures(restored)) {
        if (std::ranges::find(exposed, exposure) == exposed.end()) exposed.push_back(exposure);
      }
      // What is lifted after this is a new matter, which the next warden finds.
      if (std::ranges::none_of(layers, [&](const Layer& layer) { return guards.is_lifted(layer); }))
        return std::nullopt;
    } catch (const std::exception& error) {
      problem = error.what();
      guards.layout = before;
    }
  }
  return LostGuard{first, problem};
}

}  // namespace sandcast::sandbox
