#include "sandbox/linux/init.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/error.hpp"
#include "net/sockets.hpp"
#include "sandbox/linux/namespaces.hpp"

namespace sandcast::sandbox {
namespace {

using Kind = Message::Kind;

// The secure bits and the empty bounding set keep root from getting its capabilities back by exec.
bool drop_privileges() {
  for (int capability = 0; ::prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0;) ++capability;
  if (errno != EINVAL) return false;
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> nothing{};
  // This process's memory still holds the user's secret variables; not being dumpable closes /proc/1 and ptrace.
  return ::prctl(PR_SET_SECUREBITS, SECBIT_NOROOT | SECBIT_NOROOT_LOCKED, 0, 0, 0) == 0 &&
         ::syscall(SYS_capset, &header, nothing.data()) == 0 && ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         ::prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0;
}

class FirstProcess {
 public:
  FirstProcess(Launch& launch, int reports, int orders) : launch_(launch), reports_(reports), orders_(orders) {}

  [[noreturn]] void run() {
    sigset_t all;
    ::sigfillset(&all);
    ::sigprocmask(SIG_SETMASK, &all, nullptr);
    ::signal(SIGCHLD, SIG_DFL);
    // Should the supervisor have died already, the first report fails.
    ::prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    set_up();
    const pid_t command = clone_process(0);
    require(command >= 0, Stage::fork);
    if (command == 0) become_command();
    serve(command);
  }

 private:
  void require(bool done, Stage stage) const {
    if (done) return;
    send_message(reports_, {Kind::failed, static_cast<int>(stage), errno});
    exit_now(1);
  }

  void hand_over(Kind kind, const UniqueFd& fd, Stage stage) const {
    require(fd && send_message(reports_, {kind}, fd.get()), stage);
  }

  // In a script or a pipeline the command stays in our process group, so that all of it gets the terminal's signals.
  // That group has no number in here, which shells need for their own job control; so they get one where they can.
  bool join_job() const {
    const Terminal& terminal = launch_.terminal;
    return terminal ? !terminal.is_ours_alone() || terminal.start_group() : ::setsid() >= 0;
  }

  void set_up() {
    std::array channels{reports_, orders_};
    require(join_job() && launch_.streams.adopt() && close_all_but(channels), Stage::streams);
    require(identity_.keep(), Stage::identity);
    if (const auto failure = launch_.mounts.run(); failure.error != 0) {
      send_message(reports_, {Kind::mount_failed, static_cast<int>(failure.step), failure.error});
      exit_now(1);
    }
    hand_over(Kind::root, UniqueFd(::open("/", O_PATH | O_CLOEXEC)), Stage::streams);
    hand_over(Kind::mount_table, UniqueFd(::open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC)), Stage::streams);
    hand_over(Kind::mount_namespace, UniqueFd(::open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC)), Stage::streams);
    require(raise_loopback(), Stage::network);
    hand_over(Kind::proxy_port, net::listen_on_loopback(proxy_port), Stage::network);
    require(drop_privileges(), Stage::privileges);
    // The folder that we were cloned in lies beneath the new mounts.
    require(::chdir(launch_.job.cwd.c_str()) == 0, Stage::folder);
  }

  [[noreturn]] void become_command() {
    require(apply_limits(launch_.job.limits), Stage::limits);
    UniqueFd notifications;
    require(launch_.filter.install(notifications), Stage::filter);
    if (notifications) hand_over(Kind::notifications, notifications, Stage::filter);
    ::signal(SIGPIPE, SIG_DFL);
    ::sigprocmask(SIG_SETMASK, &launch_.signal_mask, nullptr);
    environ = launch_.environment.get();
    ::execvp(launch_.argv.get()[0], launch_.argv.get());
    const int error = errno;
    send_message(reports_, {Kind::exec_failed, 0, error});
    exit_now(error == ENOENT ? 127 : 126);
  }

  void obey(pid_t command) const {
    UniqueFd socket;
    const auto order = receive_message(orders_, socket);
    if (!order) exit_now(1);
    if (order->kind == Kind::signal) {
      ::kill(command, order->number);
    } else if (order->kind == Kind::resume) {
      // A shell may have left our group for one of its own.
      for (const pid_t stopped : {0, command}) ::kill(stopped, SIGCONT);
      send_message(reports_, *order);
    } else {
      socket.reset(::socket(order->number, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
      send_message(orders_, *order, socket.get());
    }
  }

  [[noreturn]] void serve(pid_t command) const {
    sigset_t children;
    ::sigemptyset(&children);
    ::sigaddset(&children, SIGCHLD);
    const UniqueFd ended(::signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK));
    require(static_cast<bool>(ended), Stage::fork);
    for (;;) {
      std::array<pollfd, 2> events{{{ended.get(), POLLIN, 0}, {orders_, POLLIN, 0}}};
      if (::poll(events.data(), events.size(), -1) < 0) continue;
      if (events[1].revents != 0) obey(command);
      if (signalfd_siginfo info; ::read(ended.get(), &info, sizeof info) < 0) continue;
      for (int status = 0, child = 0; (child = ::waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;) {
        if (child != command) continue;
        send_message(reports_, {WIFSTOPPED(status) ? Kind::stopped : Kind::exited, status});
        if (!WIFSTOPPED(status)) exit_now(0);
      }
    }
  }

  Launch& launch_;
  int reports_;
  int orders_;
  Identity identity_;
};

}  // namespace

Init start_init(Launch& launch) {
  auto reports = make_channel();
  auto orders = make_channel();
  FirstProcess first(launch, reports[1].get(), orders[1].get());
  const pid_t pid = clone_process(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWNET);
  if (pid == 0) first.run();
  if (pid < 0) {
    const std::string reason = std::strerror(errno);
    throw InputError("", "cannot create the sandbox's namespaces: " + reason, namespace_remedy(real_disk()));
  }
  return {pid, std::move(reports[0]), std::move(orders[0])};
}

void report_failure(const Launch& launch, const Message& failure) {
  if (failure.kind == Kind::mount_failed)
    launch.mounts.report({static_cast<std::size_t>(failure.number), failure.error});
  const auto error = [&](std::string_view action, std::string_view remedy) {
    return InputError("", fmt::format("cannot {}: {}", action, std::strerror(failure.error)), remedy);
  };
  constexpr const char* newer_kernel = "Use Linux 5.14 or later, with seccomp, outside any other sandbox.";
  switch (static_cast<Stage>(failure.number)) {
    case Stage::identity: throw error("map your user into the sandbox", namespace_remedy(real_disk()));
    case Stage::network: throw error("set up the sandbox's loopback", namespace_remedy(real_disk()));
    case Stage::folder: throw error("enter " + launch.job.cwd, "Start in a folder that the policy does not hide.");
    case Stage::fork:
    case Stage::limits: throw error("start the command", "Check `ulimit -a` and the limits that you gave.");
    case Stage::streams: throw error("pass on descriptors", newer_kernel);
    case Stage::privileges: throw error("drop privileges", newer_kernel);
    case Stage::filter: break;
  }
  throw error("install the system-call filter", newer_kernel);
}

}  // namespace sandcast::sandbox
