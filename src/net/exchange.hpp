// One request that a client sends on a stream, and the answer to it.
#pragma once

#include <string>

#include "net/https.hpp"
#include "net/stream.hpp"

namespace sandcast::net {

class Exchange {
 public:
  explicit Exchange(Stream& client, bool is_last = false) : client_(client), is_last_(is_last) {}

  // False when the client ends the connection instead. A malformed head is answered, and is then a StreamError.
  bool read_head();
  const RequestHead& head() const { return parser_.head(); }

  // Nothing when it is longer than `limit`.
  std::optional<std::string> read_body(std::size_t limit);
  // Makes the client's body that of `request`, piece by piece.
  void stream_body_into(HttpsRequest& request);
  // Otherwise the connection cannot carry another request.
  bool is_body_read() const { return is_body_read_ || head().body_bytes == 0; }

  void answer(const HttpsResponse& response);
  // The same with a body that is written to the sink; end_answer() closes it.
  BodySink begin_answer(const HttpsResponse& response);
  void end_answer();
  bool has_answered() const { return has_answered_; }

 private:
  bool read_more();
  std::string head_of(const HttpsResponse& response, const std::string& framing);
  bool has_body(const HttpsResponse& response) const;

  Stream& client_;
  bool is_last_;  // on its connection
  RequestParser parser_;
  std::string unread_;  // decoded, and not yet passed on
  bool is_body_read_ = false;
  bool has_answered_ = false;
  bool is_chunked_ = false;
};

}  // namespace sandcast::net
