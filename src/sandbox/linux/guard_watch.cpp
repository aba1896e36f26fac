#include "sandbox/linux/guard_watch.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/path.hpp"
#include "sandbox/streams.hpp"

namespace sandcast::sandbox {
namespace {

enum class Seen : std::uint8_t { missing, bare, mounted };

Seen look_at(const UniqueFd& root, const std::string& place) {
  struct statx status {};
  constexpr int as_it_is = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH;
  if (::statx(root.get(), place.c_str() + 1, as_it_is, 0, &status) != 0) return Seen::missing;
  return (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0 ? Seen::mounted : Seen::bare;
}

}  // namespace

bool GuardWatch::is_mounted(const std::string& place) const {
  return look_at(root, place) == Seen::mounted;
}

bool GuardWatch::is_lifted(const Layer& layer) const {
  if (!layer.is_guard) return false;
  const Seen seen = look_at(root, layer.path);
  return seen == Seen::bare || (seen == Seen::missing && layer.around == Access::writable);
}

bool GuardWatch::all_hold() const {
  const auto has_appeared = [&](const std::string& secret) { return look_at(root, secret) != Seen::missing; };
  return std::ranges::none_of(layout.layers, [&](const Layer& layer) { return is_lifted(layer); }) &&
         std::ranges::none_of(layout.absent_secrets, has_appeared);
}

Strings GuardWatch::lifted() const {
  Strings places;
  if (!root) return places;
  for (const auto& layer : layout.layers) {
    if (is_lifted(layer)) places.push_back(layer.path);
  }
  for (const auto& secret : layout.absent_secrets) {
    if (look_at(root, secret) != Seen::missing) places.push_back(secret);
  }
  return places;
}

void GuardEvents::watch(const Layout& layout) {
  if (!inotify_) inotify_.reset(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  Strings places = layout.absent_secrets;
  for (const auto& layer : layout.layers) {
    if (!layer.is_guard) continue;
    places.push_back(layer.path);
    if (layer.placeholder && !layer.is_folder)
      ::inotify_add_watch(fd(), layer.path.c_str(), IN_MODIFY | IN_ATTRIB | IN_DONT_FOLLOW);
  }
  std::set<std::string> folders;
  for (auto& place : places) {
    for (; place != "/"; place = path::parent(place)) {
      names_.insert(path::basename(place));
      folders.insert(path::parent(place));
    }
  }
  for (const auto& folder : folders)
    ::inotify_add_watch(fd(), folder.c_str(), IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR | IN_DONT_FOLLOW);
}

GuardEvents::News GuardEvents::take() const {
  News news;
  alignas(inotify_event) std::array<char, 8192> events{};
  const ssize_t size = ::read(fd(), events.data(), events.size());
  for (ssize_t at = 0; at < size;) {
    const auto* event = reinterpret_cast<const inotify_event*>(events.data() + at);
    at += static_cast<ssize_t>(sizeof *event + event->len);
    news.of_placeholder = news.of_placeholder || (event->mask & (IN_MODIFY | IN_ATTRIB | IN_Q_OVERFLOW)) != 0;
    news.of_guard = news.of_guard || event->len == 0 || names_.contains(std::string_view(event->name));
  }
  return news;
}

void GuardEvents::wait_for_quiet() const {
  constexpr int quiet_ms = 250;
  const Deadline patience(2000);
  pollfd event{fd(), POLLIN, 0};
  for (Deadline quiet(quiet_ms); !quiet.passed() && !patience.passed();) {
    if (::poll(&event, 1, quiet_ms / 10) > 0 && take().of_guard) quiet = Deadline(quiet_ms);
  }
}

}  // namespace sandcast::sandbox
