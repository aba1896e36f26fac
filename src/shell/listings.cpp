#include "shell/listings.hpp"

#include <algorithm>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "shell/files.hpp"

namespace sandcast::shell {
namespace {

using Operands = std::span<const Word>;

bool has_word(Operands words, std::initializer_list<std::string_view> choices) {
  return std::any_of(words.begin(), words.end(), [&](const Word& word) { return text::is_one_of(word.text, choices); });
}

bool has_letter(Operands words, std::string_view letters) {
  return std::any_of(words.begin(), words.end(), [&](const Word& word) {
    return word.text.starts_with('-') && !word.text.starts_with("--") && word.text.find_first_of(letters) != npos;
  });
}

// The words that are neither options nor the values of the usual ones.
Strings operands_of(Operands words) {
  Strings operands;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i].text;
    if (!word.starts_with('-')) operands.push_back(word);
    if (text::is_one_of(word, {"-g", "--glob", "--type", "--include", "--exclude", "--exclude-dir", "-m", "-n"})) ++i;
  }
  return operands;
}

// A file operand stands for its folder. Without the disk, only its name tells it from a folder.
std::optional<Word> files_in(Strings places) {
  if (places.empty()) places.emplace_back(".");
  Strings lines;
  for (const auto& place : places) {
    if (place.empty() || place.starts_with(unresolved_mark) || is_credential_like(place)) return std::nullopt;
    const std::string name = path::basename(path::normalize(place));
    const bool is_file = name.find_first_of(".*", 1) != npos && name != "..";
    if (name.starts_with('.') && name != "." && name != "..") return std::nullopt;
    const auto slash = place.rfind('/');
    const std::string folder = !is_file && name != "*" ? place : slash == npos ? "." : place.substr(0, slash);
    text::add_once(lines, folder + "/" + unresolved_mark + "\n");
  }
  return Word{text::join(lines, "")};
}

std::optional<Word> found_by_name(Operands words) {
  const auto tests = std::find_if(words.begin(), words.end(), [](const Word& word) {
    return word.text.starts_with('-') || word.text == "(" || word.text == "!";
  });
  if (has_word(words, {"-printf", "-exec", "-execdir", "-ls", "-H", "-L"})) return std::nullopt;
  bool is_narrowed = has_word(words, {"d"});
  for (auto word = tests; word != words.end() && word + 1 != words.end(); ++word) {
    const bool is_negated = word != words.begin() && text::is_one_of(word[-1].text, {"!", "-not"});
    if (!text::is_one_of(word->text, {"-name", "-iname"}) || is_negated) continue;
    if (glob::matches(word[1].text, ".env") || is_credential_like(glob::example_of(word[1].text))) return std::nullopt;
    is_narrowed = true;
  }
  return is_narrowed ? files_in(operands_of({words.begin(), tests})) : std::nullopt;
}

}  // namespace

std::optional<Word> listing_of(std::string_view program, Operands words, const std::optional<std::string>& input) {
  if (program == "find") return found_by_name(words);
  if (program == "git") {
    const bool lists =
        has_word(words, {"ls-files", "--name-only"}) || (has_word(words, {"grep"}) && has_letter(words, "l"));
    return lists && !has_word(words, {"-C"}) ? files_in({}) : std::nullopt;
  }
  const bool searches = text::is_one_of(program, {"grep", "egrep", "rg"});
  const bool selects = text::is_one_of(program, {"sort", "uniq", "head", "tail"});
  if (!searches && !selects && program != "ls" && program != "fd") return std::nullopt;
  Strings operands = operands_of(words);
  if (program == "ls") return has_letter(words, "laAsiR") ? std::nullopt : files_in(std::move(operands));
  const bool has_pattern = !selects && !has_word(words, {"--files"});
  if (has_pattern && !operands.empty()) operands.erase(operands.begin());
  if (program == "fd" ||
      (searches && (has_letter(words, "lL") || has_word(words, {"--files", "--files-with-matches"}))))
    return files_in(std::move(operands));
  const bool keeps_lines = operands.empty() && !has_letter(words, searches ? "cobrR" : "c");
  if (!keeps_lines || !input || !is_listed_file(text::trim(*input))) return std::nullopt;
  return Word{*input};
}

}  // namespace sandcast::shell
