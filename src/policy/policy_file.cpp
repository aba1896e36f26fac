#include "policy/policy_file.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/secrets.hpp"
#include "model/host.hpp"

namespace sandcast::policy {
namespace {

constexpr std::size_t max_entries = 10'000;

// The comments that sandcast writes itself, by what they stand above. Any other comment is the user's.
constexpr std::array<std::pair<std::string_view, std::string_view>, 15> headings{{
    {"version", " This project's sandbox policy. `sandcast apply` updates it and keeps your entries and comments."},
    {"version", " Its grants count only for someone who has accepted this content."},
    {"version", " The built-in guards (~/.ssh, .env, .git/hooks and the rest) always hold, and are not repeated here."},
    {"policy", " Paths start at the home (~) or at the project (.), and cover everything below."},
    {"policy.hosts", " Hosts that commands may reach."},
    {"policy.writes", " Writable besides the project."},
    {"policy.listen", " Loopback ports that a command may listen on; \"0\" is any."},
    {"policy.connect", " Loopback ports of other servers that a command may reach."},
    {"policy.sockets", " Unix sockets that a command may reach."},
    {"policy.outside", " Commands that run outside the sandbox; with `ask`, a person confirms each use."},
    {"policy.deny_read", " Neither readable nor writable."},
    {"policy.deny_write", " Read-only."},
    {"policy.deny_env", " Variables that commands do not see."},
    {"review", " Decisions on what the history asked for."},
    {"expect", " Commands that `sandcast check` holds the policy to."},
}};

struct TextList {
  std::string_view table;
  std::string_view key;
  Strings PolicyFile::*member;
};
constexpr std::array<TextList, 4> text_lists{{{"review", "accepted", &PolicyFile::accepted},
                                              {"review", "refused", &PolicyFile::refused},
                                              {"expect", "works", &PolicyFile::expect_works},
                                              {"expect", "blocked", &PolicyFile::expect_blocked}}};

// Remarks belong to "table", "table.key", "table.key=entry", "table.key]" (a list's end) or this.
constexpr const char* end_of_file = "$";

bool is_control(char byte) {
  return static_cast<unsigned char>(byte) < 0x20 || byte == 0x7f;
}

// The position after the TOML string that starts at `at`. The text is known to be valid.
std::size_t skip_string(std::string_view text, std::size_t at) {
  const char quote = text[at];
  const std::string triple(3, quote);
  const std::string_view delimiter = std::string_view(triple).substr(0, text.substr(at, 3) == triple ? 3 : 1);
  at += delimiter.size();
  while (at < text.size() && !text.substr(at).starts_with(delimiter)) at += quote == '"' && text[at] == '\\' ? 2U : 1U;
  at += delimiter.size();
  while (delimiter.size() == 3 && at < text.size() && text[at] == quote) ++at;
  return std::min(at, text.size());
}

// toml++ drops comments, so they are found here, by line.
std::map<std::size_t, std::string> comments_in(std::string_view text) {
  std::map<std::size_t, std::string> comments;
  std::size_t line = 1;
  for (std::size_t at = 0; at < text.size();) {
    std::size_t next = at + 1;
    if (text[at] == '"' || text[at] == '\'') next = skip_string(text, at);
    if (text[at] == '#') {
      next = std::min(text.find('\n', at), text.size());
      comments[line] = text.substr(at + 1, next - at - 1);
    }
    const auto passed = text.substr(at, next - at);
    line += static_cast<std::size_t>(std::count(passed.begin(), passed.end(), '\n'));
    at = next;
  }
  return comments;
}

std::string tidy_path(std::string_view written) {
  if (path::is_absolute(written)) return path::normalize(written);
  Strings parts;
  for (const auto part : text::split(written, '/')) {
    if (!part.empty() && part != ".") parts.emplace_back(part);
  }
  if (!written.starts_with('~') && !written.starts_with("../")) parts.insert(parts.begin(), ".");
  return text::join(parts, "/");
}

class Reader {
 public:
  explicit Reader(std::string path) : path_(std::move(path)) {}

  PolicyFile read(const std::string& content) {
    const toml::table root = parse(content);
    check_version(root);
    for (const auto& [key, node] : root) {
      anchors_.emplace(key.source().begin.line, key.str());
      if (key == "version") continue;
      if (!text::is_one_of(key.str(), {"policy", "review", "expect"}) || !node.is_table()) {
        fail(node, fmt::format("`{}` is not a table of this file", key.str()), "Use [policy], [review] or [expect].");
      }
      for (const auto& [name, list] : *node.as_table()) read_list(key.str(), name.str(), list);
    }
    attach_comments(content);
    for (auto& rule : rules_) {
      const auto remark = file_.remarks.find(fmt::format("policy.{}={}", list_name(rule.kind), rule.target));
      if (remark != file_.remarks.end()) rule.reason = text::trim(std::exchange(remark->second.beside, ""));
      file_.policy.add(std::move(rule));
    }
    return std::move(file_);
  }

 private:
  [[noreturn]] void fail(const toml::node& node, std::string_view problem, std::string_view remedy) const {
    throw InputError(fmt::format("{}:{}", path_, node.source().begin.line), mask_secrets(problem), remedy);
  }

  toml::table parse(const std::string& content) const {
    try {
      return toml::parse(content);
    } catch (const toml::parse_error& error) {
      const bool conflicted = text::contains(content, "\n<<<<<<< ") || content.starts_with("<<<<<<< ");
      throw InputError(fmt::format("{}:{}", path_, error.source().begin.line),
                       fmt::format("not valid TOML: {}", error.description()),
                       conflicted ? "Resolve the merge conflict in it." : "Mend that line, or move the file away.");
    }
  }

  void check_version(const toml::table& root) const {
    const toml::node* node = root.get("version");
    const auto remedy = fmt::format("Start the file with `version = {}`.", policy_file_version);
    if (node == nullptr) throw InputError(path_ + ":1", "the file has no version", remedy);
    const auto version = node->value_exact<std::int64_t>().value_or(0);
    if (version < 1) fail(*node, "the version is not a positive whole number", remedy);
    if (version > policy_file_version) {
      fail(*node, fmt::format("version {} is newer than this sandcast reads ({})", version, policy_file_version),
           "Upgrade sandcast.");
    }
  }

  void read_list(std::string_view table, std::string_view key, const toml::node& node) {
    Strings known;
    std::optional<RuleKind> kind;
    Strings* texts = nullptr;
    for (const auto candidate : all_rule_kinds) {
      if (table == "policy") known.emplace_back(list_name(candidate));
      if (table == "policy" && list_name(candidate) == key) kind = candidate;
    }
    for (const auto& list : text_lists) {
      if (list.table == table) known.emplace_back(list.key);
      if (list.table == table && list.key == key) texts = &(file_.*list.member);
    }
    if (!kind && texts == nullptr) {
      fail(node, fmt::format("[{}] has no key `{}`", table, key),
           fmt::format("Use one of: {}.", text::join(known, ", ")));
    }
    if (!node.is_array()) fail(node, fmt::format("`{}` is not a list", key), fmt::format("Write {} = [\"...\"].", key));

    const std::string anchor = fmt::format("{}.{}", table, key);
    anchors_.emplace(node.source().begin.line, anchor);
    for (const auto& entry : *node.as_array()) {
      if (++entries_ > max_entries) {
        fail(entry, fmt::format("the file has more than {} entries", text::with_commas(max_entries)), "Remove some.");
      }
      if (kind) rules_.push_back(rule_from(*kind, entry));
      const std::string value = kind ? rules_.back().target : text_from(table, entry);
      if (texts != nullptr) text::add_once(*texts, value);
      anchors_.emplace(entry.source().begin.line, fmt::format("{}={}", anchor, value));
    }
    anchors_.emplace(node.source().end.line, anchor + "]");
  }

  std::string string_from(const toml::node& node) const {
    std::string value = node.value_exact<std::string>().value_or("");
    if (text::trim(value).empty()) fail(node, "this entry is empty or not text", "Put text in double quotes there.");
    return value;
  }

  std::string text_from(std::string_view table, const toml::node& node) const {
    std::string value = string_from(node);
    const auto colon = value.find(':');
    if (table == "review" && (colon == std::string::npos || !rule_kind_named(value.substr(0, colon)))) {
      fail(node, fmt::format("`{}` is not the id of a review item", value), "Write it as in \"host:api.example\".");
    }
    return value;
  }

  Rule rule_from(RuleKind kind, const toml::node& entry) const {
    Rule rule{.kind = kind};
    const toml::node* target = &entry;
    if (const auto* details = entry.as_table();
        details != nullptr && (has_path_target(kind) || kind == RuleKind::outside)) {
      const bool is_path = has_path_target(kind);
      const char* name = is_path ? "path" : "command";
      const char* flag = is_path ? "file" : "ask";
      target = details->get(name);
      const auto set = (*details)[flag].value_exact<bool>();
      if (target == nullptr || details->size() != (set ? 2U : 1U)) {
        fail(entry, "this entry has the wrong keys", fmt::format("Write {{ {} = \"...\", {} = true }}.", name, flag));
      }
      (is_path ? rule.is_file : rule.asks) = set.value_or(false);
    }
    rule.target = target_from(kind, *target);
    return rule;
  }

  // Checks the form only. Whether a grant may be made at all is for why_never.
  std::string target_from(RuleKind kind, const toml::node& node) const {
    if (kind == RuleKind::listen || kind == RuleKind::connect) {
      const auto port = node.is_integer() ? node.value<std::int64_t>() : text::to_integer(string_from(node));
      if (!port || *port < 0 || *port > 65'535) fail(node, "this is not a port", "Use 1 to 65535, or 0 for any.");
      return std::to_string(*port);
    }
    std::string target = string_from(node);
    if (target.find('\0') != std::string::npos) fail(node, "this entry holds a NUL character", "Remove it.");
    if (kind == RuleKind::host) {
      const auto endpoint = parse_endpoint(target);
      if (!endpoint || !is_valid_host(text::replace_all(endpoint->host, "*", "x"))) {
        fail(node, fmt::format("`{}` is not a host", target),
             "Write a name such as \"api.example\" or \"api.example:8443\".");
      }
      return to_string(*endpoint);
    }
    if (!has_path_target(kind)) return target;
    if (target.starts_with('$') || (target.starts_with('~') && !path::is_within(target, "~"))) {
      fail(node, fmt::format("`{}` would not be expanded", target), "Start the path with ~/, ./ or /.");
    }
    return tidy_path(target);
  }

  void attach_comments(std::string_view content) {
    for (auto& [line, comment] : comments_in(content)) {
      const std::string_view written = comment;
      if (std::any_of(headings.begin(), headings.end(), [&](const auto& own) { return own.second == written; }))
        continue;
      const auto anchor = anchors_.lower_bound(line);
      Remark& remark = file_.remarks[anchor == anchors_.end() ? end_of_file : anchor->second];
      if (anchor != anchors_.end() && anchor->first == line && remark.beside.empty()) {
        remark.beside = std::move(comment);
      } else {
        remark.above.push_back(std::move(comment));
      }
    }
  }

  std::string path_;
  PolicyFile file_;
  std::vector<Rule> rules_;
  std::map<std::size_t, std::string> anchors_;  // the first thing on each line
  std::size_t entries_ = 0;
};

std::string toml_string(std::string_view value) {
  std::string out = "\"";
  for (const char byte : text::valid_utf8(value)) {
    if (byte == '"' || byte == '\\') out += '\\';
    out += is_control(byte) ? fmt::format("\\u{:04X}", static_cast<int>(byte)) : std::string(1, byte);
  }
  return out + '"';
}

std::string comment(std::string_view words) {
  std::string out = "#" + text::valid_utf8(words);
  std::replace_if(
      out.begin(), out.end(), [](char byte) { return is_control(byte) && byte != '\t'; }, ' ');
  return out;
}

class Writer {
 public:
  explicit Writer(const PolicyFile& file) : file_(&file), remarks_(file.remarks) {}

  std::string write() {
    line("version", "", fmt::format("version = {}", policy_file_version));
    table("policy");
    for (const auto kind : all_rule_kinds) rules(kind);
    std::string_view current;
    for (const auto& list : text_lists) {
      if (std::exchange(current, list.table) != list.table) table(list.table);
      Strings values = file_->*list.member;
      if (list.table == "review") std::sort(values.begin(), values.end());
      const std::string anchor = fmt::format("{}.{}", list.table, list.key);
      line(anchor, "", fmt::format("{} = [", list.key));
      for (const auto& value : values) line(fmt::format("{}={}", anchor, value), "  ", toml_string(value) + ",");
      close(anchor);
    }
    above(end_of_file, "");
    return std::move(out_);
  }

 private:
  void table(std::string_view name) {
    out_ += '\n';
    line(std::string(name), "", fmt::format("[{}]", name));
  }

  void rules(RuleKind kind) {
    const std::string anchor = fmt::format("policy.{}", list_name(kind));
    out_ += '\n';
    line(anchor, "", fmt::format("{} = [", list_name(kind)));
    for (const auto& rule : file_->policy.of(kind)) {
      std::string value = toml_string(rule.target);
      if (rule.is_file && has_path_target(kind)) value = fmt::format("{{ path = {}, file = true }}", value);
      if (rule.asks && kind == RuleKind::outside) value = fmt::format("{{ command = {}, ask = true }}", value);
      const std::string entry = fmt::format("{}={}", anchor, rule.target);
      if (const auto reason = text::trim(rule.reason); !reason.empty())
        remarks_[entry].beside = fmt::format(" {}", reason);
      line(entry, "  ", value + ",");
    }
    close(anchor);
  }

  // The lines above an entry that is gone may head the entries after it, so they stay in its list.
  void close(const std::string& list) {
    for (auto left = remarks_.lower_bound(list + "="); left != remarks_.end() && left->first.starts_with(list + "=");
         ++left) {
      above(left->first, "  ");
    }
    above(list + "]", "  ");
    line(list + "]", "", "]");
  }

  void above(const std::string& anchor, std::string_view indent) {
    for (const auto& words : std::exchange(remarks_[anchor].above, {}))
      out_ += fmt::format("{}{}\n", indent, comment(words));
  }

  void line(const std::string& anchor, std::string_view indent, std::string_view code) {
    above(anchor, indent);
    for (const auto& [owner, words] : headings) {
      if (owner == anchor) out_ += comment(words) + "\n";
    }
    const std::string& beside = remarks_[anchor].beside;
    out_ += fmt::format("{}{}{}\n", indent, code, beside.empty() ? "" : "  " + comment(beside));
  }

  const PolicyFile* file_;
  std::map<std::string, Remark> remarks_;  // those not yet written
  std::string out_;
};

}  // namespace

PolicyFile parse_policy_file(std::string_view text, const std::string& path) {
  return Reader(path).read(text::clean(text));
}

std::string format_policy_file(const PolicyFile& file) {
  return Writer(file).write();
}

}  // namespace sandcast::policy
