// The real sandbox through its library interface. tests/e2e/test_run.py runs these again as an ordinary user.
#include <fmt/format.h>

#include <csignal>
#include <list>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/path.hpp"
#include "policy/in_force.hpp"
#include "policy/project_policy.hpp"
#include "replay/judge.hpp"
#include "sandbox/linux/namespaces.hpp"
#include "sandbox/sandbox.hpp"
#include "sandbox/scenario.hpp"
#include "support/servers.hpp"
#include "support/test.hpp"
#include "targets/target.hpp"

namespace sandcast::sandbox {
namespace {

UniqueFd listen_at(const std::string& place) {
  make_directories(path::parent(place));
  UniqueFd listener = net::listen_on_path(place);
  REQUIRE(listener);
  return listener;
}

struct Machine {
  TempDir scratch{"/var/tmp"};
  Site site;

  Machine() {
    const std::string home = scratch.path() + "/home";
    put(home + "/project/.git/HEAD");
    site = site_at(real_disk(), Platform::linux_os, home, home + "/project", {});
  }
  static void put(const std::string& file, std::string_view content = "content\n") {
    make_directories(path::parent(file));
    write_atomically(file, content);
  }
  // As `run` gets it: from a file that the user has accepted, without what is refused or past the limits.
  Enforced under(const Policy& policy, const Policy& refused = {}) const {
    const std::string text = policy::format_policy_file({.policy = policy, .refused = refused});
    const policy::Acceptance acceptance = policy::acceptance_of(site, real_disk(), text);
    put(site.absolute("./sandcast.toml"), text);
    put(acceptance.path, acceptance.content);
    const auto loaded = policy::load_project_policy(site, real_disk()).value();
    const auto in_force = policy::policy_in_force({loaded.file, loaded.trusted}, site, real_disk());
    return targets::own_sandbox().read_back(in_force.fitted, site, real_disk(), {});
  }
  Job job(const std::string& script) const {
    return {.argv = {"sh", "-c", script},
            .cwd = site.workspace,
            .environment = {{"PATH", "/usr/bin:/bin"}, {"HOME", site.home}},
            .site = site,
            .capture = true,
            .timeout_ms = 120'000};
  }
};

std::string command_for(const Need& need) {
  const std::string place = text::shell_quote(need.target);
  switch (need.kind) {
    case NeedKind::read: return "read -r line < " + place;
    case NeedKind::write:
      return fmt::format("{{ [ -d {0} ] || mkdir -p {0}; }} && echo x >> {1}",
                         text::shell_quote(path::parent(need.target)), place);
    case NeedKind::host: return fmt::format("curl -sf http://{}:{}/", need.target, need.port);
    case NeedKind::connect: return fmt::format("curl -sf http://127.0.0.1:{}/", need.target);
    default: return "curl -sf --noproxy '*' --unix-socket " + place + " http://localhost/";
  }
}

TEST_CASE("the judge and the kernel agree on random policies") {
  std::signal(SIGPIPE, SIG_IGN);
  const test::Server web(test::answer_http);
  const test::Server other(test::answer_http);
  std::map<std::pair<NeedKind, bool>, int> outcomes;
  const char* wanted = std::getenv("SANDCAST_SEEDS");
  for (unsigned seed = 1; seed <= text::to_integer(wanted != nullptr ? wanted : "").value_or(10); ++seed) {
    const auto scenario = test::scenario(seed, {web.port(), other.port()});
    const Machine machine;
    for (const auto& file : scenario.files) Machine::put(machine.site.absolute(file));
    std::list<test::Server> sockets;
    std::string script;
    for (const auto& probe : scenario.probes) {
      const Need need = test::at_site(probe, machine.site);
      if (need.kind == NeedKind::socket) sockets.emplace_back(test::answer_http, listen_at(need.target));
      script += fmt::format("if ({}) >/dev/null; then printf 1; else printf 0; fi\n", command_for(need));
    }
    Policy refused;
    for (std::size_t i = seed % 4; i < scenario.policy.rules().size(); i += 4) refused.add(scenario.policy.rules()[i]);
    const Enforced enforced = machine.under(scenario.policy, refused);
    for (const auto& grant : refused.of(RuleKind::host)) CHECK_FALSE(enforced.allows(grant).allowed);
    const auto observed = std::make_shared<net::ConnectionLog>();
    Job job = machine.job(script);
    job.routes.stand_ins = {{"*", web.port()}};
    job.ephemeral = seed % 5 == 0;
    job.observer = [observed](const net::Observation& observation) { observed->record(observation); };
    const Outcome outcome = run(enforced, job);
    REQUIRE_MESSAGE(outcome.out.size() == scenario.probes.size(), outcome.err);
    for (std::size_t i = 0; i < scenario.probes.size(); ++i) {
      const Need need = test::at_site(scenario.probes[i], machine.site);
      INFO("seed ", seed, ": ", command_for(need));
      const bool allowed = !replay::judge_need(need, enforced, {});
      CHECK((outcome.out[i] == '1') == allowed);
      ++outcomes[{need.kind, allowed}];
    }
    CHECK_FALSE(observed->entries().empty());
    for (const auto& observation : observed->entries()) {
      INFO("seed ", seed, ": ", observation.need.target);
      CHECK(observation.need.source == Source::observed);
      const bool is_allowed = observation.result == net::Observation::Result::allowed;
      CHECK(is_allowed == !replay::judge_need(observation.need, enforced, {}));
      CHECK(is_allowed == !observation.rule.value.empty());
    }
  }
  CHECK_MESSAGE(outcomes.size() == 10, "each of five kinds must have been both allowed and denied");
}

TEST_CASE("another enforcer's rules hold too: reopened folders, and no listening") {
  const Machine machine;
  const std::string& home = machine.site.home;
  for (const char* file : {"/secret/a", "/secret/public/b", "/secret/work/c"}) Machine::put(home + file);
  const Enforced enforced{.files = {.writable = {{home + "/secret/work"}},
                                    .hidden = {{home + "/secret"}},
                                    .readable = {{home + "/secret/public/b"}},
                                    .deepest_wins = true}};
  const Outcome outcome = run(enforced, machine.job(R"sh(cd ~/secret
      for probe in 'cat a' ls 'cat public/b' 'touch public/b' 'touch work/new' \
          'python3 -c "import socket; socket.socket().listen()"'; do
        sh -c "$probe" >/dev/null; printf $?
      done)sh"));
  CHECK(outcome.out == "120101");
  CHECK(text::contains(outcome.err, "PermissionError"));
}

TEST_CASE("output, status and the timeout come back") {
  const Machine machine;
  const Outcome done = run(machine.under({}), machine.job("cat; echo out; echo err >&2; exit 7"));
  CHECK(done.status == 7);
  CHECK(done.out == "out\n");
  CHECK(done.err == "err\n");
  Job slow = machine.job("sleep 600");
  slow.timeout_ms = 100;
  CHECK(run(machine.under({}), slow).timed_out);
}

#if defined(__SANITIZE_THREAD__)
constexpr bool has_thread_sanitizer = true;
#elif defined(__has_feature)
constexpr bool has_thread_sanitizer = __has_feature(thread_sanitizer);
#else
constexpr bool has_thread_sanitizer = false;
#endif

// Skipped under ThreadSanitizer: it does not know of clone(), so the child can wait for ever on a lock of its runtime
// that another busy thread held.
TEST_CASE("runs on several threads share placeholders, and the last clears them" *
          doctest::skip(has_thread_sanitizer)) {
  const Machine machine;
  const Enforced enforced = machine.under({});
  std::vector<Outcome> outcomes(16);
  parallel_for(outcomes.size(), 4, [&](std::size_t i, unsigned) {
    outcomes[i] = run(enforced, machine.job(fmt::format("sleep 0.0{}; ! mkdir -p .vscode/x", i % 4)));
  });
  for (const auto& outcome : outcomes) {
    CHECK(outcome.status == 0);
    CHECK(outcome.replaced_guard.empty());
  }
  CHECK(real_disk().list(machine.site.workspace) == Strings{".git", "sandcast.toml"});
  CHECK(real_disk().list(machine.site.workspace + "/.git") == Strings{"HEAD"});
}

TEST_CASE("the remedy names the switch that is in the way") {
  MemoryDisk disk;
  CHECK(text::contains(namespace_remedy(disk), "container"));
  disk.put_file("/proc/sys/user/max_net_namespaces", "0\n");
  CHECK(text::contains(namespace_remedy(disk), "sysctl user.max_net_namespaces"));
  disk.put_file("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n");
  CHECK(text::contains(namespace_remedy(disk), "apparmor_parser"));
}

}  // namespace
}  // namespace sandcast::sandbox
