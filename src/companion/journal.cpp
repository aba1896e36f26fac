#include "companion/journal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <mutex>

#include "base/files.hpp"
#include "base/unique_fd.hpp"
#include "document/parse.hpp"

namespace sandcast::companion {
namespace {

constexpr off_t max_part_bytes = off_t{256} << 10U;

// Refusals have files of their own, so that a flood of reads cannot push one out.
std::string journal_in(const std::string& folder, bool for_allowed, bool is_older) {
  return fmt::format("{}/{}{}.jsonl", folder, for_allowed ? "allowed" : "refused", is_older ? ".1" : "");
}

}  // namespace

void add_to_journal(const std::string& folder, const JournalEntry& entry) {
  const auto quoted = [](const std::string& field) { return string_literal(text::valid_utf8(field)); };
  const std::string line = fmt::format(
      R"({{"schema":1,"time":"{}","command":{},"digest":{},"kind":{},"target":{},"outcome":{},"operation":{},"fix":{}}})"
      "\n",
      format_time(entry.time), quoted(entry.command), quoted(entry.digest), quoted(entry.kind), quoted(entry.target),
      quoted(entry.outcome), quoted(entry.operation), quoted(entry.fix));
  const bool is_allowed = entry.outcome == "allowed";
  const std::string path = journal_in(folder, is_allowed, false);
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const UniqueFd file(::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600));
  if (write_all(file.get(), line) && ::lseek(file.get(), 0, SEEK_CUR) > max_part_bytes)
    std::rename(path.c_str(), journal_in(folder, is_allowed, true).c_str());
}

std::vector<JournalEntry> refusals_in(const std::string& folder) {
  std::vector<JournalEntry> entries;
  for (const bool is_older : {true, false}) {
    const std::string content = real_disk().read(journal_in(folder, false, is_older)).value_or("");
    for (const auto line : text::lines(content)) {
      const Node entry = parse_if_valid(".json", line);
      if (entry["schema"].integer() != 1) continue;
      entries.push_back({parse_time(entry["time"].text).value_or(0), entry["command"].text, entry["digest"].text,
                         entry["kind"].text, entry["target"].text, entry["outcome"].text, entry["operation"].text,
                         entry["fix"].text});
    }
  }
  return entries;
}

}  // namespace sandcast::companion
