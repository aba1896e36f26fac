// Streams a log, plain or zstd, through one reusable buffer. It reads rather than maps, because a mapped file that
// shrinks raises SIGBUS, and stops at the size the file had when opened, so that one that grows still ends.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace sandcast::history {

// One line, or a whole document. The text is followed by the padding that JsonParser needs.
struct Record {
  std::string_view text;
  std::uint64_t line = 0;
  bool too_long = false;  // past limits::record_bytes; the text is then empty
};

enum class Layout : std::uint8_t { lines, document };

class LogFileReader {
 public:
  // Calls `take` for each record that is not blank, until it returns false. Gives the reason if the file could not
  // be read to its end.
  std::optional<std::string> read(const std::string& file, Layout layout,
                                  const std::function<bool(const Record&)>& take);

 private:
  void make_room(std::size_t used, std::size_t wanted);

  std::unique_ptr<char[]> buffer_;
  std::size_t capacity_ = 0;
};

}  // namespace sandcast::history
