#include "net/http.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/beast/core/detail/base64.hpp>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <limits>

#include "base/text.hpp"

namespace sandcast::net {
namespace {

namespace http = boost::beast::http;
using BeastError = boost::beast::error_code;
using BeastText = boost::beast::string_view;

std::string copy_of(BeastText text) {
  return {text.data(), text.size()};
}

// Beast takes only CRLF, which small clients leave out, and it unfolds lines.
Progress with_strict_lines(std::string_view received, std::string& head, std::size_t& size) {
  for (size = 0;;) {
    const auto end = received.substr(0, max_head_bytes).find('\n', size);
    if (end == npos) return received.size() >= max_head_bytes ? Progress::too_large : Progress::incomplete;
    auto line = received.substr(size, end - size);
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.find_first_of(" \t") == 0 || text::contains(line, "\r")) return Progress::malformed;
    head.append(line).append("\r\n");
    size = end + 1;
    if (line.empty()) return Progress::complete;
  }
}

}  // namespace

class RequestParser::Beast : public http::basic_parser<true> {
 public:
  RequestHead head;
  std::string* body = nullptr;

 private:
  void on_request_impl(http::verb /*known*/, BeastText method, BeastText target, int number,
                       BeastError& /*error*/) override {
    head = {copy_of(method), copy_of(target), number == 10 ? "HTTP/1.0" : "HTTP/1.1"};
  }
  void on_field_impl(http::field /*known*/, BeastText name, BeastText value, BeastError& /*error*/) override {
    if (body == nullptr) head.headers.emplace_back(copy_of(name), copy_of(value));
  }
  std::size_t on_body_impl(BeastText part, BeastError& /*error*/) override {
    body->append(part.data(), part.size());
    return part.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, BeastText part, BeastError& error) override {
    return on_body_impl(part, error);
  }
  // Only newer releases of Boost have this one, and require it.
  virtual void on_trailer_field_impl(http::field /*known*/, BeastText /*name*/, BeastText /*value*/,
                                     BeastError& /*error*/) final {}
  void on_response_impl(int /*status*/, BeastText /*reason*/, int /*version*/, BeastError& /*error*/) override {}
  void on_header_impl(BeastError& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*size*/, BeastError& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, BeastText /*extensions*/, BeastError& /*error*/) override {}
  void on_finish_impl(BeastError& /*error*/) override {}
};

RequestParser::RequestParser() : beast_(std::make_unique<Beast>()) {
  beast_->header_limit(2 * max_head_bytes);
  beast_->body_limit(std::numeric_limits<std::uint64_t>::max());
}

RequestParser::~RequestParser() = default;

const RequestHead& RequestParser::head() const {
  return beast_->head;
}

Progress RequestParser::take_head(std::string_view received) {
  std::string lines;
  std::size_t size = 0;
  if (const Progress progress = with_strict_lines(received, lines, size); progress != Progress::complete)
    return progress;
  BeastError error;
  beast_->put(boost::asio::const_buffer(lines.data(), lines.size()), error);
  if (error || !beast_->is_header_done()) return Progress::malformed;

  RequestHead& head = beast_->head;
  head.size = size;
  if (!beast_->chunked()) head.body_bytes = beast_->content_length().value_or(0);
  int framings = 0;
  for (const auto& [name, value] : head.headers) {
    const bool is_length = text::lower(name) == "content-length";
    if (!is_length && text::lower(name) != "transfer-encoding") continue;
    const bool is_plain = is_length ? text::to_integer(value).has_value() : text::lower(value) == "chunked";
    if (!is_plain || ++framings > 1) return Progress::malformed;
  }
  return Progress::complete;
}

Progress RequestParser::take_body(std::string_view& received, std::string& body) {
  beast_->body = &body;
  while (!beast_->is_done() && !received.empty()) {
    BeastError error;
    received.remove_prefix(beast_->put(boost::asio::const_buffer(received.data(), received.size()), error));
    if (error == http::error::need_more)
      return received.size() > max_head_bytes ? Progress::too_large : Progress::incomplete;
    if (error) return Progress::malformed;
  }
  return beast_->is_done() ? Progress::complete : Progress::incomplete;
}

std::string header_of(const Headers& headers, std::string_view name) {
  const auto found = std::find_if(headers.begin(), headers.end(),
                                  [&](const auto& header) { return text::lower(header.first) == name; });
  return found == headers.end() ? "" : found->second;
}

std::string header_lines(const Headers& headers) {
  std::string lines;
  for (const auto& [name, value] : headers) lines.append(name).append(": ").append(value).append("\r\n");
  return lines;
}

std::string basic_login(std::string_view pair) {
  namespace base64 = boost::beast::detail::base64;
  std::string encoded(base64::encoded_size(pair.size()), '=');
  base64::encode(encoded.data(), pair.data(), pair.size());
  return "Basic " + encoded;
}

std::string reason_phrase(int status) {
  return copy_of(http::obsolete_reason(http::int_to_status(static_cast<unsigned>(status))));
}

std::string plain_answer(std::string_view status, std::string_view why) {
  const std::string body = fmt::format("sandcast: {}\n", why);
  return fmt::format("HTTP/1.1 {}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}",
                     status, body.size(), body);
}

}  // namespace sandcast::net
