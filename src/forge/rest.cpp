#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "forge/reading.hpp"
#include "forge/table.hpp"

namespace sandcast::forge {
namespace {

using Segments = std::span<const std::string>;

// Decoded. A segment may then hold a slash, as a branch's name does, but nothing that a server could take for a step.
Strings segments_of(std::string_view path) {
  if (path.ends_with('/')) path.remove_suffix(1);
  Strings segments;
  for (const auto spelled : path.empty() ? std::vector<std::string_view>() : text::split(path.substr(1), '/')) {
    segments.push_back(percent_decoded(spelled));
    for (const auto part : text::split(segments.back(), '/')) {
      if (text::is_one_of(part, {"", ".", ".."}) || !text::is_plain(part) || part.find_first_of("\\%") != npos)
        throw Unrecognised("its path is not a plain one");
    }
  }
  return segments;
}

bool matches(std::string_view pattern, Segments path) {
  for (const auto part : pattern == "/" ? std::vector<std::string_view>() : text::split(pattern.substr(1), '/')) {
    if (part == "**") return true;
    if (path.empty()) return false;
    const bool is_number = path[0].find_first_not_of("0123456789") == npos;
    if (part != "*" && (part == "#" ? !is_number : part != path[0])) return false;
    path = path.subspan(1);
  }
  return path.empty();
}

bool is_in(std::string_view list, Segments path) {
  const auto& patterns = table()["rest"][list].items;
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](const Node& pattern) { return matches(pattern.text, path); });
}

class RestReader {
 public:
  RestReader(std::string_view method, std::string_view target) : method_(method) {
    const auto mark = std::min(target.find('?'), target.size());
    if (!target.starts_with('/')) throw Unrecognised("its path is not a plain one");
    path_ = segments_of(target.substr(0, mark));
    reading_.operation = fmt::format("{} /{}", method, text::join(path_, "/"));
    for (const auto pair : text::split(target.substr(std::min(mark + 1, target.size())), '&')) {
      const auto sign = std::min(pair.find('='), pair.size());
      const auto decoded = [](std::string_view part) { return percent_decoded(text::replace_all(part, "+", " ")); };
      if (!pair.empty())
        query_.emplace_back(decoded(pair.substr(0, sign)), decoded(pair.substr(std::min(sign + 1, pair.size()))));
    }
  }

  Reading read(std::string_view body, bool is_upload) {
    const bool is_read = method_ == "GET" || method_ == "HEAD";
    const Segments path = path_;
    if (matches("/repos/*/*/**", path)) {
      subject_ = {.repository = checked_name(path[1], path[2])};
      below_ = path.subspan(3);
    } else if (matches("/repositories/#/**", path)) {
      subject_ = {.repository = path[1], .subject = Claim::Subject::number};
      below_ = path.subspan(2);
    } else if (!is_read || !(is_in("account", path) || is_in("searches", path))) {
      refuse();
    }
    if (is_upload != (!is_read && matches("/releases/#/assets", below_))) refuse();
    if (!is_read) {
      read_change(body, is_upload);
    } else if (!subject_.repository.empty()) {
      read_view();
    } else if (is_in("searches", path)) {
      read_search();
    }
    write_target();
    return std::move(reading_);
  }

 private:
  [[noreturn]] void refuse() const {
    throw Unrecognised(reading_.operation + " is not an operation that the broker serves");
  }

  void claim(Claim what) {
    what.repository = subject_.repository;
    what.subject = subject_.subject;
    reading_.claims.push_back(std::move(what));
  }

  void read_view() {
    const bool is_own = is_in("own_reads", below_);
    reading_.is_download = is_in("downloads", below_);
    if (is_in("settings", below_) || !(is_own || reading_.is_download || is_in("reads", below_))) refuse();
    claim({.needs_own_grant = is_own});
    if (matches("/compare/**", below_)) claim_forks(text::join(Strings(below_.begin() + 1, below_.end()), "/"));
  }

  // Either side of "base...head" may be "owner:branch" or "owner:name:branch", in a fork.
  void claim_forks(const std::string& comparison) {
    const std::string sides = text::replace_all(text::replace_all(comparison, "...", "\n"), "..", "\n");
    for (const auto side : text::lines(sides)) {
      const auto parts = text::split(side, ':');
      if (parts.size() < 2) continue;
      // With no name, GitHub picks that owner's fork, whatever it is called.
      if (parts.size() == 2 && (path_[0] != "repos" || text::lower(parts[0]) != text::lower(path_[1])))
        throw Unrecognised("it compares with a fork that it does not name; write OWNER:NAME:BRANCH");
      if (parts.size() > 2)
        reading_.claims.push_back({Verb::read, checked_name(std::string(parts[0]), std::string(parts[1]))});
    }
  }

  void read_search() {
    const auto is_query = [](const auto& pair) { return pair.first == "q"; };
    if (std::count_if(query_.begin(), query_.end(), is_query) != 1) throw Unrecognised("it has not exactly one search");
    std::string& query = std::find_if(query_.begin(), query_.end(), is_query)->second;
    query = scoped_search(query, reading_.claims);
    // Code search knows no `is:public`.
    if (path_[1] == "code" && reading_.claims[0].subject == Claim::Subject::all_public)
      throw Unrecognised("a code search must name its repositories; give --repo");
  }

  void read_change(std::string_view body, bool is_upload) {
    // GitHub takes a body's fields from the query too.
    for (const auto& pair : query_) {
      if (!is_upload || !text::is_one_of(pair.first, {"name", "label"}))
        throw Unrecognised("a change takes its fields in its body");
    }
    const Node fields = read_json_object(is_upload ? "" : body);
    if (!is_upload && !text::trim(body).empty()) reading_.body = as_json(fields);
    for (const Node& row : table().at("rest.changes").items) {
      const Strings parts = text::words(row.key);
      const auto methods = text::split(parts[0], '|');
      if (std::find(methods.begin(), methods.end(), method_) == methods.end() || !matches(parts[1], below_)) continue;
      if (row.text == "ref") return read_ref(fields);
      if (row.text == "branch") return claim_branch(fields["branch"].text);
      Claim change = claim_for(row.text, fields["event"]);
      if (change.doubt == Claim::Doubt::is_pull) change.detail = below_[1];
      return claim(std::move(change));
    }
    refuse();
  }

  void claim_branch(const std::string& name) {
    // GitHub takes "heads/main" and "HEAD" for the branch too.
    const bool is_sure = !name.empty() && name != "HEAD" && !name.starts_with("refs/") && !name.starts_with("heads/");
    claim(is_sure ? Claim{.verb = Verb::push, .doubt = Claim::Doubt::is_default, .detail = name}
                  : Claim{Verb::push_default});
  }

  void read_ref(const Node& fields) {
    const std::string ref =
        method_ == "POST" ? fields["ref"].text : text::join(Strings(below_.begin() + 1, below_.end()), "/");
    const bool is_tag = ref.starts_with("refs/tags/");
    constexpr std::string_view heads = "refs/heads/";
    if (!is_tag && !ref.starts_with(heads)) refuse();
    if (method_ == "DELETE") return claim({Verb::delete_ref});
    is_tag ? claim({Verb::tag}) : claim_branch(ref.substr(heads.size()));
    if (method_ == "PATCH" && (is_tag || (fields["force"].present() && !fields["force"].is_false())))
      claim({Verb::force});
  }

  void write_target() {
    std::string& target = reading_.target;
    // A comparison is spelled "base...owner:head".
    for (const auto& segment : path_) target += "/" + text::replace_all(percent_encoded(segment), "%3A", ":");
    if (target.empty()) target = "/";
    char separator = '?';
    for (const auto& [name, value] : query_) {
      if (!text::consists_of(name, "_[]") || name.starts_with('_') || name.starts_with("q["))
        throw Unrecognised("its query is not a plain one");
      target += std::exchange(separator, '&') + percent_encoded(name) + "=" + percent_encoded(value);
    }
  }

  std::string method_;
  Strings path_;
  std::vector<std::pair<std::string, std::string>> query_;
  Claim subject_;
  Segments below_;  // the repository
  Reading reading_;
};

}  // namespace

Reading read_rest(std::string_view method, std::string_view target, std::string_view body, bool is_upload) {
  return RestReader(method, target).read(body, is_upload);
}

}  // namespace sandcast::forge
