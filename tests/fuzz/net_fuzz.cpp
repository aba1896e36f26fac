// Whatever a client sends, the proxy judges one valid host, and forwards one request that names that same host.
#include <cstdint>
#include <cstdlib>

#include "base/text.hpp"
#include "net/proxy/request.hpp"

namespace {

void require(bool condition) {
  if (!condition) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sandcast;
  using State = net::ProxyRequest::State;
  const std::string_view received(reinterpret_cast<const char*>(data), size);
  const auto request = net::parse_proxy_request(received);
  require(request.state != State::incomplete || size < net::max_head_bytes);
  if (request.state != State::complete) return 0;
  require(is_valid_host(request.to.host) && request.to.port > 0 && request.to.port < 65536 && request.size <= size);
  require(net::parse_proxy_request(received.substr(0, request.size - 1)).state == State::incomplete);
  require(net::parse_proxy_request(received.substr(0, request.size)).to == request.to);
  if (request.protocol != net::ProxyRequest::Protocol::http) return 0;

  const std::string head = net::forwarded_head(request, true, "");
  const auto again = net::parse_proxy_request(head);
  if (again.state == State::too_large) return 0;
  require(again.state == State::complete && again.size == head.size());
  require(again.to == request.to && again.body_bytes == request.body_bytes);
  return 0;
}
