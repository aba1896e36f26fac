#include "infer/code_reads.hpp"

#include "base/path.hpp"
#include "infer/values.hpp"

namespace sandcast::infer {
namespace {

constexpr std::size_t max_candidates = 64;
constexpr std::size_t longest_candidate = 256;

}  // namespace

void UnfollowedReads::note_text(const std::string& text) {
  if (text.size() < 2 || text.size() > longest_candidate || text[0] == unresolved_mark) return;
  const bool is_hidden = text::contains(text, "/.") || text::contains(text, "/Library/") || text.starts_with(".env");
  const bool may_be_secret = is_hidden || text.ends_with(".pem") || text.ends_with(".key");
  if (may_be_secret && text.find_first_of(" \n") == npos && paths_.size() < max_candidates)
    text::add_once(paths_, text);
}

void UnfollowedReads::note_folder_walked(const std::string& folder) {
  if (!folder.starts_with(unresolved_mark) && folders_.size() < max_candidates) text::add_once(folders_, folder);
}

void UnfollowedReads::add_needs(Run& run, Words operands) const {
  if (!has_read_) return;
  for (const Word& operand : operands) {
    if (!operand.text.starts_with('-') && operand.text.find('\n') == npos) run.add(Role::read, operand);
  }
  Need need = need_for(Role::read, "the code names it, and reads a file that cannot be told");
  need.maybe = true;
  for (const auto& named : paths_) {
    const bool in_home = path::is_within(named, "~");
    run.add(need, {in_home ? run.site().home + named.substr(1) : named, run.setting.source});
  }
  // Code that picks files by their endings passes over secrets and placeholders.
  if (!shared_value(run, "@code-picks-files").empty()) return;
  need.reach = Reach::tree;
  need.because = "the code lists it, and reads a file that cannot be told";
  for (const auto& folder : folders_) run.add(need, {folder, run.setting.source});
}

}  // namespace sandcast::infer
