#include "broker/push.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sandcast::broker {
namespace {

constexpr std::size_t max_updates = 2000;

bool is_harmless(std::string_view capability) {
  return text::is_one_of(capability, {"report-status", "report-status-v2", "side-band-64k", "quiet", "atomic",
                                      "ofs-delta", "push-options", "object-format=sha1", "object-format=sha256"});
}

}  // namespace

bool is_ref_name(std::string_view ref) {
  const auto parts = text::split(ref, '/');
  const auto is_bad = [](std::string_view part) { return part.empty() || part[0] == '.' || part.ends_with(".lock"); };
  return ref.starts_with("refs/") && ref.size() < 1024 && text::is_plain(ref) &&
         ref.find_first_of(" ~^:?*[\\") == npos && !text::contains(ref, "..") && !text::contains(ref, "@{") &&
         !ref.ends_with('.') && std::none_of(parts.begin(), parts.end(), is_bad);
}

bool is_object_id(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) && text.find_first_not_of("0123456789abcdef") == npos;
}

Push Push::read(net::Stream& from) {
  Push push;
  for (const auto& content : read_section(from)) {
    const std::string_view line = without_line_end(content);
    const auto end = line.find('\0');
    const auto words = text::split(line.substr(0, end), ' ');
    if (words.size() == 2 && words[0] == "shallow" && is_object_id(words[1])) {
      push.shallow.emplace_back(words[1]);
      continue;
    }
    if (words.size() != 3 || !is_object_id(words[0]) || !is_object_id(words[1]) || words[0].size() != words[1].size() ||
        !is_ref_name(words[2]))
      throw net::StreamError("this push is signed or malformed");
    if (push.updates.size() == max_updates) throw net::StreamError("a push may change at most 2,000 refs");
    push.updates.push_back({std::string(words[0]), std::string(words[1]), std::string(words[2])});
    for (const auto& capability : text::words(end == npos ? "" : line.substr(end + 1))) {
      if (is_harmless(capability)) text::add_once(push.capabilities, capability);
    }
  }
  if (!text::is_one_of("push-options", push.capabilities)) return push;
  for (const auto& option : read_section(from)) {
    push.options.emplace_back(without_line_end(option));
    if (!text::is_plain(push.options.back())) throw net::StreamError("a push option is not plain text");
  }
  return push;
}

std::string Push::text() const {
  Strings lines;
  for (const auto& id : shallow) lines.push_back("shallow " + id + "\n");
  for (const auto& [old_id, new_id, ref] : updates) {
    lines.push_back(fmt::format("{} {} {}", old_id, new_id, ref));
    if (lines.size() == shallow.size() + 1) lines.back() += '\0' + (" " + text::join(capabilities, " "));
  }
  return section(lines) + (text::is_one_of("push-options", capabilities) ? section(options) : "");
}

bool Push::has_pack() const {
  return std::any_of(updates.begin(), updates.end(), [](const RefUpdate& update) { return !update.deletes(); });
}

std::string Push::report(const Strings& reasons) const {
  Strings lines{"unpack ok\n"};
  for (std::size_t at = 0; at < updates.size(); ++at)
    lines.push_back(fmt::format("ng {} {}\n", updates[at].ref, reasons.at(at)));
  std::string plain = section(lines);
  if (!text::is_one_of("side-band-64k", capabilities)) return plain;
  constexpr std::size_t piece = 32'000;
  Strings banded;
  for (std::size_t at = 0; at < plain.size(); at += piece) banded.push_back('\1' + plain.substr(at, piece));
  return section(banded);
}

}  // namespace sandcast::broker
