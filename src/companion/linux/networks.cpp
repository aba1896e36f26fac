// Sockets in a call's network, and what listens there.
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/nsfs.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cstring>

#include "companion/calls.hpp"
#include "sandbox/linux/channel.hpp"

namespace sandcast::companion {
namespace {

UniqueFd open_in(const UniqueFd& network, int family, int type, int protocol) {
  if (!network) return UniqueFd(::socket(family, type | SOCK_CLOEXEC, protocol));
  // The user who made a namespace may enter it with no privilege, but only with one thread.
  const UniqueFd owner(::ioctl(network.get(), NS_GET_USERNS));
  auto channel = sandbox::make_channel();
  const pid_t child = ::fork();
  if (child == 0) {
    ::setns(owner.get(), CLONE_NEWUSER);
    if (::setns(network.get(), CLONE_NEWNET) == 0)
      sandbox::send_message(channel[1].get(), {}, ::socket(family, type, protocol));
    ::_exit(0);
  }
  channel[1].reset();
  UniqueFd socket;
  if (child < 0) return socket;
  sandbox::receive_message(channel[0].get(), socket);
  ::waitpid(child, nullptr, 0);
  return socket;
}

// 0 for a server that is bound to another address.
int family_that_reaches(const inet_diag_msg& server) {
  in6_addr address{};
  std::memcpy(&address, server.id.idiag_src, sizeof address);
  if (server.idiag_family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(&address))
    return IN6_IS_ADDR_UNSPECIFIED(&address) || IN6_IS_ADDR_LOOPBACK(&address) ? AF_INET6 : 0;
  const std::uint32_t four = ntohl(server.id.idiag_src[server.idiag_family == AF_INET ? 0 : 3]);
  return four == INADDR_ANY || four == INADDR_LOOPBACK ? AF_INET : 0;
}

void add_servers(int lookout, std::uint8_t family, std::vector<LoopbackServer>& servers) {
  struct {
    nlmsghdr head;
    inet_diag_req_v2 body;
  } question{};
  question.head = {
      .nlmsg_len = sizeof question, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP};
  question.body = {.sdiag_family = family, .sdiag_protocol = IPPROTO_TCP, .idiag_states = 1U << TCP_LISTEN};
  if (::send(lookout, &question, sizeof question, 0) < 0) return;
  std::array<char, 32'768> answer{};
  for (ssize_t size = 0; (size = ::recv(lookout, answer.data(), answer.size(), MSG_DONTWAIT)) > 0;) {
    nlmsghdr head{};
    inet_diag_msg server{};
    for (std::size_t at = 0; at + sizeof head + sizeof server <= static_cast<std::size_t>(size);
         at += NLMSG_ALIGN(head.nlmsg_len)) {
      std::memcpy(&head, &answer.at(at), sizeof head);
      if (head.nlmsg_type != SOCK_DIAG_BY_FAMILY) break;
      std::memcpy(&server, &answer.at(at + sizeof head), sizeof server);
      if (const int reached_by = family_that_reaches(server); reached_by != 0)
        servers.push_back({ntohs(server.id.idiag_sport), reached_by});
    }
  }
}

}  // namespace

UniqueFd socket_in(const UniqueFd& network, int family) {
  return open_in(network, family, SOCK_STREAM, 0);
}

UniqueFd lookout_in(const UniqueFd& network) {
  return open_in(network, AF_NETLINK, SOCK_DGRAM, NETLINK_SOCK_DIAG);
}

std::vector<LoopbackServer> servers_seen_by(const UniqueFd& lookout) {
  std::vector<LoopbackServer> servers;
  add_servers(lookout.get(), AF_INET, servers);
  add_servers(lookout.get(), AF_INET6, servers);
  return servers;
}

}  // namespace sandcast::companion
