#include "sandbox/linux/channel.hpp"

#include <sys/socket.h>

#include <cerrno>
#include <cstring>

#include "base/error.hpp"

namespace sandcast::sandbox {
namespace {

struct Envelope {
  explicit Envelope(Message& message) : data{&message, sizeof message} {
    header.msg_iov = &data;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }
  Envelope(const Envelope&) = delete;
  Envelope& operator=(const Envelope&) = delete;

  iovec data;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

}  // namespace

std::array<UniqueFd, 2> make_channel() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw SystemError("create a socket pair", errno);
  }
  return {UniqueFd(ends[0]), UniqueFd(ends[1])};
}

bool send_message(int channel, Message message, int fd) {
  Envelope envelope(message);
  cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
  rights->cmsg_len = CMSG_LEN(sizeof fd);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
  if (fd < 0) envelope.header.msg_controllen = 0;
  return TEMP_FAILURE_RETRY(::sendmsg(channel, &envelope.header, MSG_NOSIGNAL)) == sizeof message;
}

std::optional<Message> receive_message(int channel, UniqueFd& fd) {
  Message message;
  Envelope envelope(message);
  if (TEMP_FAILURE_RETRY(::recvmsg(channel, &envelope.header, MSG_CMSG_CLOEXEC)) != sizeof message) return std::nullopt;
  int received = -1;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header))
    std::memcpy(&received, CMSG_DATA(rights), sizeof received);
  fd.reset(received);
  return message;
}

}  // namespace sandcast::sandbox
