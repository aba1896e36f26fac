// Just enough HTTP for the probes, their stand-in servers and the scripted model.
#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "base/unique_fd.hpp"

namespace sandcast::verify {

bool send_all(const UniqueFd& socket, std::string_view bytes);
// Until `end` has arrived, the peer closes, or it stays silent for long.
std::string receive_until(const UniqueFd& socket, std::string_view end);

// Answers HTTP requests on these listeners from a thread, one at a time, until it is destroyed.
class HttpServer {
 public:
  struct Answer {
    std::string content_type;
    std::string body;
  };
  using Handler = std::function<Answer(std::string_view request_line, std::string_view body)>;

  HttpServer(std::vector<UniqueFd> listeners, Handler handler);
  ~HttpServer();

 private:
  void serve();
  void answer(const UniqueFd& client);

  std::vector<UniqueFd> listeners_;
  Handler handler_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace sandcast::verify
