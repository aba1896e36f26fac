#include "targets/common/gaps.hpp"

#include <algorithm>

#include "base/secrets.hpp"

namespace sandcast::targets {
namespace {

// Enough for every built-in guard that can be left out, since nothing else lists those.
constexpr std::size_t max_examples = 24;

}  // namespace

void GapList::add(GapKind kind, std::string_view text, std::string_view example, const Place& place) {
  auto item = std::find_if(items_.begin(), items_.end(), [&](const Item& known) {
    return known.gap.kind.code == kind.code && known.gap.text == text;
  });
  if (item == items_.end())
    item = items_.insert(item, Item{.gap = {kind, std::string(text), std::string(example), place}});
  if (example.empty() || !item->seen.emplace(example).second) return;
  item->examples.push_back(item->examples.size() < max_examples ? mask_secrets(text::valid_utf8(example)) : "");
}

void GapList::add(GapKind kind, std::string_view text, const InputError& error) {
  const std::size_t known = items_.size();
  add(kind, text, error.without_remedy(), error.place());
  if (items_.size() > known) items_.back().gap.subject = error.problem();
}

void GapList::append_to(std::vector<Gap>& gaps) const {
  for (const auto& [gap, examples, seen] : items_) {
    const std::string list = text::some_of(examples, max_examples);
    Gap told{gap.kind, text::replace_all(gap.text, "{}", list), gap.subject, gap.place};
    if (std::find(gaps.begin(), gaps.end(), told) == gaps.end()) gaps.push_back(std::move(told));
  }
}

std::string brief_command(std::string_view rule) {
  constexpr std::size_t most_words = 3;
  const auto could_be_value = [](const std::string& word, const Strings& before) {
    const bool is_joined = word.starts_with('-') && !word.starts_with("--") && word.size() > 2;
    return is_joined || before.back().starts_with('-') || before.size() >= most_words ||
           word.find_first_not_of("abcdefghijklmnopqrstuvwxyz-_./:") != npos;
  };
  Strings kept;
  for (const auto& word : text::words(rule)) {
    if (!kept.empty() && word != "*" && could_be_value(word, kept)) return text::join(kept, " ") + " …";
    kept.push_back(word);
  }
  return std::string(rule);
}

void tell_git_problem(const Site& site, const Disk& disk, GapList& gaps) {
  const std::string problem = site.on_disk && site.repository ? site.git_config(disk).problem : "";
  if (problem.empty()) return;
  gaps.add(gap::git_unread, "git's config is unknown, so a hooks folder or file that it names is not guarded: {}.",
           problem);
}

void tell_linux_limits(const Policy& policy, const Site& site, GapList& gaps) {
  for (const auto& rule : policy.of(RuleKind::connect)) {
    gaps.add(gap::linux_loopback,
             "On Linux a command cannot reach a server that another call started (port {}). Start the server and "
             "its client in one command, or list the port and use the companion.",
             rule.target() == "0" ? "any" : rule.target());
  }
  for (const auto& rule : policy.of(RuleKind::socket)) {
    gaps.add(gap::linux_socket, "On Linux only all Unix sockets can be opened, Docker's included, so {} stays closed.",
             rule.absolute_target(site));
  }
}

}  // namespace sandcast::targets
