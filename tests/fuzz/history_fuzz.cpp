// Any bytes read as a log, of lines, one document or zstd, give well-formed calls in order.
#include <fcntl.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "base/files.hpp"
#include "base/path.hpp"
#include "base/unique_fd.hpp"
#include "history/history.hpp"
#include "model/host.hpp"

namespace {

using namespace sandcast;

void require(bool condition) {
  if (!condition) std::abort();
}

void check(const Call& call) {
  for (const auto& field : {call.id, call.session, call.command, call.cwd}) require(text::valid_utf8(field) == field);
  require(!call.id.empty() && (!call.ran || !call.command.empty()));
  require(call.cwd.empty() || (path::is_absolute(call.cwd) && path::normalize(call.cwd) == call.cwd));
  for (const auto& denial : call.denials) {
    if (denial.kind == NeedKind::host) require(is_valid_host(denial.target));
    if (denial.kind == NeedKind::write) require(path::is_absolute(denial.target));
  }
  for (const auto& remote : call.remote_urls) require(text::valid_utf8(remote) == remote);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const TempDir folder;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const bool is_packed = bytes.starts_with("\x28\xB5\x2F\xFD");
  const auto file = folder.path() + (is_packed                ? "/log.jsonl.zst"
                                     : bytes.starts_with('[') ? "/log.json"
                                                              : "/log.jsonl");
  // Truncating a file makes some file systems flush it.
  ::unlink(file.c_str());
  const UniqueFd out(::open(file.c_str(), O_WRONLY | O_CREAT, 0600));
  require(out && write_all(out.get(), bytes));

  const auto roots = size % 2 == 0 ? Strings() : Strings{"/app"};
  const auto calls =
      history::read_history({.home = "/home/dev", .paths = {file}, .project_roots = roots, .threads = 1}).calls;
  for (const auto& call : calls) check(call);
  require(std::is_sorted(calls.begin(), calls.end(),
                         [](const Call& left, const Call& right) { return left.time < right.time; }));
  return 0;
}
