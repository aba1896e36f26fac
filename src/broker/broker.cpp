#include "broker/broker.hpp"

#include "broker/git.hpp"
#include "broker/github.hpp"
#include "broker/packets.hpp"

namespace sandcast::broker {
namespace {

void serve_http(net::Stream& client, const Reception& reception, Outside& outside) {
  for (bool goes_on = true; goes_on;) {
    net::Exchange exchange(client);
    if (!exchange.read_head()) return;
    if (exchange.head().method == "CONNECT" && reception.start_tls) {
      client.write("HTTP/1.1 200 Connection established\r\n\r\n");
      const auto secured = reception.start_tls(parse_endpoint(exchange.head().target).value_or(Endpoint()).host);
      return serve_http(*secured, {reception.gate_for}, outside);
    }
    const std::string shown = net::header_of(exchange.head().headers, "authorization");
    const auto at = shown.find(stand_in_prefix);
    serve_github(exchange, reception.gate_for(at == npos ? "" : shown.substr(at + stand_in_prefix.size())), outside);
    goes_on = exchange.is_body_read();
  }
}

// "git", ticket, URL, service, protocol; or "lfs", ticket, URL, direction, id, size.
void serve_transfer(net::Stream& client, const Strings& request, const Gate& gate, Outside& outside) {
  const auto known = KnownRemote::find(request[2], gate, outside);
  if (!known) return client.write(section({answer::unserved}));
  if (request[0] == "git") {
    client.write(section({answer::served}));
    // With no service it only asks whether the address is served.
    if (request[3].empty()) return;
    return serve_git(client, *known, request[3], request[4], gate, outside);
  }
  const auto size = text::to_integer(request[5]).value_or(-1);
  if (size < 0) throw net::StreamError("not the size of a large file");
  serve_large_file(client, *known, {request[3] == "upload", request[4], static_cast<std::uint64_t>(size)}, gate,
                   outside);
}

}  // namespace

void serve(net::Stream& client, const Reception& reception, Outside& outside) {
  if (!client.wait_for_more()) return;
  // No method of HTTP starts with a digit.
  if (client.waiting()[0] != '0') return serve_http(client, reception, outside);
  const Strings request = read_section(client);
  try {
    if ((request.size() == 5 && request[0] == "git") || (request.size() == 6 && request[0] == "lfs")) {
      serve_transfer(client, request, reception.gate_for(request[1]), outside);
    } else {
      client.write(section(reception.serve_other && request.size() > 1 ? reception.serve_other(request)
                                                                       : Strings{answer::unserved}));
    }
  } catch (const Refusal& refusal) {
    client.write(section({answer::refused, refusal.what()}));
  } catch (const std::runtime_error& error) {
    client.write(section({answer::refused, std::string("sandcast: ") + error.what()}));
  }
}

}  // namespace sandcast::broker
