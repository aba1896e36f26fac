// HTTP/1 requests as they come from a sandbox. All of it is hostile input; nothing here does I/O.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sandcast::net {

inline constexpr std::size_t max_head_bytes = std::size_t{32} << 10U;

using Headers = std::vector<std::pair<std::string, std::string>>;

// The first value of that name, which is given in lower case; empty when there is none.
std::string header_of(const Headers& headers, std::string_view name);
// Each ends in CRLF.
std::string header_lines(const Headers& headers);
// The value of an Authorization header for "user:password".
std::string basic_login(std::string_view pair);

enum class Progress : std::uint8_t { incomplete, complete, malformed, too_large };

struct RequestHead {
  std::string method;
  std::string target;
  std::string version;
  Headers headers;
  std::optional<std::uint64_t> body_bytes;  // nothing when the body comes in chunks
  std::size_t size = 0;                     // how many bytes the head took
};

// Reads one request. Refuses whatever two servers could read in two ways, such as folded lines and two lengths.
class RequestParser {
 public:
  RequestParser();
  ~RequestParser();

  // `received` is everything that the client has sent so far.
  Progress take_head(std::string_view received);
  const RequestHead& head() const;

  // Takes what it can off the front of `received`, and appends the content to `body`.
  Progress take_body(std::string_view& received, std::string& body);

 private:
  class Beast;
  std::unique_ptr<Beast> beast_;
};

std::string reason_phrase(int status);
// A whole answer in plain text, which ends the connection.
std::string plain_answer(std::string_view status, std::string_view why);

}  // namespace sandcast::net
