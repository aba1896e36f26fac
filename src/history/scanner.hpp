// Turns one source into a Log: tells by its content which agent wrote it, and feeds that agent's reader.
#pragma once

#include <functional>

#include "history/log.hpp"
#include "history/log_file.hpp"
#include "history/sources.hpp"

namespace sandcast::history {

// Holds the buffers of one thread.
class Scanner {
 public:
  // `is_wanted` is asked once, as soon as the session's start folder is known; on a no, the rest is not read.
  Log scan(const Source& source, const Query& request, const std::function<bool(const Log&)>& is_wanted);

 private:
  LogFileReader files_;
  JsonParser parser_;
  JsonParser inner_parser_;
};

}  // namespace sandcast::history
