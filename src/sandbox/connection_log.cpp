#include "sandbox/connection_log.hpp"

namespace sandcast::sandbox {

void ConnectionLog::record(Connection connection) {
  const std::lock_guard lock(mutex_);
  std::size_t alike = 0;
  for (auto& entry : entries_) {
    if (entry.result != connection.result) continue;
    ++alike;
    if (entry.to == connection.to && entry.detail == connection.detail) {
      ++entry.count;
      return;
    }
  }
  if (alike < max_entries) entries_.push_back(std::move(connection));
}

void ConnectionLog::forget_refusals_of(int loopback_port) {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const Connection& entry) {
    return entry.result == Connection::Result::unlisted && entry.to == Endpoint{"localhost", loopback_port};
  });
}

std::vector<Connection> ConnectionLog::entries() const {
  const std::lock_guard lock(mutex_);
  return entries_;
}

}  // namespace sandcast::sandbox
