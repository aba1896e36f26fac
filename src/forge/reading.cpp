#include "forge/reading.hpp"

#include <algorithm>
#include <set>

#include "document/parse.hpp"

namespace sandcast::forge {
namespace {

void check_keys(Node& node) {
  // Or it would pass for a branch of that name.
  if (node.kind == Node::Kind::null) node.text.clear();
  std::set<std::string_view> keys;
  for (Node& item : node.items) {
    if (node.kind == Node::Kind::table && !keys.insert(item.key).second)
      throw Unrecognised("its body repeats the key " + item.key);
    check_keys(item);
  }
}

struct SearchWord {
  std::string text;  // in lower case, unless it is an operator
  int depth = 0;     // of brackets
};

std::vector<SearchWord> search_words(std::string_view query) {
  std::vector<SearchWord> words(1);
  bool is_quoted = false;
  int depth = 0;
  for (const char c : query) {
    if (c == '"') is_quoted = !is_quoted;
    if (is_quoted || !text::contains(" ()", {&c, 1})) {
      words.back().text += c;
      continue;
    }
    depth += c == '(' ? 1 : c == ')' ? -1 : 0;
    if (depth < 0) break;
    words.push_back({"", depth});
  }
  if (is_quoted || depth != 0 || text::contains(query, "\\") || !text::is_plain(query))
    throw Unrecognised("its search has a backslash, or quotes or brackets that do not pair");
  std::erase_if(words, [](const SearchWord& word) { return word.text.empty(); });
  return words;
}

}  // namespace

Node read_json_object(std::string_view body) {
  try {
    Node root = parse_json("", text::trim(body).empty() ? "{}" : body);
    check_keys(root);
    return root;
  } catch (const InputError&) {
    throw Unrecognised("its body is not JSON");
  }
}

Claim claim_for(std::string_view word, const Node& event) {
  if (word == "issue-or-pr") return {.verb = Verb::issue, .doubt = Claim::Doubt::is_pull};
  if (word != "review") return {verb_named(word).value()};
  return {event.items.empty() && text::is_one_of(event.text, {"", "COMMENT", "REQUEST_CHANGES"}) ? Verb::comment
                                                                                                 : Verb::approve};
}

std::string checked_name(const std::string& owner, const std::string& name) {
  // ".git" would be dropped from the name that is judged.
  if (text::contains(owner + name, "/") ||
      repository_at("h", owner + "/" + name) != text::lower("h/" + owner + "/" + name))
    throw Unrecognised("it names no valid repository");
  return text::lower(owner + "/" + name);
}

std::string scoped_search(const std::string& query, std::vector<Claim>& claims) {
  std::vector<Claim> named;
  bool is_limited = false;
  bool is_widened = false;
  bool has_choice = false;
  std::string before;
  for (const auto& [spelled, depth] : search_words(query)) {
    const std::string word = text::lower(spelled);
    if (word.starts_with("repo:")) {
      const std::string name = text::replace_all(word.substr(word.find(':') + 1), "\"", "");
      const auto slash = std::min(name.find('/'), name.size() - 1);
      named.push_back({Verb::read, checked_name(name.substr(0, slash), name.substr(slash + 1))});
      is_limited = is_limited || (depth == 0 && before != "not");
    } else if (!word.starts_with('-')) {
      // "@acme" is an older spelling of "user:acme".
      is_widened = is_widened || word.starts_with('@');
      for (const char* wider : {"repo:", "org:", "user:", "owner:", "enterprise:"})
        is_widened = is_widened || text::contains(word, wider);
    }
    has_choice = has_choice || (depth == 0 && word == "or");
    before = word;
  }
  if (has_choice) throw Unrecognised("an OR outside brackets could take its search anywhere; put brackets round it");
  if (is_limited && !is_widened) {
    claims.insert(claims.end(), named.begin(), named.end());
    return query;
  }
  const std::string lower = text::replace_all(text::lower(query), "\"", "");
  if (text::contains(lower, ":private") || text::contains(lower, ":internal") || text::contains(lower, ",private") ||
      before == "not")
    throw Unrecognised("it searches private repositories without naming them; give --repo");
  claims.push_back({.subject = Claim::Subject::all_public});
  return query + " is:public";
}

}  // namespace sandcast::forge
