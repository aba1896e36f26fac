// git's packets, a push, its proof, a remote's address and an HTTP body: each is refused, or reads the same again.
#include <cstdint>
#include <cstdlib>

#include "broker/ancestry.hpp"
#include "broker/push.hpp"
#include "net/exchange.hpp"

namespace {

using namespace sandcast;

void require(bool condition) {
  if (!condition) std::abort();
}

void read_push(const std::string& input) {
  net::TextStream stream(input);
  const broker::Push push = broker::Push::read(stream);
  net::TextStream written(push.text());
  try {
    require(broker::Push::read(written).text() == push.text() && written.waiting().empty());
  } catch (const net::StreamError&) {
    std::abort();
  }
}

void read_proof(const std::string& input) {
  for (const auto commit : broker::commits_in(input)) require(broker::parents_in(commit).size() <= commit.size());
}

void read_request(const std::string& input) {
  net::TextStream stream(input);
  net::Exchange exchange(stream);
  const auto body = exchange.read_head() ? exchange.read_body(input.size()) : std::nullopt;
  require(!body || body->size() == exchange.head().body_bytes.value_or(body->size()));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string input(reinterpret_cast<const char*>(data), size);
  if (const auto remote = Remote::parse(input)) {
    require(text::consists_of(remote->path, "/._~-") && remote->path[0] != '-' && remote->server.host[0] != '-');
    require(ForgeAccess::parse(ForgeAccess{remote->repository()}.target()).has_value());
  }
  for (const auto read : {read_push, read_proof, read_request}) {
    try {
      read(input);
    } catch (const net::StreamError&) {
      continue;
    }
  }
  return 0;
}
