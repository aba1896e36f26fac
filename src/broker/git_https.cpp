// git speaks to us as to a server that remembers, and a forge over HTTPS takes each request by itself.
#include <fmt/format.h>

#include "broker/git_server.hpp"
#include "broker/packets.hpp"

namespace sandcast::broker {
namespace {

// A request up to this size is sent with its length, as git does.
constexpr std::size_t max_unchunked_bytes = std::size_t{1} << 20U;
constexpr std::size_t max_haves_bytes = std::size_t{256} << 10U;

class HttpsServer : public GitServer {
 public:
  HttpsServer(const Remote& remote, std::string_view service, bool with_login, Outside& outside)
      : server_(remote.server), path_(remote.path), service_(service), outside_(outside) {
    headers_ = {{"User-Agent", "git/2 (sandcast)"}};
    if (service == fetch_service) headers_.emplace_back("Git-Protocol", "version=2");
    if (const std::string login = with_login ? outside.user.git_authorization(remote) : ""; !login.empty())
      headers_.emplace_back("Authorization", login);

    const std::string asked = "/info/refs?service=" + service_;
    net::HttpsResponse response = outside.https.send({.server = server_, .path = path_ + asked, .headers = headers_});
    // A renamed repository. The login stays with its host.
    const auto moved = is_redirect(response) ? parse_url(net::header_of(response.headers, "location")) : std::nullopt;
    if (moved && moved->scheme == "https" && moved->endpoint == server_ && moved->path.ends_with(asked)) {
      path_ = moved->path.substr(0, moved->path.size() - asked.size());
      response = outside.https.send({.server = server_, .path = path_ + asked, .headers = headers_});
    }
    check(response);
    if (!net::header_of(response.headers, "content-type").starts_with("application/x-" + service_))
      throw net::StreamError(server_.host + " does not answer as a git server");
    net::TextStream body(std::move(response.body));
    greeting_ = read_raw_section(body, max_list_bytes);
    if (greeting_.substr(4).starts_with("# service=")) greeting_ = read_raw_section(body, max_list_bytes);
  }

  void exchange(const std::string& start, net::Stream* rest, net::Stream& client) override {
    net::HttpsRequest request{"POST", server_, path_ + "/" + service_, headers_, start};
    request.headers.emplace_back("Content-Type", "application/x-" + service_ + "-request");
    request.headers.emplace_back("Accept", "application/x-" + service_ + "-result");
    bool has_more = rest != nullptr;
    while (has_more && rest->waiting().size() < max_unchunked_bytes) has_more = rest->wait_for_more();
    if (has_more) {
      request.more_body = [rest](char* into, std::size_t most) { return rest->take_some(into, most); };
    } else if (rest != nullptr) {
      request.body += rest->take(rest->waiting().size());
    }
    check(outside_.https.send(request, [&](const net::HttpsResponse& head) {
      return head.succeeded() ? [&](std::string_view part) { client.write(part); } : net::BodySink();
    }));
  }

  void serve_fetch(net::Stream& client) override {
    while (!client.waiting().empty() || client.wait_for_more()) {
      const std::string request = read_raw_section(client, max_list_bytes);
      if (request == flush_packet) return;
      if (!speaks_version_2()) return negotiate(request, client);
      exchange(request, nullptr, client);
    }
  }

 private:
  // Passes on an answer without its first section.
  class AfterFlush : public net::TextStream {
   public:
    AfterFlush(net::Stream& client, std::size_t skipped) : TextStream(""), client_(client), left_(skipped) {}
    void write(std::string_view bytes) override {
      const std::size_t dropped = std::min(left_, bytes.size());
      left_ -= dropped;
      client_.write(bytes.substr(dropped));
    }

   private:
    net::Stream& client_;
    std::size_t left_;
  };

  // The first protocol has rounds. We answer each with "none of these", and give the forge the newest commits at once.
  void negotiate(const std::string& wants, net::Stream& client) {
    net::TextStream shallow("");
    // Every answer then starts with the same list of shallow commits, which git expects only once.
    if (wants.find("deepen", wants.find('\n')) != npos) exchange(wants, nullptr, shallow);
    client.write(shallow.written);
    std::string haves;
    for (std::string next; !(next = read_raw_packet(client)).substr(4).starts_with("done");) {
      if (next == flush_packet) {
        client.write(packet("NAK\n"));
      } else if (haves.size() < max_haves_bytes) {
        haves += next;
      }
    }
    AfterFlush rest(client, shallow.written.size());
    exchange(wants + haves + packet("done\n"), nullptr, rest);
  }

  void check(const net::HttpsResponse& response) const {
    if (response.succeeded()) return;
    if (response.status == 401) outside_.user.forget_logins();
    const bool is_text = net::header_of(response.headers, "content-type").starts_with("text/plain");
    const std::string problem =
        fmt::format("{} answered {} {}{}", server_.host, response.status, net::reason_phrase(response.status),
                    is_text ? ": " + std::string(text::trim(response.body.substr(0, 300))) : "");
    if (response.status == 401 || response.status == 404) throw NotOpen(problem);
    throw net::StreamError(problem);
  }

  Endpoint server_;
  std::string path_;
  std::string service_;
  Outside& outside_;
  net::Headers headers_;
};

}  // namespace

std::unique_ptr<GitServer> open_https(const Remote& remote, std::string_view service, bool with_login,
                                      Outside& outside) {
  return std::make_unique<HttpsServer>(remote, service, with_login, outside);
}

}  // namespace sandcast::broker
