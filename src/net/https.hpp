// Requests to servers outside, through the system's libcurl: its trusted certificates, and the user's own proxy.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "net/egress.hpp"
#include "net/http.hpp"
#include "net/stream.hpp"

namespace sandcast::net {

struct HttpsRequest {
  std::string method = "GET";
  Endpoint server;
  std::string path;  // with its query, sent as it is
  Headers headers;
  std::string body;
  // What follows `body`; returns 0 at its end.
  std::function<std::size_t(char* into, std::size_t most)> more_body;
  std::optional<std::uint64_t> body_bytes;  // of both together; chunks are sent when it is not known
  std::optional<Endpoint> address;          // one that has been checked, to dial in place of the name
};

struct HttpsResponse {
  int status = 0;
  Headers headers;
  std::string body;

  bool succeeded() const { return status / 100 == 2; }
};

using BodySink = std::function<void(std::string_view)>;
// Sees the status and headers. If it returns a sink, the body goes there and is not kept.
using BodyRouter = std::function<BodySink(const HttpsResponse&)>;

// Keeps connections open between requests, and follows no redirect. Safe to share between threads.
class HttpsClient {
 public:
  static constexpr std::size_t max_kept_body_bytes = std::size_t{32} << 20U;

  explicit HttpsClient(Routes routes) : routes_(std::move(routes)) {}

  const Routes& routes() const { return routes_; }
  // A StreamError when the server cannot be reached or trusted.
  HttpsResponse send(const HttpsRequest& request, const BodyRouter& route = {});
  // Does ahead what the first request would wait for.
  static void load();

 private:
  using Handle = std::unique_ptr<void, void (*)(void*)>;
  Handle take_handle();

  Routes routes_;
  std::mutex mutex_;
  std::vector<Handle> idle_;
};

}  // namespace sandcast::net
