#include "replay/approvals.hpp"

#include <algorithm>
#include <span>

#include "base/path.hpp"
#include "replay/exclusion.hpp"

namespace sandcast::replay {
namespace {

// The commands that Claude Code was seen to run with no prompt.
bool is_read_only(const Form::Part& part) {
  const Strings& words = part.words;
  if (words.empty() || part.file_redirect || part.substitution || !part.assignments.empty()) return false;
  const std::string_view second = words.size() > 1 ? std::string_view(words[1]) : std::string_view();
  if (words[0] == "git") {
    return text::is_one_of(second, {"status", "diff", "log", "show", "branch", "rev-parse", "ls-files", "blame"});
  }
  if (words[0] == "sed") return second == "-n";
  if (words[0] == "find") return !text::is_one_of("-delete", words) && !text::is_one_of("-exec", words);
  return text::is_one_of(words[0],
                         {"ls",     "cat",   "head", "tail",  "wc",   "grep",  "rg",  "sort", "cut",    "diff",
                          "stat",   "file",  "du",   "df",    "tree", "which", "pwd", "echo", "printf", "date",
                          "whoami", "uname", "ps",   "sleep", "true", "test",  "jq",  "cd"});
}

template <class Test>
bool any_part(const Form& form, Test test) {
  return std::any_of(form.parts.begin(), form.parts.end(), test);
}

bool needs_permission(const Form& form, const Escapes& escapes) {
  return form.compound || form.doubtful || any_part(form, [&](const Form::Part& part) {
           return !is_read_only(part) && !is_listed(compared_words(part, escapes.dialect), escapes.approved);
         });
}

// The forms for which Claude Code asks even when sandboxed commands are approved automatically.
bool defeats_auto_allow(const Form& form) {
  return form.doubtful || any_part(form, [&](const Form::Part& part) {
           if (!part.assignments.empty() || (part.here_document && part.file_redirect)) return true;
           if (form.compound && part.expansion) return true;
           return !part.words.empty() &&
                  (text::is_one_of(part.words[0], {"export", "eval"}) || part.words[0].starts_with('$'));
         });
}

bool is_forced_rm(std::span<const std::string> words) {
  const auto is_wrapping = [](const std::string& word) {
    return word == "env" || word == "sudo" || text::contains(word, "=");
  };
  while (!words.empty() && is_wrapping(words[0])) words = words.subspan(1);
  if (words.empty()) return false;
  const std::string program = path::basename(words[0]);
  if (text::is_one_of(program, {"sh", "bash", "zsh"}) && words.size() > 2 && words[1].ends_with('c')) {
    std::string script = words[2];
    std::replace_if(
        script.begin(), script.end(), [](char c) { return c == '&' || c == '|' || c == ';'; }, '\n');
    const auto commands = text::lines(script);
    return std::any_of(commands.begin(), commands.end(),
                       [](std::string_view one) { return is_forced_rm(text::words(one)); });
  }
  const auto forces = [](const std::string& word) {
    return word == "--force" || (word.starts_with('-') && !word.starts_with("--") && text::contains(word, "f"));
  };
  return program == "rm" && std::any_of(words.begin(), std::find(words.begin(), words.end(), "--"), forces);
}

}  // namespace

bool waits_for_confirmation(const Form& form, const Escapes& escapes) {
  return escapes.asks_before_forced_rm && any_part(form, [&](const Form::Part& part) {
           return is_forced_rm(part.words) && !is_listed(part.words, escapes.approved);
         });
}

bool asked_before(const Call& call, const Form& form, const Escapes& today) {
  if (call.approval != Approval::unrecorded) return call.approval == Approval::by_person;
  if (call.prompts_off) return false;
  return call.escalated || (!traits_of(call.agent).asks_only_to_leave_sandbox && needs_permission(form, today));
}

bool asks_under(const Call& call, const Form& form, const Judgement& judgement, const Escapes& escapes) {
  if (judgement.is_confirmed) return true;
  if (call.prompts_off) return false;
  if (judgement.verdict == Verdict::breaks && judgement.recovery == Recovery::approve) return true;
  const auto is_asked = [&](const Form::Part& part) {
    return is_listed(compared_words(part, escapes.dialect), escapes.asked);
  };
  if (!escapes.asked.empty() && any_part(form, is_asked)) return true;
  if (escapes.dialect == Escapes::Dialect::codex) return false;
  // A sandbox adds no prompt of its own to a command that had none.
  if (!asked_before(call, form, escapes)) return false;
  return judgement.verdict == Verdict::outside || !escapes.auto_allow || defeats_auto_allow(form);
}

}  // namespace sandcast::replay
