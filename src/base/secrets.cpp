#include "base/secrets.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace sandcast {
namespace {

constexpr std::string_view hidden = "***";

bool is_name_char(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '-';
}

std::size_t end_of_name(std::string_view text, std::size_t at) {
  while (at < text.size() && is_name_char(text[at])) ++at;
  return at;
}

// Where a token of a known issuer starts within a run of name characters.
std::size_t token_start(std::string_view run) {
  constexpr std::array<std::string_view, 36> prefixes{
      "ghp_",     "gho_",     "ghu_",   "ghs_",  "ghr_",   "github_pat_",     "glpat-",    "sk-",       "sk_live_",
      "sk_test_", "rk_live_", "whsec_", "xoxb-", "xoxp-",  "xoxa-",           "xoxs-",     "xapp-",     "AKIA",
      "ASIA",     "AIza",     "npm_",   "pypi-", "hf_",    "dop_v1_",         "shpat_",    "dckr_pat_", "lin_api_",
      "gsk_",     "xai-",     "sbp_",   "eyJ",   "tskey-", "AGE-SECRET-KEY-", "rubygems_", "ntn_",      "pplx-"};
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

class Masker {
 public:
  explicit Masker(std::string_view text) : text_(text) {}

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
    keep(name.size());
    // Most words are part of a path or end a command, and nothing below applies to those.
    if (password_flag_.empty() && (rest().empty() || rest()[0] == '/' || (rest()[0] == '.' && name != "hooks"))) return;
    // "~/.aws/credentials: denied" names a file.
    if (rest().starts_with(": ") && is_file_name(name)) return;
    const std::string lower = text::lower(name.substr(0, 15));
    const bool is_option =
        name.starts_with('-') || lower == "bearer" || lower == "_authtoken" || name.ends_with("access_key");
    if (rest().starts_with("://")) {
      url_user();
    } else if (lower == "authorization" || lower == "cookie" || lower == "proxy-authoriza") {
      header_value();
    } else if ((is_option || separator() != npos) && (lower == "bearer" || is_secret_name(name))) {
      named_value(is_option);
    } else if (name == "-u" || name == "--user" || name == "--proxy-user") {
      user_and_password();
    } else if (lower == "hooks" && rest().starts_with(".slack.com/")) {
      keep(std::string_view(".slack.com/").size());
      hide_until(text_.find_first_of(" \t\r\n\"'", at_));
    } else if (text::is_one_of(lower,
                               {"mysql", "mysqldump", "mysqladmin", "mariadb", "sshpass", "login", "redis-cli"})) {
      password_flag_ = lower == "redis-cli" ? "-a" : "-p";
    } else if (!password_flag_.empty() && name.starts_with(password_flag_)) {
      at_ -= name.size() - 2;
      out_.resize(out_.size() - (name.size() - 2));
      keep_any_of(" ");
      value();
      password_flag_ = {};
    }
  }

  // Of the word just passed.
  bool is_file_name(std::string_view name) const {
    const auto before = text_.substr(0, at_ - name.size());
    return before.ends_with('/') || before.ends_with("/.") || name == "credentials";
  }

  void url_user() {
    keep(3);
    const auto authority = rest().substr(0, rest().find_first_of("/ \t\r\n\"'"));
    const auto sign = authority.rfind('@');
    if (sign == npos || authority.substr(0, sign) == "git") return;
    hide_until(at_ + sign);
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

  // Where the = or : after a name is, past any closing quote.
  std::size_t separator() const {
    const auto at = rest().substr(0, 4).find_first_not_of("\\\"' ");
    return at != npos && (rest()[at] == '=' || rest()[at] == ':') ? at : npos;
  }

  void named_value(bool space_separates) {
    if (separator() != npos) {
      keep(separator() + 1);
    } else if (!space_separates || !rest().starts_with(' ') || rest().starts_with(" -")) {
      return;
    }
    keep_any_of(" ");
    value();
  }

  void value() {
    if (text::trim(rest().substr(0, 2)) == "{") return;  // opens a table, whose own keys are looked at next
    if (rest().starts_with("\\\"")) keep(1);
    const char quote = rest().starts_with('"') || rest().starts_with('\'') ? rest()[0] : '\0';
    if (quote != '\0') keep(1);
    if (quote != '\'' && rest().starts_with('$')) return;  // names a secret without holding it
    hide_until(quote != '\0' ? text_.find(quote, at_) : text_.find_first_of(" \t\r\n\"'&;|)", at_));
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::string out_;
  std::string_view password_flag_;  // the short option by which the program last named takes a password
};

}  // namespace

bool is_secret_name(std::string_view name) {
  if (name.size() > 100) return false;
  const std::string lower = text::replace_all(text::lower(name), "-", "_");
  constexpr std::array<std::string_view, 15> endings{"token",  "secret",     "password",    "passwd",    "passphrase",
                                                     "apikey", "_key",       "secretkey",   "accesskey", "privatekey",
                                                     "_pass",  "credential", "credentials", "_pat",      "_auth"};
  return std::any_of(endings.begin(), endings.end(), [&](std::string_view end) { return lower.ends_with(end); }) ||
         text::contains(lower, "secret_") ||
         text::is_one_of(lower, {"mysql_pwd", "sig", "signature", "x_amz_signature"});
}

std::string mask_secrets(std::string_view text) {
  return Masker(text).run();
}

}  // namespace sandcast
