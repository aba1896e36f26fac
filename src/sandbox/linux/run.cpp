// The supervisor: stays outside, serves the proxy and the mediator, restores lifted guards, and waits.
#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"
#include "sandbox/linux/ephemeral.hpp"
#include "sandbox/linux/git_excludes.hpp"
#include "sandbox/linux/guard_watch.hpp"
#include "sandbox/linux/init.hpp"
#include "sandbox/linux/placeholders.hpp"
#include "sandbox/linux/processes.hpp"
#include "sandbox/linux/restore.hpp"
#include "sandbox/linux/socket_mediator.hpp"
#include "sandbox/linux/tracing.hpp"
#include "sandbox/linux/warden.hpp"
#include "sandbox/sandbox.hpp"

namespace sandcast::sandbox {
namespace {

using Kind = Message::Kind;

// Holds back the signals that are passed on, from before the first placeholder until after the last is gone.
class HeldSignals {
 public:
  explicit HeldSignals(bool passing) {
    sigset_t held;
    ::sigemptyset(&held);
    for (const int number : passed_signals) {
      if (passing) ::sigaddset(&held, number);
    }
    // We stop only when the command does, and must learn if the job goes on before that.
    for (const int number : {SIGTTIN, SIGTTOU, SIGCONT}) {
      if (passing) ::sigaddset(&held, number);
    }
    ::pthread_sigmask(SIG_BLOCK, &held, &before_);
    if (passing) fd_.reset(::signalfd(-1, &held, SFD_CLOEXEC | SFD_NONBLOCK));
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() {
    while (next()) {
    }
    ::pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

  int fd() const { return fd_.get(); }
  const sigset_t& mask_before() const { return before_; }
  std::optional<signalfd_siginfo> next() const {
    signalfd_siginfo info{};
    return ::read(fd_.get(), &info, sizeof info) == sizeof info ? std::optional(info) : std::nullopt;
  }

 private:
  sigset_t before_{};
  UniqueFd fd_;
};

// The way to the first process, shared with the mediator's threads.
struct Orders {
  UniqueFd socket_inside(int family) {
    const std::lock_guard lock(mutex);
    UniqueFd socket;
    if (send_message(channel.get(), {Kind::socket, family})) receive_message(channel.get(), socket);
    return socket;
  }

  std::mutex mutex;
  UniqueFd channel;
};

class Supervisor {
 public:
  Supervisor(Launch& launch, const Enforced& enforced, const Layout& layout, PlaceholderLease& placeholders,
             std::shared_ptr<net::Proxy> proxy, Streams& streams)
      : job_(launch.job),
        terminal_(launch.terminal),
        streams_(streams),
        proxy_(std::move(proxy)),
        deadline_(launch.job.timeout_ms),
        init_(start_init(launch)),
        guards_{layout},
        restorer_{enforced, job_, placeholders, guards_, events_, init_.pid} {
    if (terminal_.is_ours_alone()) terminal_.set_group(init_.pid);
    orders_->channel = std::move(init_.orders);
  }
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  // The kernel lets the first process be reaped only when all others in its namespace are gone.
  ~Supervisor() {
    ::kill(init_.pid, SIGKILL);
    warden_.reset();
    TEMP_FAILURE_RETRY(::waitpid(init_.pid, nullptr, 0));
  }

  // The report of a failure to set up, if there was one.
  std::optional<Message> wait(const HeldSignals& signals, Outcome& outcome) {
    set_wait_status(outcome, SIGKILL);
    while (init_.reports) {
      const auto readers = streams_.readers();
      std::array<pollfd, 7> events{
          {{init_.reports.get(), POLLIN, 0},
           warden_ ? pollfd{warden_->reports(), POLLIN, 0} : pollfd{guards_.mount_table.get(), POLLPRI, 0},
           {listener_.get(), POLLIN, 0},
           {mediator_ && mediator_has_callers_ ? mediator_->fd() : -1, POLLIN, 0},
           {signals.fd(), POLLIN, 0},
           {readers[0], POLLIN, 0},
           {readers[1], POLLIN, 0}}};
      if (::poll(events.data(), events.size(), watch_interval_ms) < 0 && errno != EINTR) {
        throw SystemError("wait for the command", errno);
      }
      if (warden_ && events[1].revents != 0) {
        hear_warden(outcome);
      } else if (events[1].revents != 0 || first_look_.passed()) {
        need_warden();
      }
      if (events[2].revents != 0) proxy_->serve(std::move(listener_));
      if ((events[3].revents & POLLIN) != 0) mediator_->take_call();
      if ((events[3].revents & POLLHUP) != 0) mediator_has_callers_ = false;
      if (events[4].revents != 0) pass_on(signals);
      terminal_.lend();
      if (events[5].revents != 0 || events[6].revents != 0) streams_.read_into(outcome);
      if (events[0].revents != 0) take_report(signals, outcome);
      if (init_.reports && deadline_.passed()) {
        outcome.timed_out = true;
        break;
      }
    }
    if (outcome.replaced_guard.empty()) tell(restorer_.exposures(guards_.lifted()), outcome);
    pass_on(signals);
    outcome.interrupted = outcome.signal == SIGINT && (terminal_.is_ours_alone() || heard_ctrl_c_);
    return failure_;
  }

 private:
  // Not from the start, which a short command would pay for.
  void need_warden() {
    if (warden_ || !guards_.mount_namespace || is_stopping_) return;
    events_.watch(guards_.layout);
    warden_.emplace(init_.pid, guards_, events_);
    restorer_.placeholders.release_filled();
  }

  void hear_warden(Outcome& outcome) {
    UniqueFd none;
    const auto report = receive_message(warden_->reports(), none);
    if (!report) throw SystemError("watch the guards", ESRCH);
    if (report->kind == Kind::placeholder_changed) return restorer_.placeholders.release_filled();
    std::vector<Exposure> exposed;
    if (const auto lost = restorer_.restore(exposed)) stop_for(*lost, outcome);
    warden_.reset();
    need_warden();
    tell(std::move(exposed), outcome);
  }

  void tell(std::vector<Exposure> exposed, Outcome& outcome) const {
    std::erase_if(exposed, [&](const Exposure& exposure) {
      return !exposure.writable && text::is_one_of(exposure.path, outcome.exposed_guards);
    });
    for (const auto& exposure : exposed) text::add_once(outcome.exposed_guards, exposure.path);
    if (!exposed.empty()) job_.guards_were_off(exposed);
  }

  void stop_for(const LostGuard& lost, Outcome& outcome) {
    outcome.replaced_guard = lost.path;
    outcome.why_not_restored = lost.reason;
    is_stopping_ = true;
    // Each by itself, so that none runs between the thaw and the end of the namespace.
    for_each_process(guards_.mount_namespace, init_.pid, [](pid_t process) { ::kill(process, SIGKILL); });
    ::kill(init_.pid, SIGKILL);
  }

  void follow(pid_t thread) {
    if ((debugger_attaches_ && !debugger_attaches_->passed()) || !needs_following(thread)) return;
    need_warden();
    if (warden_) warden_->follow(thread);
  }

  // A new warden traces nobody.
  void make_way_for_debugger() {
    constexpr int time_to_attach_ms = 1000;
    const bool way_is_clear = debugger_attaches_ && !debugger_attaches_->passed();
    debugger_attaches_.emplace(time_to_attach_ms);
    if (way_is_clear || !warden_) return;
    warden_.reset();
    need_warden();
  }

  void resume() {
    heard_of_stop_ = false;
    if (is_resuming_) return;
    terminal_.lend();
    is_resuming_ = send_message(orders_->channel.get(), {Kind::resume});
  }

  void pass_on(const HeldSignals& signals) {
    while (const auto info = signals.next()) {
      const auto number = static_cast<int>(info->ssi_signo);
      // The terminal signals a whole group; of a hang-up it tells the session's leader alone.
      const bool is_from_terminal = terminal_ && info->ssi_code == SI_KERNEL && number != SIGHUP;
      heard_ctrl_c_ = heard_ctrl_c_ || (is_from_terminal && number == SIGINT);
      heard_of_stop_ = heard_of_stop_ || number == SIGTSTP;
      if (number == SIGCONT) {
        if (static_cast<pid_t>(info->ssi_pid) != init_.pid) resume();
      } else if (terminal_.is_ours_alone() && (is_from_terminal || number == SIGTSTP)) {
        ::kill(-init_.pid, number);
      } else if (!is_from_terminal) {
        send_message(orders_->channel.get(), {Kind::signal, number});
      }
    }
  }

  // Whatever ignores the stop runs on, so the guards stay watched. A lifted one keeps all frozen until we go on.
  void stop_with_command(int number, const HeldSignals& signals) {
    need_warden();
    pass_on(signals);
    if (!is_resuming_) terminal_.follow_stop(number, !heard_of_stop_);
    // First, or a command that stops again at once could never be ended by `kill %1`.
    pass_on(signals);
    resume();
  }

  void take_report(const HeldSignals& signals, Outcome& outcome) {
    UniqueFd fd;
    const auto report = receive_message(init_.reports.get(), fd);
    if (!report) return init_.reports.reset();
    const bool brings_descriptor = report->kind <= Kind::notifications;
    if (brings_descriptor && !fd) throw SystemError("take over the sandbox's descriptors", EMFILE);
    switch (report->kind) {
      case Kind::root: guards_.root = std::move(fd); break;
      case Kind::mount_table: guards_.mount_table = std::move(fd); break;
      case Kind::mount_namespace: guards_.mount_namespace = std::move(fd); break;
      case Kind::proxy_port: listener_ = std::move(fd); break;
      case Kind::notifications:
        mediator_.emplace(SocketMediator::Parts{
            std::move(fd), UniqueFd(::fcntl(guards_.root.get(), F_DUPFD_CLOEXEC, 0)), guards_.layout.sockets, proxy_,
            job_.port_is_taken, [orders = orders_](int family) { return orders->socket_inside(family); },
            [this](pid_t thread) { follow(thread); }, [this] { make_way_for_debugger(); }});
        break;
      case Kind::exec_failed: outcome.start_error = report->error; break;
      case Kind::stopped:
        if (terminal_ && !is_resuming_) stop_with_command(WSTOPSIG(report->number), signals);
        break;
      case Kind::resume: is_resuming_ = false; break;
      case Kind::exited: set_wait_status(outcome, report->number); break;
      default: failure_ = report;
    }
  }

  const Job& job_;
  Terminal& terminal_;
  Streams& streams_;
  std::shared_ptr<net::Proxy> proxy_;
  std::shared_ptr<Orders> orders_ = std::make_shared<Orders>();
  Deadline deadline_;
  Deadline first_look_{watch_interval_ms};
  Init init_;
  GuardWatch guards_;
  GuardEvents events_;
  Restorer restorer_;
  std::optional<Warden> warden_;
  std::optional<Deadline> debugger_attaches_;
  bool is_stopping_ = false;
  UniqueFd listener_;
  std::optional<SocketMediator> mediator_;
  bool mediator_has_callers_ = true;
  bool heard_ctrl_c_ = false;
  bool heard_of_stop_ = false;
  bool is_resuming_ = false;  // a stop that is reported meanwhile is over already
  std::optional<Message> failure_;
};

void check_job(const Job& job) {
  if (job.limits.processes != 0 && ::getuid() == 0) {
    throw InputError("--max-processes", "the kernel does not hold root to this limit", "Run as an ordinary user.");
  }
}

// The kernel allows one mediator for a process, and some container runtimes and WSL have taken that place.
bool only_lacks_mediator(const Message& failure) {
  return failure.kind == Kind::failed && static_cast<Stage>(failure.number) == Stage::filter && failure.error == EBUSY;
}

void refuse_mediated_grants(const NetworkRules& rules) {
  const auto refuse = [](const std::string& id) {
    throw InputError(id, "cannot be granted, as another seccomp supervisor already watches this process",
                     "Run outside that container or sandbox, or with a policy that lacks this rule.");
  };
  for (const auto& entry : rules.sockets) refuse("socket:" + entry.value);
  for (const auto& entry : rules.connect) refuse("connect:" + entry.value);
  for (const auto& entry : rules.published) refuse("listen:" + entry.value);
}

}  // namespace

Outcome run(const Enforced& enforced, const Job& job) {
  check_job(job);
  fill_closed_streams();
  Streams streams(job.capture);
  Terminal terminal(!job.capture);
  const HeldSignals signals(!job.capture);
  const auto proxy = std::make_shared<net::Proxy>(net::ProxySettings{enforced.network, job.routes, job.observer});

  const std::string state_dir = job.site.state_dir();
  write_stand_in_copies(enforced);
  PlaceholderLease placeholders(state_dir);
  std::optional<Ephemeral> ephemeral;
  if (job.ephemeral) ephemeral.emplace(state_dir, job.keep_dir);
  Layout layout = plan_layout(enforced, job.cwd, job.ephemeral);
  placeholders.provide(layout, enforced.placeholders.files, job.site);

  Outcome outcome;
  for (const bool mediated : {true, false}) {
    MountScript mounts;
    if (ephemeral) ephemeral->prepare(layout, mounts);
    Environment environment = command_environment(enforced, job.environment, proxy_port);
    exclude_placeholders(layout, job.site, mounts, environment);
    mounts.build(layout, static_cast<bool>(terminal));
    Launch launch{job,
                  streams,
                  terminal,
                  mounts,
                  Filter(mediated),
                  ExecList(job.argv),
                  ExecList(environment),
                  signals.mask_before()};
    const auto failure = Supervisor(launch, enforced, layout, placeholders, proxy, streams).wait(signals, outcome);
    if (!failure) break;
    if (!mediated || !only_lacks_mediator(*failure)) report_failure(launch, *failure);
    refuse_mediated_grants(enforced.network);
    if (ephemeral) ephemeral.emplace(state_dir, job.keep_dir);
  }
  while (streams.read_into(outcome)) {
  }

  if (ephemeral) outcome.changes = ephemeral->collect();
  return outcome;
}

}  // namespace sandcast::sandbox
