#include "net/exchange.hpp"

#include <fmt/format.h>

namespace sandcast::net {

bool Exchange::read_head() {
  for (;;) {
    const Progress progress = parser_.take_head(client_.waiting());
    if (progress == Progress::complete) break;
    if (progress != Progress::incomplete) {
      client_.write(plain_answer("400 Bad Request", "cannot read this request"));
      throw StreamError("a malformed request");
    }
    if (!client_.wait_for_more()) return false;
  }
  client_.drop(head().size);
  if (text::lower(header_of(head().headers, "expect")) == "100-continue")
    client_.write("HTTP/1.1 100 Continue\r\n\r\n");
  return true;
}

bool Exchange::read_more() {
  for (const std::size_t before = unread_.size(); !is_body_read_;) {
    std::string_view rest = client_.waiting();
    const Progress progress = parser_.take_body(rest, unread_);
    client_.drop(client_.waiting().size() - rest.size());
    is_body_read_ = progress == Progress::complete;
    if (!is_body_read_ && progress != Progress::incomplete) throw StreamError("a malformed body");
    if (unread_.size() > before) return true;
    if (!is_body_read_ && !client_.wait_for_more()) throw StreamError("the body ended early");
  }
  return false;
}

std::optional<std::string> Exchange::read_body(std::size_t limit) {
  if (head().body_bytes.value_or(0) > limit) return std::nullopt;
  while (read_more()) {
    if (unread_.size() > limit) return std::nullopt;
  }
  return std::move(unread_);
}

void Exchange::stream_body_into(HttpsRequest& request) {
  if (head().body_bytes == 0) return;
  request.body_bytes = head().body_bytes;
  request.more_body = [this](char* into, std::size_t most) {
    if (unread_.empty()) read_more();
    const std::size_t count = unread_.copy(into, most);
    unread_.erase(0, count);
    return count;
  };
}

bool Exchange::has_body(const HttpsResponse& response) const {
  return head().method != "HEAD" && response.status != 204 && response.status != 304;
}

std::string Exchange::head_of(const HttpsResponse& response, const std::string& framing) {
  has_answered_ = true;
  Headers headers = response.headers;
  std::erase_if(headers, [&](const auto& header) {
    const std::string name = text::lower(header.first);
    return text::is_one_of(name, {"connection", "keep-alive", "transfer-encoding"}) ||
           (name == "content-length" && has_body(response));
  });
  if (is_last_ || !is_body_read()) headers.emplace_back("Connection", "close");
  return fmt::format("HTTP/1.1 {} {}\r\n{}{}\r\n", response.status, reason_phrase(response.status),
                     header_lines(headers), has_body(response) ? framing : "");
}

void Exchange::answer(const HttpsResponse& response) {
  const std::string head = head_of(response, fmt::format("Content-Length: {}\r\n", response.body.size()));
  client_.write(has_body(response) ? head + response.body : head);
}

BodySink Exchange::begin_answer(const HttpsResponse& response) {
  const std::string length = header_of(response.headers, "content-length");
  is_chunked_ = length.empty() && has_body(response) && head().version == "HTTP/1.1";
  client_.write(head_of(response, is_chunked_      ? "Transfer-Encoding: chunked\r\n"
                                  : length.empty() ? "Connection: close\r\n"
                                                   : "Content-Length: " + length + "\r\n"));
  return [this](std::string_view part) {
    if (!part.empty())
      client_.write(is_chunked_ ? fmt::format("{:x}\r\n{}\r\n", part.size(), part) : std::string(part));
  };
}

void Exchange::end_answer() {
  if (is_chunked_) client_.write("0\r\n\r\n");
}

}  // namespace sandcast::net
