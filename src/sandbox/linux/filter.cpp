#include "sandbox/linux/filter.hpp"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <initializer_list>
#include <memory>

#include "base/error.hpp"

namespace sandcast::sandbox {
namespace {

// Newer than the kernel headers of the oldest system that we build on.
constexpr unsigned long wait_killable_once_received = 1UL << 5U;
constexpr long abi_with_signal_scope = 6;
constexpr long abi_with_unix_paths = 9;
constexpr std::uint64_t scope_signal = 1U << 1U;
constexpr std::uint64_t access_refer = 1U << 13U;
constexpr std::uint64_t access_resolve_unix = 1U << 16U;
struct LandlockRuleset {
  std::uint64_t handled_access_fs;
  std::uint64_t handled_access_net;
  std::uint64_t scoped;
};
struct __attribute__((packed)) LandlockPathRule {
  std::uint64_t allowed_access;
  std::int32_t parent_fd;
};

scmp_arg_cmp masked(unsigned argument, std::uint64_t mask, std::uint64_t value) {
  return {argument, SCMP_CMP_MASKED_EQ, mask, value};
}

// The kernel ignores the upper half of an int argument, so the comparison must too.
scmp_arg_cmp int_is(unsigned argument, std::uint32_t value) {
  return masked(argument, 0xFFFFFFFF, value);
}

// Everything is allowed but what is named. Calls of another architecture, which has other numbers, kill.
class Rules {
 public:
  Rules() {
    check(context_ ? ::seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS) : -ENOMEM);
  }

  void add(std::uint32_t action, int call, std::initializer_list<scmp_arg_cmp> when = {}) {
    check(::seccomp_rule_add_array(context_.get(), action, call, static_cast<unsigned>(when.size()), when.begin()));
  }

  std::vector<sock_filter> compile() const {
    const UniqueFd memory(::memfd_create("filter", MFD_CLOEXEC));
    check(memory ? ::seccomp_export_bpf(context_.get(), memory.get()) : -errno);
    std::vector<sock_filter> program(BPF_MAXINSNS);
    const auto size = ::pread(memory.get(), program.data(), program.size() * sizeof(sock_filter), 0);
    check(size > 0 ? 0 : -EIO);
    program.resize(static_cast<std::size_t>(size) / sizeof(sock_filter));
    return program;
  }

 private:
  static void check(int result) {
    if (result < 0) throw SystemError("build the system-call filter", -result);
  }

  std::unique_ptr<void, void (*)(void*)> context_{::seccomp_init(SCMP_ACT_ALLOW), ::seccomp_release};
};

constexpr std::uint32_t not_permitted = SCMP_ACT_ERRNO(EPERM);
constexpr std::uint32_t pretend_missing = SCMP_ACT_ERRNO(ENOSYS);  // callers then fall back on an older call

void limit_sockets(Rules& rules, bool mediated, bool datagrams_are_confined) {
  // A network namespace confines these four families, but not all others: AF_VSOCK reaches the hypervisor.
  constexpr std::uint32_t no_such_family = SCMP_ACT_ERRNO(EAFNOSUPPORT);
  rules.add(no_such_family, SCMP_SYS(socket), {{0, SCMP_CMP_GT, AF_NETLINK, 0}});
  for (unsigned family = AF_INET + 1; family < AF_NETLINK; ++family) {
    if (family != AF_INET6) rules.add(no_such_family, SCMP_SYS(socket), {{0, SCMP_CMP_EQ, family, 0}});
  }
  rules.add(no_such_family, SCMP_SYS(socketpair), {{0, SCMP_CMP_NE, AF_UNIX, 0}});
  if (mediated) {
    rules.add(SCMP_ACT_NOTIFY, SCMP_SYS(connect));
    rules.add(SCMP_ACT_NOTIFY, SCMP_SYS(listen));
    // A thread has one tracer, so the warden must make way for a debugger.
    for (const unsigned request : {PTRACE_ATTACH, PTRACE_SEIZE})
      rules.add(SCMP_ACT_NOTIFY, SCMP_SYS(ptrace), {{0, SCMP_CMP_EQ, request, 0}});
  } else {
    rules.add(not_permitted, SCMP_SYS(socket), {{0, SCMP_CMP_EQ, AF_UNIX, 0}});
  }
  if (datagrams_are_confined) return;
  // A datagram socket, even one of a pair, sends to any path with no connect(). SOCK_RAW is another name for one.
  for (const unsigned type : {SOCK_DGRAM, SOCK_RAW}) {
    for (const int call : {SCMP_SYS(socket), SCMP_SYS(socketpair)}) {
      rules.add(not_permitted, call, {{0, SCMP_CMP_EQ, AF_UNIX, 0}, masked(1, 0xF, type)});
    }
  }
}

}  // namespace

Filter::Filter(bool mediated) : mediated_(mediated), landlock_abi_(::syscall(SYS_landlock_create_ruleset, 0, 0, 1)) {
  Rules rules;
  limit_sockets(rules, mediated, landlock_abi_ >= abi_with_unix_paths);
  // These type into the terminal, for the user's shell to run afterwards.
  for (const unsigned job : {TIOCSTI, TIOCLINUX}) rules.add(not_permitted, SCMP_SYS(ioctl), {int_is(1, job)});
  // io_uring connects and opens without passing any filter, and clone3 keeps its flags where none can see them.
  for (const int call :
       {SCMP_SYS(io_uring_setup), SCMP_SYS(io_uring_enter), SCMP_SYS(io_uring_register), SCMP_SYS(clone3)}) {
    rules.add(pretend_missing, call);
  }
  // A namespace of its own would give the command capabilities, and a view in which guards are not mount points.
  for (const int call : {SCMP_SYS(unshare), SCMP_SYS(clone)}) {
    rules.add(not_permitted, call, {masked(0, CLONE_NEWUSER, CLONE_NEWUSER)});
  }
  // A listener of its own could answer in the mediator's place.
  rules.add(not_permitted, SCMP_SYS(seccomp),
            {int_is(0, SECCOMP_SET_MODE_FILTER),
             masked(1, SECCOMP_FILTER_FLAG_NEW_LISTENER, SECCOMP_FILTER_FLAG_NEW_LISTENER)});
  // The session's keyring and the kernel's log hold secrets; the rest is kernel surface that no build needs.
  for (const int call :
       {SCMP_SYS(keyctl), SCMP_SYS(add_key), SCMP_SYS(request_key), SCMP_SYS(syslog), SCMP_SYS(setns), SCMP_SYS(bpf),
        SCMP_SYS(perf_event_open), SCMP_SYS(userfaultfd), SCMP_SYS(open_by_handle_at)}) {
    rules.add(not_permitted, call);
  }
  program_ = rules.compile();
}

// Keeps kill(0) from the rest of a shared process group and, on newer kernels, datagrams from the host's sockets.
bool Filter::enter_landlock() const {
  if (landlock_abi_ < abi_with_signal_scope) return true;
  const bool confines_paths = landlock_abi_ >= abi_with_unix_paths;
  const LandlockRuleset handled{confines_paths ? access_resolve_unix | access_refer : 0, 0, scope_signal};
  const UniqueFd ruleset(static_cast<int>(::syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0)));
  if (!ruleset) return false;
  if (confines_paths) {
    // Any domain that handles paths forbids renames between folders unless they are allowed again.
    const UniqueFd root(::open("/", O_PATH | O_CLOEXEC));
    const LandlockPathRule everywhere{access_refer, root.get()};
    constexpr int path_beneath = 1;
    if (::syscall(SYS_landlock_add_rule, ruleset.get(), path_beneath, &everywhere, 0) != 0) return false;
  }
  return ::syscall(SYS_landlock_restrict_self, ruleset.get(), 0) == 0;
}

bool Filter::install(UniqueFd& notifications) {
  if (!enter_landlock()) return false;
  const sock_fprog program{static_cast<unsigned short>(program_.size()), program_.data()};
  const auto load = [&](unsigned long flags) {
    return static_cast<int>(::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program));
  };
  if (!mediated_) return load(0) == 0;
  // Before Linux 5.19 a signal can restart a call that the mediator has already made.
  notifications.reset(load(SECCOMP_FILTER_FLAG_NEW_LISTENER | wait_killable_once_received));
  if (!notifications && errno == EINVAL) notifications.reset(load(SECCOMP_FILTER_FLAG_NEW_LISTENER));
  return static_cast<bool>(notifications);
}

}  // namespace sandcast::sandbox
