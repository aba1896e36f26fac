#include "targets/common/gaps.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/secrets.hpp"

namespace sandcast::targets {
namespace {

// Enough for every built-in guard that can be left out, since nothing else lists those.
constexpr std::size_t max_examples = 24;

}  // namespace

void GapList::add(std::string_view code, std::string_view text, std::string_view example) {
  auto item = std::find_if(items_.begin(), items_.end(),
                           [&](const Item& known) { return known.gap.code == code && known.gap.text == text; });
  if (item == items_.end()) item = items_.insert(item, Item{.gap = {std::string(code), std::string(text)}});
  if (!example.empty()) text::add_once(item->examples, example);
}

void GapList::append_to(std::vector<Gap>& gaps) const {
  for (const auto& [gap, examples] : items_) {
    Strings shown;
    for (std::size_t i = 0; i < std::min(examples.size(), max_examples); ++i) {
      shown.push_back(mask_secrets(text::valid_utf8(examples[i])));
    }
    std::string list = text::join(shown, ", ");
    if (examples.size() > shown.size()) list += fmt::format(" and {} more", examples.size() - shown.size());
    Gap told{gap.code, text::replace_all(gap.text, "{}", list)};
    if (std::find(gaps.begin(), gaps.end(), told) == gaps.end()) gaps.push_back(std::move(told));
  }
}

void tell_linux_limits(const Policy& policy, const Site& site, GapList& gaps) {
  for (const auto& rule : policy.of(RuleKind::connect)) {
    gaps.add("linux-loopback",
             "On Linux a command cannot reach a server that another call started (port {}). Start the server and "
             "its client in one command.",
             rule.target == "0" ? "any" : rule.target);
  }
  for (const auto& rule : policy.of(RuleKind::socket)) {
    gaps.add("linux-socket", "On Linux only all Unix sockets can be opened, Docker's included, so {} stays closed.",
             rule.absolute_target(site));
  }
}

std::string problem_of(const std::exception& error) {
  const std::string_view message = error.what();
  return std::string(message.substr(0, message.find('\n')));
}

}  // namespace sandcast::targets
