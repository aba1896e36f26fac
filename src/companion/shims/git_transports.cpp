// git's transports: a remote helper for HTTPS, and an ssh. Both hand git's own protocol to the broker.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "broker/ancestry.hpp"
#include "broker/broker.hpp"
#include "broker/git_server.hpp"
#include "broker/push.hpp"
#include "companion/shims/link.hpp"
#include "companion/shims/shims.hpp"

namespace sandcast::companion {
namespace {

// The commits between each branch's old and new one. Where git has none to give, the broker takes it for a force.
std::string proof_for(const broker::Push& push, const std::string& git) {
  std::string ids;
  for (const auto& update : push.updates) {
    if (!update.creates() && !update.deletes())
      ids +=
          git_says(git, {"--no-replace-objects", "rev-list", "--ancestry-path", update.old_id + ".." + update.new_id});
  }
  std::string batch = ids.empty() ? "" : git_says(git, {"--no-replace-objects", "cat-file", "--batch"}, ids);
  if (batch.size() >= broker::max_proof_bytes)
    throw net::StreamError("the commits of this push are more than 16 MB; push in steps");
  return batch;
}

void send_to_broker(net::Stream& from_git, net::Stream& broker, bool pushes, const std::string& git) {
  try {
    if (pushes && from_git.wait_for_more()) {
      const broker::Push push = broker::Push::read(from_git);
      const std::string proof = proof_for(push, git);
      broker.write(push.text() + broker::section({std::to_string(proof.size())}) + proof);
    }
    net::copy(from_git, broker);
  } catch (const std::runtime_error& error) {
    say(std::string("sandcast: ") + error.what());
  }
  broker.finish();
}

[[noreturn]] void carry(net::Stream& own, net::Stream& broker, const std::string& service, const std::string& git) {
  std::signal(SIGPIPE, SIG_IGN);
  std::thread([&] { send_to_broker(own, broker, service == broker::push_service, git); }).detach();
  // That thread may still wait for git, so nothing is taken apart.
  try {
    net::copy(broker, own);
  } catch (const net::StreamError&) {
    ::_exit(1);
  }
  ::_exit(0);
}

bool is_served(const Strings& answer) {
  if (answer.size() == 2) say(answer[1]);
  return answer == Strings{broker::answer::served};
}

}  // namespace

std::string git_says(const std::string& git, Strings words, std::string input) {
  words.insert(words.begin(), git);
  return run_process({std::move(words), "", current_environment(), 600'000, std::move(input)}).out;
}

int run_remote_helper(const std::string& git, const Strings& arguments) {
  const std::string url = arguments.empty() ? "" : arguments.back();
  Link link;
  std::unique_ptr<net::FdStream> broker;
  if (!is_served(link.ask("git", {url, "", ""}, broker))) {
    Strings argv = arguments;
    argv.insert(argv.begin(), value_of(link.environment, "GIT_EXEC_PATH") + "/.real/git-remote-https");
    replace_process(argv[0], argv, link.environment);
  }
  net::FdStream own{UniqueFd(STDIN_FILENO), UniqueFd(STDOUT_FILENO)};
  for (;;) {
    while (!text::contains(own.waiting(), "\n")) {
      if (!own.wait_for_more()) return 0;
    }
    const Strings command = text::words(own.take(own.waiting().find('\n') + 1));
    if (command == Strings{"capabilities"}) {
      own.write("connect\n\n");
      continue;
    }
    if (command.size() != 2 || command[0] != "connect") return command.empty() ? 0 : 1;
    if (!is_served(link.ask("git", {url, command[1], ""}, broker))) return 1;
    own.write("\n");
    carry(own, *broker, command[1], git);
  }
}

// git calls it as `ssh [OPTIONS] [-p PORT] HOST "SERVICE 'PATH'"`.
int run_ssh(const std::string& git, const Strings& arguments) {
  Link link;
  const std::string command = arguments.size() < 2 ? "" : arguments.back();
  const std::string service = command.substr(0, command.find(' '));
  if (service == broker::fetch_service || service == broker::push_service) {
    const std::string path = text::replace_all(command.substr(std::min(service.size() + 1, command.size())), "'", "");
    const std::string& host = arguments[arguments.size() - 2];
    const auto port = std::find(arguments.begin(), arguments.end() - 2, "-p");
    // With a port the path is from the root, or starts with a home.
    const std::string url = port == arguments.end() - 2
                                ? host + ":" + path
                                : fmt::format("ssh://{}:{}{}{}", host, port[1], path.starts_with('/') ? "" : "/", path);
    std::unique_ptr<net::FdStream> broker;
    if (is_served(link.ask("git", {url, service, value_of(link.environment, "GIT_PROTOCOL")}, broker))) {
      net::FdStream own{UniqueFd(STDIN_FILENO), UniqueFd(STDOUT_FILENO)};
      carry(own, *broker, service, git);
    }
  }
  // Large files take the broker's other way, and an attempt from in here could end the whole call.
  if (service.starts_with("git-lfs-") && link.environment.contains("SANDCAST_LFS")) return 1;
  std::string own = value_of(link.environment, "SANDCAST_OWN_SSH");
  if (own.empty()) own = text::trim(git_says(git, {"config", "core.sshCommand"}));
  if (own.empty()) own = link.environment.contains("GIT_SSH") ? R"("$GIT_SSH")" : "ssh";
  Strings argv{"sh", "-c", own + R"( "$@")", "ssh"};
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  replace_process("/bin/sh", argv, link.environment);
}

}  // namespace sandcast::companion
