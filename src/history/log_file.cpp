#include "history/log_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "base/unique_fd.hpp"
#include "history/json.hpp"
#include "history/limits.hpp"

namespace sandcast::history {
namespace {

// Small enough to be still in the processor's cache when it is parsed.
constexpr std::size_t chunk_bytes = std::size_t{128} << 10U;

// The bytes of a file, unpacked if need be.
class ByteStream {
 public:
  explicit ByteStream(const std::string& file) : fd_(::open(file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
    struct stat status {};
    if (!fd_ || ::fstat(fd_.get(), &status) != 0) {
      note_system_failure();
    } else if (!S_ISREG(status.st_mode)) {
      failure_ = "is not a regular file";
    } else {
      unread_ = static_cast<std::uint64_t>(status.st_size);
    }
    if (file.ends_with(".zst")) {
      unpacker_.reset(ZSTD_createDCtx());
      packed_.resize(chunk_bytes);
      may_unpack_ = limits::unpack_allowance + unread_ * limits::unpack_ratio;
      if (!unpacker_) failure_ = "cannot be unpacked: out of memory";
    }
  }

  // Up to chunk_bytes; 0 at the end and after a failure.
  std::size_t read(char* into) {
    if (failure_) return 0;
    return unpacker_ ? unpack(into) : read_stored(into);
  }

  const std::optional<std::string>& failure() const { return failure_; }

 private:
  void note_system_failure() { failure_ = "cannot be read: " + std::generic_category().message(errno); }

  std::size_t read_stored(char* into) {
    while (unread_ > 0) {
      const auto count = ::read(fd_.get(), into, std::min<std::uint64_t>(unread_, chunk_bytes));
      if (count >= 0) {
        unread_ -= static_cast<std::uint64_t>(count);
        return static_cast<std::size_t>(count);
      }
      if (errno != EINTR) {
        note_system_failure();
        break;
      }
    }
    return 0;
  }

  std::size_t unpack(char* into) {
    ZSTD_outBuffer out{into, chunk_bytes, 0};
    while (out.pos == 0 && !failure_) {
      if (in_.pos == in_.size) in_ = {packed_.data(), read_stored(packed_.data()), 0};
      if (in_.size == 0 && !within_frame_) break;
      const auto result = ZSTD_decompressStream(unpacker_.get(), &out, &in_);
      within_frame_ = result != 0;
      if (ZSTD_isError(result) != 0) {
        failure_ = fmt::format("cannot be unpacked: {}", ZSTD_getErrorName(result));
      } else if (in_.size == 0 && out.pos == 0 && within_frame_) {
        failure_ = "cannot be unpacked: it is cut short";
      } else if (out.pos > may_unpack_) {
        failure_ = fmt::format("unpacks to over {} times its size; unpack it with zstd -d if it is a real log",
                               limits::unpack_ratio);
      }
    }
    if (failure_) return 0;
    may_unpack_ -= out.pos;
    return out.pos;
  }

  UniqueFd fd_;
  std::uint64_t unread_ = 0;
  std::optional<std::string> failure_;

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> unpacker_{nullptr, ZSTD_freeDCtx};
  std::vector<char> packed_;
  ZSTD_inBuffer in_{nullptr, 0, 0};
  std::uint64_t may_unpack_ = 0;
  bool within_frame_ = false;
};

}  // namespace

void LogFileReader::make_room(std::size_t used, std::size_t wanted) {
  if (wanted <= capacity_) return;
  const auto capacity = std::max(wanted, std::min(2 * capacity_, limits::record_bytes + 2 * chunk_bytes));
  // Left uninitialised, so that pages which no line reaches are never resident.
  std::unique_ptr<char[]> larger(new char[capacity]);
  if (used > 0) std::memcpy(larger.get(), buffer_.get(), used);
  buffer_ = std::move(larger);
  capacity_ = capacity;
}

std::optional<std::string> LogFileReader::read(const std::string& file, Layout layout,
                                               const std::function<bool(const Record&)>& take) {
  ByteStream stream(file);
  std::uint64_t line = 0;
  std::size_t held = 0;  // the start of a record whose end has not come yet
  bool too_long = false;
  const auto deliver = [&](std::string_view bytes) {
    ++line;
    if (std::exchange(too_long, false) || bytes.size() > limits::record_bytes) {
      return take({.line = line, .too_long = true});
    }
    bytes = text::trim(text::without_bom(bytes));
    return bytes.empty() || take({.text = bytes, .line = line});
  };

  while (true) {
    make_room(held, held + chunk_bytes + JsonParser::padding);
    const auto count = stream.read(buffer_.get() + held);
    std::string_view rest(buffer_.get(), held + count);
    std::memset(buffer_.get() + rest.size(), ' ', JsonParser::padding);
    if (count == 0) {
      if (!stream.failure()) deliver(rest);
      return stream.failure();
    }
    if (layout == Layout::lines) {
      for (auto end = rest.find('\n', held); end != std::string_view::npos; end = rest.find('\n')) {
        if (!deliver(rest.substr(0, end))) return std::nullopt;
        rest.remove_prefix(end + 1);
      }
    }
    too_long = too_long || rest.size() > limits::record_bytes;
    if (too_long && layout == Layout::document) {
      deliver({});
      return std::nullopt;
    }
    held = too_long ? 0 : rest.size();
    if (rest.data() != buffer_.get()) std::memmove(buffer_.get(), rest.data(), held);
  }
}

}  // namespace sandcast::history
