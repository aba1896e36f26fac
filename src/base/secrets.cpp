#include "base/secrets.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace sandcast {
namespace {

constexpr std::size_t longest_name = 100;
constexpr std::size_t farthest_value = 120;
constexpr std::string_view hidden = "***";
constexpr std::string_view value_ends = " \t\r\n\"'";

bool is_name_char(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '-';
}

std::size_t end_of_name(std::string_view text, std::size_t at) {
  while (at < text.size() && is_name_char(text[at])) ++at;
  return at;
}

// Where a token of a known issuer starts within a run of name characters.
std::size_t token_start(std::string_view run) {
  constexpr std::array<std::string_view, 44> prefixes{"ghp_",      "gho_",      "ghu_",
                                                      "ghs_",      "ghr_",      "github_pat_",
                                                      "glpat-",    "sk-",       "sk_live_",
                                                      "sk_test_",  "rk_live_",  "whsec_",
                                                      "xoxb-",     "xoxp-",     "xoxa-",
                                                      "xoxs-",     "xapp-",     "AKIA",
                                                      "ASIA",      "AIza",      "npm_",
                                                      "pypi-",     "hf_",       "dop_v1_",
                                                      "shpat_",    "dckr_pat_", "lin_api_",
                                                      "gsk_",      "xai-",      "sbp_",
                                                      "eyJ",       "tskey-",    "AGE-SECRET-KEY-",
                                                      "rubygems_", "ntn_",      "pplx-",
                                                      "glrt-",     "gldt-",     "rk_test_",
                                                      "glsa_",     "phx_",      "nfp_",
                                                      "sntrys_",   "ATATT"};
  constexpr std::size_t shortest_body = 12;
  for (std::size_t at = 0; at + shortest_body < run.size(); ++at) {
    if (at > 0 && run[at - 1] != '-' && run[at - 1] != '_') continue;
    for (const auto prefix : prefixes) {
      if (run[at] != prefix[0] || !run.substr(at).starts_with(prefix)) continue;
      const auto body = run.substr(at + prefix.size(), 200);
      // Lower-case words joined by separators are a name, such as npm_config_registry.
      const bool wordy =
          body.find_first_not_of("abcdefghijklmnopqrstuvwxyz_-") == npos && body.find_first_of("_-") != npos;
      if (body.size() >= shortest_body && !wordy) return at;
    }
  }
  return npos;
}

// Names that hold a secret in config text, but are too loose to take a variable away for. `name` is in lower case.
bool is_loosely_secret(std::string_view name) {
  const auto endings = {"creds",   "pass",       "_pwd",     "-pwd",          "_pw",       "-pw",
                        "authkey", "accountkey", "key-data", "secret-string", "masterauth"};
  const bool is_ordinary = name.ends_with("bypass") || name.ends_with("compass");
  return text::is_one_of(name, {"pw", "auth", "jwt", "totp", "sessionid", "psk"}) ||
         (!is_ordinary &&
          std::any_of(endings.begin(), endings.end(), [&](const char* end) { return name.ends_with(end); }));
}

// The length of a webhook address's part that is no secret, or 0. `rest` follows "://".
std::size_t public_part_of_webhook(std::string_view rest) {
  const std::string_view address = rest.substr(0, rest.find_first_of(value_ends));
  if (address.starts_with("hooks.") || address.starts_with("hook.")) return address.find('/') + 1;
  for (const std::string_view start : {"/webhooks/", "/webhook/", "/webhookb2/", "_hooks/", "/hooks/", "/hook/",
                                       "/with/key/", "telegram.org/bot", "hc-ping.com/"}) {
    if (const auto at = address.find(start); at != npos && !text::contains(address, "github")) return at + start.size();
  }
  return 0;
}

class Masker {
 public:
  explicit Masker(std::string_view text) : text_(text) { out_.reserve(text.size()); }

  std::string run() {
    while (at_ < text_.size()) {
      if (!is_name_char(text_[at_])) {
        keep(1);
      } else if (!private_key()) {
        word();
      }
    }
    return std::move(out_);
  }

 private:
  std::string_view rest() const { return text_.substr(at_); }

  void keep(std::size_t count) {
    out_ += text_.substr(at_, count);
    at_ = std::min(at_ + count, text_.size());
  }

  void keep_any_of(std::string_view characters) { keep(std::min(rest().find_first_not_of(characters), rest().size())); }

  void hide_until(std::size_t end) {
    end = std::min(end, text_.size());
    if (end > at_) out_ += hidden;
    at_ = std::max(at_, end);
  }

  bool private_key() {
    if (!rest().starts_with("-----BEGIN") || !text::contains(rest().substr(0, 48), "PRIVATE KEY")) return false;
    hide_until(text_.find("-----END", at_));
    return true;
  }

  void word() {
    const auto name = text_.substr(at_, end_of_name(text_, at_) - at_);
    if (const auto start = token_start(name); start != npos) {
      keep(start);
      auto end = end_of_name(text_, at_);
      // The three parts of a JSON web token.
      while (name.substr(start).starts_with("eyJ") && text_.substr(end).starts_with('.'))
        end = end_of_name(text_, end + 1);
      hide_until(end);
      return;
    }
    start_ = at_;
    keep(name.size());
    // Most words are part of a path or end a command, and nothing below applies to those.
    if (password_flag_.empty() && (rest().empty() || rest()[0] == '/' || rest()[0] == '.')) return;
    if (rest().starts_with("://")) return url();
    if (name.size() <= longest_name && !by_name(name, text::lower(name))) by_program(name);
  }

  // What stands before the word just passed.
  std::string_view before() const { return text_.substr(0, start_); }

  std::string_view line_before() const {
    const std::string_view near = before().substr(start_ - std::min(start_, farthest_value));
    return near.substr(near.rfind('\n') + 1);
  }

  // After a YAML key.
  bool starts_list() const { return text::trim(rest().substr(1, farthest_value)).starts_with("- "); }

  void element_text() {
    keep(1);
    hide_until(text_.find('<', at_));
  }

  bool is_first_on_line() const {
    const auto last = before().find_last_not_of(" \t\"'");
    return last != npos && text_[last] == '\n';
  }

  bool follows(std::initializer_list<std::string_view> words) const {
    const std::string_view earlier = text::trim(before());
    return std::any_of(words.begin(), words.end(), [&](std::string_view word) { return earlier.ends_with(word); });
  }

  bool by_name(std::string_view name, const std::string& lower) {
    if (text::is_one_of(lower, {"authorization", "cookie", "set-cookie", "proxy-authorization"})) {
      header_value();
    } else if (lower == "identified" || (text::is_one_of(lower, {"login", "auth", "httpbasicauth", "authenticate",
                                                                 "pdo", "sign", "createhmac"}) &&
                                         opens_pair())) {
      last_quoted_before(lower == "identified" ? ";\n" : ")\n");
    } else if (announces_secret(name, lower)) {
      named_value(true);
    } else if (lower == "string" && start_ < value_is_secret_until_ && before().ends_with('<')) {
      element_text();
    } else if (text::is_one_of(name, {"data", "stringData"}) && text::contains(text_, "kind: Secret") &&
               rest().starts_with(":\n")) {
      keep(1);
      indented_block();
    } else if (is_secret_here(name, lower)) {
      secret_name(name, lower);
    } else {
      return false;
    }
    return true;
  }

  // Words that are no secret's name, but come just before one.
  bool announces_secret(std::string_view name, const std::string& lower) const {
    return (text::is_one_of(lower, {"value", "send"}) && start_ < value_is_secret_until_) ||
           lower == "convertto-securestring" || (name == "p" && before().ends_with(" /") && rest().starts_with(':'));
  }

  bool is_secret_here(std::string_view name, const std::string& lower) const {
    const bool is_in_query = (before().ends_with('?') || before().ends_with('&')) && rest().starts_with('=');
    if (is_in_query && text::is_one_of(lower, {"key", "code", "sid", "session", "hmac", "appid"})) return true;
    if (text::is_one_of(lower, {"key", "rekey"}) && follows({"PRAGMA", "pragma"})) return true;
    if (lower.ends_with('s') && rest().starts_with(":\n") && is_secret_name(lower.substr(0, lower.size() - 1)))
      return starts_list();
    // "~/.aws/credentials: denied" names a file.
    if (rest().starts_with(": ") && (before().ends_with('/') || before().ends_with("/."))) return false;
    return lower == "bearer" || is_secret_name(lower) || (is_loosely_secret(lower) && name != "PASS") ||
           (lower == "pwd" && name != "PWD") || (lower == "login" && before().ends_with("sonar."));
  }

  void secret_name(std::string_view name, const std::string& lower) {
    const bool is_password = text::is_one_of(lower, {"password", "requirepass", "masterauth"});
    const bool is_argument = follows({"(\"", "('"}) && rest().substr(1).starts_with(',');  // define('DB_PASSWORD', 'x')
    if (before().ends_with('<') && rest().starts_with('>')) {
      element_text();
    } else if (rest().starts_with(":\n") && starts_list()) {
      indented_block();
    } else if (is_argument || (lower.ends_with("password") && rest().starts_with('('))) {
      last_quoted_before(")\n");
    } else {
      const bool is_compound = name.find_first_of("_-.") != npos || name.substr(1) != lower.substr(1);
      const bool is_set = (is_compound && follows({"ENV", "ARG", "set", "setenv", "setx", "config", ":"})) ||
                          (lower == "pass" && text::contains(line_before(), " config "));
      if (is_set && rest().substr(1).starts_with(' ')) keep_any_of("\"'");
      const bool is_keyword =
          is_password && (is_first_on_line() || rest().starts_with(" '") || has_login_ || lower != "password");
      const bool is_prompt = rest().starts_with(":\";") || rest().starts_with(":\"\n");  // expect "password:"
      if (separator() == npos || is_prompt) value_is_secret_until_ = at_ + farthest_value;
      if (is_prompt) return;
      named_value(name.starts_with('-') || is_set || is_keyword || lower == "bearer" || lower == "_authtoken" ||
                  lower.ends_with("access_key") || lower.ends_with("_pw"));
    }
  }

  // For text that is no command, or one whose program is not described.
  void by_program(std::string_view name) {
    if (name == "-u" || name == "--user" || name == "--proxy-user") {
      user_and_password();
    } else if (text::is_one_of(name,
                               {"mysql", "mysqldump", "mysqladmin", "mariadb", "sshpass", "login", "redis-cli"})) {
      password_flag_ = name == "redis-cli" ? "-a" : "-p";
      has_login_ = has_login_ || name == "login";
    } else if (!password_flag_.empty() && name.starts_with(password_flag_)) {
      at_ -= name.size() - 2;
      out_.resize(out_.size() - (name.size() - 2));
      keep_any_of(" ");
      value();
      password_flag_ = {};
    }
  }

  void url() {
    keep(3);
    const std::string_view address = rest().substr(0, rest().find_first_of(value_ends));
    const std::size_t user_end = end_of_url_login(address);
    if (user_end != npos && address.substr(0, user_end) != "git") return hide_until(at_ + user_end);
    if (const std::size_t shown = public_part_of_webhook(address)) {
      keep(shown);
      hide_until(text_.find_first_of(value_ends, at_));
    }
  }

  // As in login('me', 'x') and auth=('me', 'x').
  bool opens_pair() const {
    const std::string_view call = rest().substr(0, std::min(rest().find_first_of(")\n"), farthest_value));
    return (call.starts_with('(') || call.starts_with("=(")) && text::contains(call, ",");
  }

  void last_quoted_before(std::string_view ends) {
    std::string_view stretch = rest().substr(0, std::min(rest().find_first_of(ends), farthest_value));
    // The shell's own closing quote may follow.
    for (int tries = 0; tries < 2; ++tries) {
      const auto close = stretch.find_last_of("\"'");
      if (close == npos || close == 0) return;
      if (const auto open = stretch.rfind(stretch[close], close - 1); open != npos) {
        const std::size_t end = at_ + close;
        keep(open + 1);
        return hide_until(end);
      }
      stretch = stretch.substr(0, close);
    }
  }

  // The lines after this one that are indented further than it.
  void indented_block() {
    const std::size_t line = before().rfind('\n') + 1;
    const std::size_t indent = text_.find_first_not_of(' ', line) - line;
    keep(std::min(rest().find('\n'), rest().size()));
    while (rest().starts_with('\n') && std::min(rest().find_first_not_of(' ', 1), rest().size()) > indent + 1) {
      keep(1);
      keep_any_of(" ");
      hide_until(text_.find('\n', at_));
    }
  }

  void header_value() {
    keep_any_of("\\\"'");
    if (!rest().starts_with(':')) return;
    keep_any_of(": \\\"'");
    hide_until(text_.find_first_of("\"'\r\n", at_));
  }

  void user_and_password() {
    keep_any_of(" =\"'");
    const auto pair = rest().substr(0, rest().find_first_of(" \t\r\n\"'"));
    const auto colon = pair.find(':');
    // 1000:1000 is a user and group.
    if (colon == npos || pair.find_first_not_of("0123456789:") == npos) return;
    const auto end = at_ + pair.size();
    keep(colon + 1);
    hide_until(end);
  }

  // Where the = or : after a name is, past any closing quote or bracket.
  std::size_t separator() const {
    const auto at = rest().substr(0, 5).find_first_not_of("\\\"'] ");
    return at != npos && (rest()[at] == '=' || rest()[at] == ':') ? at : npos;
  }

  void named_value(bool space_separates) {
    if (separator() != npos) {
      keep(separator() + 1);
      if (rest().starts_with("> ") || rest().starts_with("= ")) keep(1);
    } else if (!space_separates || !rest().starts_with(' ') || rest().starts_with(" -")) {
      return;
    }
    keep_any_of(" ");
    const std::string_view line = text::trim(rest().substr(0, std::min(rest().find('\n'), std::size_t{4})));
    if (text::is_one_of(line, {"|", "|-", ">", ">-"})) return indented_block();
    value();
  }

  void value() {
    if (text::trim(rest().substr(0, 2)) == "{") return;  // opens a table, whose own keys are looked at next
    if (rest().starts_with("\\\"")) keep(1);
    const char quote = rest().starts_with('"') || rest().starts_with('\'') ? rest()[0] : '\0';
    if (quote != '\0') keep(1);
    if (quote != '\'' && rest().starts_with('$')) return;                      // names a secret without holding it
    if (rest().starts_with("deny\"") || rest().starts_with("read\"")) return;  // a sandbox's rule on such a file
    hide_until(quote != '\0' ? text_.find(quote, at_) : text_.find_first_of(" \t\r\n\"'&;|)", at_));
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t start_ = 0;                  // of the word just passed
  std::size_t value_is_secret_until_ = 0;  // since a secret's name stood alone, as in `name: DB_PASSWORD`
  bool has_login_ = false;                 // as a .netrc has before its password
  std::string out_;
  std::string_view password_flag_;  // the short option by which the program last named takes a password
};

}  // namespace

bool is_secret_name(std::string_view name) {
  if (name.size() > longest_name) return false;
  const std::string lower = text::replace_all(text::lower(name), "-", "_");
  constexpr std::array<std::string_view, 15> endings{"token",  "secret",     "password",    "passwd",    "passphrase",
                                                     "apikey", "_key",       "secretkey",   "accesskey", "privatekey",
                                                     "_pass",  "credential", "credentials", "_pat",      "_auth"};
  return std::any_of(endings.begin(), endings.end(), [&](std::string_view end) { return lower.ends_with(end); }) ||
         text::contains(lower, "secret_") ||
         text::is_one_of(lower, {"mysql_pwd", "sig", "signature", "x_amz_signature"});
}

std::size_t end_of_url_login(std::string_view address) {
  const std::string_view authority = address.substr(0, address.find('/'));
  if (const auto sign = authority.rfind('@'); sign != npos) return sign;
  // What follows the colon is no port, so it is a password with a slash in it.
  const auto colon = authority.find(':');
  const bool has_password =
      colon != npos && !authority.starts_with('[') && authority.find_first_not_of("0123456789", colon + 1) != npos;
  return has_password ? address.rfind('@') : npos;
}

std::string mask_values(std::string text, const Strings& values) {
  const auto hide = [&](std::string_view value) {
    // A short one is hidden only where it is a word, or ends an option.
    constexpr std::size_t unmistakable = 8;
    bool is_found = false;
    for (auto at = text.find(value); at != npos; at = text.find(value, at + 1)) {
      std::size_t start = at;
      while (value.size() < unmistakable && start > 0 && is_name_char(text[start - 1])) --start;
      const bool ends_word = at + value.size() == text.size() || !is_name_char(text[at + value.size()]);
      if (value.size() < unmistakable && (!ends_word || (start < at && text[start] != '-'))) continue;
      text.replace(at, value.size(), hidden);
      at += hidden.size() - 1;
      is_found = true;
    }
    return is_found;
  };
  for (const std::string_view value : values) {
    if (value.empty() || hide(value)) continue;
    for (std::size_t at = 0, end = 0; at < value.size(); at = end + 1) {
      end = std::min(value.find_first_of(" \\'\"$`!&;|<>()*?#", at), value.size());
      if (end > at + 1) hide(value.substr(at, end - at));
    }
  }
  return text;
}

std::string mask_secrets(std::string_view text) {
  return Masker(text).run();
}

}  // namespace sandcast
