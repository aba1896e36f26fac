#include "history/results.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/path.hpp"
#include "history/limits.hpp"
#include "model/host.hpp"

namespace sandcast::history {
namespace {

std::string_view up_to(std::string_view text, std::string_view stops) {
  return text.substr(0, text.find_first_of(stops));
}

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

bool is_reader(std::string_view program) {
  return text::is_one_of(program, {"cat", "sed", "head", "tail", "grep", "rg", "nl", "ls", "find", "wc", "du", "jq",
                                   "awk", "diff", "stat", "sort", "less", "tree"});
}

// Whether every part of the command only shows files, history or text of its own.
bool only_shows_text(std::string_view command) {
  bool starts_part = true;
  char quote = 0;
  for (std::size_t at = 0; at < command.size(); ++at) {
    const char letter = command[at];
    if (quote != 0) {
      if (letter == quote) quote = 0;
    } else if (letter == '|' || letter == ';' || letter == '\n' || command.substr(at, 2) == "&&") {
      starts_part = true;
    } else if (starts_part && letter != ' ' && letter != '&') {
      const auto part = command.substr(at);
      const auto program = up_to(part.substr(0, 16), " \n;|");
      if (!is_reader(program) && !text::is_one_of(program, {"cd", "echo", "printf", "pwd", "true"}) &&
          !starts_with_any(part, {"git diff", "git show", "git log", "git grep", "git blame", "git status"})) {
        return false;
      }
      starts_part = false;
    } else if (letter == '\'' || letter == '"') {
      quote = letter;
    } else if (letter == '>' && !starts_with_any(command.substr(at), {">&", ">/dev/null", "> /dev/null"})) {
      return false;
    }
  }
  return true;
}

// Source code, a diff or a search hit that quotes an error. `before` is the line up to the error's words.
bool is_quoted_source(std::string_view before) {
  const auto start = text::trim(before);
  if (starts_with_any(start, {"//", "# ", "* ", "+", "- ", "-\t", "\"", "`", "return ", "assert", "expect(", "throw ",
                              "raise ", "echo ", "print"})) {
    return true;
  }
  const auto after_number = start.find_first_not_of("0123456789");
  if (after_number != 0 && after_number != npos && (start[after_number] == '\t' || start[after_number] == ':')) {
    const bool is_clock = after_number + 1 < start.size() && is_digit(start[after_number + 1]);
    if (!is_clock) return true;
  }
  return std::count(before.begin(), before.end(), '"') % 2 == 1;
}

// The last word of `words` that is a path, without the quotes and punctuation around it.
std::string last_path(std::string_view words) {
  const auto plain = text::replace_all(text::replace_all(words, "‘", "'"), "’", "'");
  const auto close = plain.find_last_of("'`\"");
  const auto open = close == npos || close == 0 ? npos : plain.find_last_of("'`\"", close - 1);
  if (open != npos && plain.find('/', close) == npos) {
    auto quoted = plain.substr(open + 1, close - open - 1);
    if (!text::contains(quoted, "://")) return quoted;
  }
  const auto parts = text::words(plain);
  // The first of several words is the program that complains.
  for (auto index = parts.size(); index > (parts.size() > 1 ? 1 : 0); --index) {
    std::string_view word = parts[index - 1];
    word = word.substr(0, word.find_last_not_of(":,;") + 1);
    if (text::contains(word, "://") || !(text::contains(word, "/") || word.starts_with('.'))) continue;
    std::string found(word);
    // A space in an absolute path that stands alone between colons: "Library/Application Support/x".
    const auto field = plain.rfind(": /");
    if (!path::is_absolute(found) && field != npos && plain.find(found, field) < plain.find(':', field + 1)) {
      found = up_to(std::string_view(plain).substr(field + 2), ":");
    }
    return found;
  }
  return {};
}

// The port of the last "ADDRESS:PORT" in the text; "0" stands for any.
std::string last_port(std::string_view words) {
  for (auto colon = words.rfind(':'); colon != npos && colon > 0; colon = words.rfind(':', colon - 1)) {
    const auto digits = words.substr(colon + 1, words.find_first_not_of("0123456789", colon + 1) - colon - 1);
    if (!digits.empty() && digits.size() <= 5) return std::string(digits);
  }
  return "0";
}

struct Hit {
  std::string_view before;  // the line up to the words that were found
  std::string_view after;
};

// Calls `take` for the first few lines that hold `words` and are not quoted source.
template <typename Take>
void for_each_hit(std::string_view output, std::string_view words, const Take& take) {
  std::size_t end = 0;
  for (std::size_t count = 0; count < 4 * limits::facts_per_call; ++count) {
    const auto at = text::find(output, words, end);
    if (at == npos) return;
    const auto start = output.rfind('\n', at) + 1;
    end = std::min(output.find('\n', at), output.size());
    const Hit hit{output.substr(start, at - start), output.substr(at + words.size(), end - at - words.size())};
    if (!is_quoted_source(hit.before)) take(hit);
  }
}

void add_host(Call& call, std::string_view words) {
  const auto start = words.find_first_not_of(" \\\"'");
  if (start == npos) return;
  auto name = up_to(words.substr(start), " \\\"'(),;\r");
  name = name.substr(0, name.find_last_not_of(":.") + 1);
  const auto endpoint = parse_endpoint(name);
  if (endpoint && text::contains(endpoint->host, ".")) {
    add_denial(call, {.kind = NeedKind::host, .target = endpoint->host, .port = endpoint->port});
  }
}

// "touch: cannot touch 'PATH': Read-only file system", "EPERM: operation not permitted, mkdir 'PATH'" and the like.
void add_refusal(Log& log, Call& call, const Hit& hit, Sandboxed sandboxed) {
  const auto line = std::string(hit.before) + std::string(hit.after);
  if (contains_any(hit.before, {"listen tcp", "listen EPERM", "listen EACCES", "bind: "})) {
    add_denial(call, {.kind = NeedKind::listen, .target = last_port(line)});
    return;
  }
  // git says this of a placeholder that it only wanted to read, and carries on.
  if (text::contains(hit.before, "warning: unable to access")) return;
  if (hit.after.starts_with(" (publickey") || hit.after.starts_with(", please")) return;
  const auto program = up_to(text::trim(hit.before), ":");
  const bool reads = is_reader(program) && program != "sed";
  // Searches run into unreadable folders all the time.
  if (reads && (sandboxed != Sandboxed::yes || text::is_one_of(program, {"find", "rg", "grep", "du"}))) return;
  auto named = starts_with_any(hit.after, {", ", ": "}) ? last_path(hit.after) : std::string();
  if (named.empty()) named = last_path(hit.before);
  if (named.empty()) {
    call.sandbox_denied = call.sandbox_denied || (sandboxed == Sandboxed::yes && call.failed);
    return;
  }
  // After a `cd`, a relative name no longer starts at the call's folder.
  const bool moved = text::contains(call.command, "cd ") || text::contains(call.command, " -C ");
  const auto target = named.starts_with('~') ? std::string() : log.locate(named, moved ? "" : call.cwd);
  const bool is_socket = contains_any(line, {"dial unix", ".sock"});
  add_denial(call, {.kind = is_socket ? NeedKind::socket : reads ? NeedKind::read : NeedKind::write, .target = target});
}

// What sandboxes and tools print on a denial. A first letter whose case varies is left out.
struct Phrase {
  enum class Kind : std::uint8_t { refusal, host, host_if_blocked, host_after_word };
  std::string_view words;
  Kind kind;
  bool has_other_causes = false;  // so it counts only if the call is known to have run in a sandbox

  bool counts(Sandboxed sandboxed) const { return !has_other_causes || sandboxed == Sandboxed::yes; }
};
constexpr std::array<Phrase, 10> denial_phrases{{{"peration not permitted", Phrase::Kind::refusal},
                                                 {"ead-only file system", Phrase::Kind::refusal},
                                                 {"deny network-outbound ", Phrase::Kind::host},
                                                 {"Network access to ", Phrase::Kind::host_if_blocked},
                                                 {"ermission denied", Phrase::Kind::refusal, true},
                                                 {"ould not resolve host", Phrase::Kind::host_after_word, true},
                                                 {"getaddrinfo E", Phrase::Kind::host_after_word, true},
                                                 {"dial tcp: lookup ", Phrase::Kind::host, true},
                                                 {"error connecting to ", Phrase::Kind::host, true},
                                                 {"Failed to resolve '", Phrase::Kind::host, true}}};

void find_denials(Log& log, Call& call, std::string_view output, Sandboxed sandboxed) {
  for (const Phrase& phrase : denial_phrases) {
    if (!phrase.counts(sandboxed)) continue;
    for_each_hit(output, phrase.words, [&](Hit hit) {
      if (phrase.kind == Phrase::Kind::refusal) {
        if (!hit.before.empty()) hit.before.remove_suffix(1);
        add_refusal(log, call, hit, sandboxed);
      } else if (phrase.kind == Phrase::Kind::host_after_word) {
        add_host(call, hit.after.substr(std::min(hit.after.find(' '), hit.after.size())));
      } else if (phrase.kind == Phrase::Kind::host || text::contains(hit.after, "was blocked")) {
        add_host(call, hit.after);
      }
    });
  }
}

// A remote as git prints it, without user name, password or query. Nothing for a local path.
std::optional<std::string> clean_remote(std::string_view word) {
  if (word.size() > limits::name_bytes) return std::nullopt;
  const bool is_short_form = !text::contains(word, "://");
  // git leaves the user out of "From host:path".
  const auto url = parse_url(is_short_form && !text::contains(word, "@") ? "git@" + std::string(word) : word);
  if (!url || !is_valid_host(url->endpoint.host)) return std::nullopt;
  auto place = up_to(url->path, "?#");
  if (place.starts_with('/')) place.remove_prefix(1);
  if (place.empty() || text::valid_utf8(place) != place) return std::nullopt;
  if (is_short_form) return "git@" + url->endpoint.host + ":" + std::string(place);
  const auto usual = parse_url(url->scheme + "://host.example/");
  const bool usual_port = usual && usual->endpoint.port == url->endpoint.port;
  return url->scheme + "://" + to_string({url->endpoint.host, usual_port ? 0 : url->endpoint.port}) + "/" +
         std::string(place);
}

bool may_show_remotes(const Call& call) {
  return contains_any(call.command, {"git ", "gh "}) &&
         contains_any(call.command, {" push", " pull", " fetch", "remote", " pr "});
}

bool may_show_worktrees(const Call& call) {
  return contains_any(call.command, {"worktree list"});
}

// For text with its JSON escapes left in. Those can hide a phrase's closing quote, and none of its other letters.
bool may_hold_denial(std::string_view text, Sandboxed sandboxed) {
  return std::any_of(denial_phrases.begin(), denial_phrases.end(), [&](const Phrase& phrase) {
    return phrase.counts(sandboxed) &&
           text::contains(text, phrase.words.substr(0, phrase.words.find_last_not_of(" '") + 1));
  });
}

void find_remotes(Call& call, std::string_view output) {
  const bool prints_bare_url = contains_any(call.command, {"remote get-url", "remote.origin.url"});
  for (const auto line : text::lines(output)) {
    if (call.remote_urls.size() >= limits::facts_per_call) return;
    const bool transfer = starts_with_any(line, {"To ", "From "});
    const bool listing = line.ends_with(" (fetch)") || line.ends_with(" (push)");
    if (!transfer && !listing && !(prints_bare_url && starts_with_any(line, {"https://", "ssh://", "git@"}))) continue;
    const auto words = text::words(line);
    if (words.size() != (listing ? 3U : transfer ? 2U : 1U)) continue;
    if (const auto remote = clean_remote(words[words.size() > 1 ? 1 : 0])) text::add_once(call.remote_urls, *remote);
  }
}

// Lines of "PATH  COMMIT [BRANCH]", or with --porcelain "worktree PATH".
void find_worktrees(Log& log, std::string_view output) {
  Strings folders;
  for (const auto line : text::lines(output)) {
    const auto words = text::words(line);
    if (line.starts_with("worktree /")) {
      folders.push_back(log.locate(line.substr(line.find('/'))));
    } else if (words.size() >= 3 && words[1].size() >= 7 && words[1].find_first_not_of("0123456789abcdef") == npos &&
               starts_with_any(words[2], {"[", "(detached"})) {
      folders.push_back(log.locate(words[0]));
    }
  }
  if (folders.size() > 1) log.worktree_lists.push_back(std::move(folders));
}

}  // namespace

std::optional<std::int64_t> number_after(std::string_view text, std::string_view label) {
  const auto at = text::find(text, label);
  if (at == npos) return std::nullopt;
  text.remove_prefix(at + label.size());
  return text::to_integer(text.substr(0, text.find_first_not_of("-0123456789")));
}

void add_denial(Call& call, Denial denial) {
  call.sandbox_denied = true;
  const auto& target = denial.target;
  const auto is_control = [](char letter) { return std::iscntrl(static_cast<unsigned char>(letter)) != 0; };
  const auto is_same = [&](const Denial& other) { return other.kind == denial.kind && other.target == target; };
  if (target.empty() || call.denials.size() >= limits::facts_per_call || denial.port < 0 || denial.port > 65535 ||
      (denial.kind == NeedKind::host && !is_valid_host(target)) || text::valid_utf8(target) != target ||
      std::any_of(target.begin(), target.end(), is_control) ||
      std::any_of(call.denials.begin(), call.denials.end(), is_same)) {
    return;
  }
  call.denials.push_back(std::move(denial));
}

bool is_worth_reading(const Call& call, std::string_view output, Sandboxed sandboxed) {
  if (call.command.size() > limits::searched_command_bytes || (!call.failed && only_shows_text(call.command)))
    return false;
  if (may_show_remotes(call) || may_show_worktrees(call)) return true;
  if (sandboxed == Sandboxed::no) return false;
  constexpr std::size_t end = limits::result_end_bytes;
  const bool is_cut = output.size() > 4 * end;
  return output.empty() || may_hold_denial(output.substr(0, is_cut ? end : npos), sandboxed) ||
         (is_cut && may_hold_denial(output.substr(output.size() - end), sandboxed));
}

void learn_from_output(Log& log, Call& call, std::string_view output, Sandboxed sandboxed) {
  if (output.empty() || !is_worth_reading(call, {}, sandboxed)) return;
  if (sandboxed != Sandboxed::no) find_denials(log, call, output, sandboxed);
  if (may_show_remotes(call)) find_remotes(call, output);
  if (may_show_worktrees(call)) find_worktrees(log, output);
}

}  // namespace sandcast::history
