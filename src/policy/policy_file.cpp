#include "policy/policy_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/path.hpp"
#include "base/secrets.hpp"
#include "document/parse.hpp"
#include "document/toml_statements.hpp"
#include "model/forge.hpp"
#include "model/host.hpp"

namespace sandcast::policy {
namespace {

constexpr std::size_t max_entries = 10'000;

// The comments that sandcast writes itself, by what they stand above; each kind of rule has one too.
// Any other comment is the user's.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> headings{{
    {"version", " This project's sandbox policy. `sandcast apply` updates it and keeps your entries and comments."},
    {"version", " Its grants count only for someone who has accepted this content."},
    {"version", " The built-in guards (~/.ssh, .env, .git/hooks and the rest) always hold, and are not repeated here."},
    {"policy", " Paths start at the home (~) or at the project (.), and cover everything below."},
    {"review", " Decisions on what the history asked for."},
    {"expect", " Commands that `sandcast check` holds the policy to."},
}};

std::string heading_of(const KindTraits& kind) {
  return " " + std::string(kind.meaning);
}

bool is_own_comment(std::string_view written) {
  return std::any_of(headings.begin(), headings.end(), [&](const auto& own) { return own.second == written; }) ||
         std::any_of(rule_kinds().begin(), rule_kinds().end(),
                     [&](const auto& kind) { return heading_of(kind) == written; });
}

// Remarks belong to "table", "table.key", "table.key=entry", "table.key]" (a list's end) or this.
constexpr const char* end_of_file = "$";

bool is_control(char byte) {
  return static_cast<unsigned char>(byte) < 0x20 || byte == 0x7f;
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
    const Node root = parse_toml(path_, content);
    check_version(root["version"]);
    for (const Node& table : root.items) {
      anchors_.emplace(table.line, table.key);
      if (table.key == "version") continue;
      if (!text::is_one_of(table.key, {"policy", "review", "expect"}) || table.kind != Node::Kind::table) {
        fail(table, fmt::format("`{}` is not a table of this file", table.key), "Use [policy], [review] or [expect].");
      }
      for (const Node& list : table.items) read_list(table.key, list);
    }
    attach_comments(content);
    for (auto& rule : rules_) {
      const auto remark = file_.remarks.find(fmt::format("policy.{}={}", traits_of(rule.kind()).list, rule.target()));
      if (remark != file_.remarks.end()) rule.reason = text::trim(std::exchange(remark->second.beside, ""));
      file_.policy.add(std::move(rule));
    }
    return std::move(file_);
  }

 private:
  [[noreturn]] void fail(const Node& node, std::string_view problem, std::string_view remedy) const {
    throw InputError({path_, node.line}, mask_secrets(problem), remedy);
  }

  void check_version(const Node& node) const {
    const char* remedy = "Start the file with `version = 1`.";
    if (!node.present()) throw InputError({path_, 1}, "the file has no version", remedy);
    const auto version = node.integer().value_or(0);
    if (version < 1) fail(node, "the version is not a positive whole number", remedy);
    if (version > policy_file_version) {
      fail(node, fmt::format("version {} is newer than this sandcast reads ({})", version, policy_file_version),
           "Upgrade sandcast.");
    }
  }

  void read_list(std::string_view table, const Node& list) {
    Strings known = table == "review"   ? Strings{"accepted", "refused"}
                    : table == "expect" ? Strings{"works", "blocked"}
                                        : Strings();
    const KindTraits* kind = nullptr;
    for (const auto& candidate : table == "policy" ? rule_kinds() : std::span<const KindTraits>()) {
      known.emplace_back(candidate.list);
      if (candidate.list == list.key) kind = &candidate;
    }
    if (!text::is_one_of(list.key, known)) {
      fail(list, fmt::format("[{}] has no key `{}`", table, list.key),
           fmt::format("Use one of: {}.", text::join(known, ", ")));
    }
    if (list.kind != Node::Kind::list)
      fail(list, fmt::format("`{}` is not a list", list.key), fmt::format("Write {} = [\"...\"].", list.key));
    const std::string anchor = fmt::format("{}.{}", table, list.key);
    anchors_.emplace(list.line, anchor);
    for (const Node& entry : list.items) {
      if (++entries_ > max_entries) {
        fail(entry, fmt::format("the file has more than {} entries", text::with_commas(max_entries)), "Remove some.");
      }
      if (kind != nullptr) {
        rules_.push_back(rule_from(*kind, entry));
      } else if (table == "review") {
        (list.key == "accepted" ? file_.accepted : file_.refused).add(item_from(entry));
      } else {
        text::add_once(list.key == "works" ? file_.expect_works : file_.expect_blocked, string_from(entry));
      }
      anchors_.emplace(entry.line, fmt::format("{}={}", anchor, kind != nullptr ? rules_.back().target() : entry.text));
    }
    anchors_.emplace(list.last_line, anchor + "]");
  }

  std::string string_from(const Node& node) const {
    if (node.kind != Node::Kind::string || text::trim(node.text).empty())
      fail(node, "this entry is empty or not text", "Put text in double quotes there.");
    return node.text;
  }

  Rule item_from(const Node& node) const {
    const auto item = Rule::with_id(string_from(node));
    if (!item)
      fail(node, fmt::format("`{}` is not the id of a review item", node.text), "Write it as in \"host:api.example\".");
    return *item;
  }

  Rule rule_from(const KindTraits& kind, const Node& entry) const {
    const bool is_path = kind.form == TargetForm::path;
    if (entry.kind != Node::Kind::table || (!is_path && kind.form != TargetForm::command))
      return {kind.kind, target_from(kind, entry)};
    const char* name = is_path ? "path" : "command";
    const char* flag = is_path ? "file" : "ask";
    if (!entry[name].present() || entry.items.size() != (entry[flag].kind == Node::Kind::boolean ? 2U : 1U)) {
      fail(entry, "this entry has the wrong keys", fmt::format("Write {{ {} = \"...\", {} = true }}.", name, flag));
    }
    Rule rule(kind.kind, target_from(kind, entry[name]));
    (is_path ? rule.is_file : rule.asks) = entry[flag].is_true();
    return rule;
  }

  // Checks the form only. Whether a grant may be made at all is for why_never.
  std::string target_from(const KindTraits& kind, const Node& node) const {
    if (kind.form == TargetForm::port) {
      const int port = Rule(kind.kind, node.integer() ? node.text : string_from(node)).port();
      if (port < 0) fail(node, "this is not a port", "Use 1 to 65535, or 0 for any.");
      return std::to_string(port);
    }
    std::string target = string_from(node);
    if (target.find('\0') != std::string::npos) fail(node, "this entry holds a NUL character", "Remove it.");
    if (kind.form == TargetForm::host) {
      const Endpoint endpoint = Rule(kind.kind, target).endpoint();
      if (!is_valid_host(text::replace_all(endpoint.host, "*", "x"))) {
        fail(node, fmt::format("`{}` is not a host", target),
             "Write a name such as \"api.example\" or \"api.example:8443\".");
      }
      return to_string(endpoint);
    }
    if (kind.form == TargetForm::forge && !ForgeAccess::parse(target)) {
      fail(node, fmt::format("`{}` is not a repository and a verb", target),
           "Write HOST/OWNER/NAME:VERB, with one of " + text::join(verb_names(), ", ") + ".");
    }
    if (kind.form != TargetForm::path) return target;
    if (target.starts_with('$') || (target.starts_with('~') && !path::is_within(target, "~"))) {
      fail(node, fmt::format("`{}` would not be expanded", target), "Start the path with ~/, ./ or /.");
    }
    return tidy_path(target);
  }

  void attach_comments(std::string_view content) {
    for (auto& [line, comment] : toml_comments(content)) {
      if (is_own_comment(comment)) continue;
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
  return string_literal(text::valid_utf8(value));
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
    int version = 1;
    for (const Policy* rules : {&file_->policy, &file_->accepted, &file_->refused}) {
      for (const auto& rule : rules->rules()) version = std::max(version, traits_of(rule.kind()).since_version);
    }
    line("version", "", fmt::format("version = {}", version));
    table("policy");
    for (const auto& kind : rule_kinds()) {
      if (kind.since_version <= version) rules(kind);
    }
    table("review");
    for (const auto& [key, items] : {std::pair("accepted", &file_->accepted), std::pair("refused", &file_->refused)}) {
      Strings ids = items->portable_ids();
      std::sort(ids.begin(), ids.end());
      texts("review", key, ids);
    }
    table("expect");
    texts("expect", "works", file_->expect_works);
    texts("expect", "blocked", file_->expect_blocked);
    above(end_of_file, "");
    return std::move(out_);
  }

 private:
  void table(std::string_view name) {
    out_ += '\n';
    line(std::string(name), "", fmt::format("[{}]", name));
  }

  void texts(std::string_view table, std::string_view key, const Strings& values) {
    const std::string anchor = fmt::format("{}.{}", table, key);
    line(anchor, "", fmt::format("{} = [", key));
    for (const auto& value : values) line(fmt::format("{}={}", anchor, value), "  ", toml_string(value) + ",");
    close(anchor);
  }

  void rules(const KindTraits& kind) {
    const std::string anchor = fmt::format("policy.{}", kind.list);
    out_ += '\n';
    above(anchor, "");
    out_ += comment(heading_of(kind)) + "\n";
    line(anchor, "", fmt::format("{} = [", kind.list));
    for (const auto& rule : file_->policy.of(kind.kind)) {
      std::string value = toml_string(rule.target());
      if (rule.is_file && rule.has_path()) value = fmt::format("{{ path = {}, file = true }}", value);
      if (rule.asks && kind.form == TargetForm::command) value = fmt::format("{{ command = {}, ask = true }}", value);
      const std::string entry = fmt::format("{}={}", anchor, rule.target());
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
