#include "infer/forge.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "document/parse.hpp"
#include "forge/reading.hpp"
#include "forge/table.hpp"
#include "infer/git_setup.hpp"
#include "infer/network_tools.hpp"
#include "infer/values.hpp"

namespace sandcast::infer {
namespace {

// Stands for the repository that gh takes from the remotes, and for one that an unresolved word names.
constexpr std::string_view own_stand_in = "sandcast-own/sandcast-own";
constexpr std::string_view unresolved_stand_in = "0unresolved0";

// Empty for an address that the broker cannot reach.
std::string repository_of_url(const Run& run, const std::string& url) {
  const auto remote = Remote::parse(url);
  return remote ? remote->repository(remote->is_ssh ? real_ssh_host(run, remote->server.host) : "") : "";
}

bool is_own_repository(const Run& run, const std::string& repository) {
  const auto urls = remote_urls(run, "*");
  return std::any_of(urls.begin(), urls.end(), [&](const Value& url) {
    return url.source == Source::project_origin && repository_of_url(run, url.text) == repository;
  });
}

void add_use(Run& run, const ForgeAccess& access, bool hard = true, bool needs_login = true) {
  Need use{.kind = NeedKind::forge,
           .target = access.target(),
           .hard = hard,
           .named = run.setting.source == Source::command_text,
           .credential = needs_login};
  auto& uses = run.inquiry.found().forge;
  for (Need& earlier : uses) {
    if (earlier.target != use.target) continue;
    earlier.hard = earlier.hard || hard;
    earlier.named = earlier.named && use.named;
    earlier.credential = earlier.credential || needs_login;
    return;
  }
  use.source = is_own_repository(run, access.repository) ? Source::project_origin
                                                         : weaker(run.setting.source, Source::command_text);
  use.entry = run.entry_name;
  use.because = meaning_of(access.verb);
  uses.push_back(std::move(use));
}

bool is_default_branch(const Run& run, const std::string& branch) {
  const auto head = run.has_checkout() && run.repository()
                        ? run.disk().read(run.repository()->common_dir + "/refs/remotes/origin/HEAD")
                        : std::nullopt;
  return head ? text::trim(*head) == "ref: refs/remotes/origin/" + branch : text::is_one_of(branch, {"main", "master"});
}

// Empty when it cannot be told, as for a call in the history.
std::string current_branch(const Run& run) {
  if (run.inquiry.branch) return *run.inquiry.branch;
  if (!run.inquiry.command().disk_is_current || !run.repository()) return "";
  constexpr std::string_view start = "ref: refs/heads/";
  const std::string head = run.disk().read(run.repository()->git_dir + "/HEAD").value_or("");
  return head.starts_with(start) ? std::string(text::trim(head.substr(start.size()))) : "";
}

bool is_tag(const Run& run, const std::string& name) {
  if (name.starts_with("refs/")) return name.starts_with("refs/tags/");
  if (text::is_one_of(name, run.inquiry.new_tags)) return true;
  if (!run.inquiry.command().disk_is_current || !run.repository())
    return name.size() > 2 && name[0] == 'v' && text::contains(name, ".") && name.find_first_of("0123456789") == 1;
  const std::string& folder = run.repository()->common_dir;
  return run.disk().is_file(folder + "/refs/tags/" + name) ||
         file_holds(run, folder + "/packed-refs", " refs/tags/" + name + "\n");
}

void add_pushed_refs(Run& run, const std::string& repository) {
  const Arguments& arguments = run.arguments;
  const auto add = [&](Verb verb, bool hard = true) { add_use(run, {repository, verb}, hard); };
  const bool mirrors = arguments.has("--mirror");
  if (mirrors || arguments.has_any({"-f", "--force", "--force-with-lease"})) add(Verb::force);
  if (mirrors || arguments.has("--prune")) add(Verb::delete_ref);
  if (mirrors || arguments.has_any({"--tags", "--follow-tags"})) add(Verb::tag);
  if (git_setting_is_on(run, "push.followtags")) add(Verb::tag, false);
  for (const Word& option : arguments.values("-o")) add(forge::verb_of_push_option(option.text).value_or(Verb::push));

  Strings specs;
  for (std::size_t at = 1; at < arguments.operands.size(); ++at) specs.push_back(arguments.operands[at].text);
  if (mirrors || arguments.has_any({"--all", "--branches"})) {
    add(Verb::push);
    add(Verb::push_default);
  } else if (specs.empty() && !arguments.has("--tags")) {
    specs.emplace_back("HEAD");
  }
  for (std::size_t at = 0; at < specs.size(); ++at) {
    std::string spec = specs[at] == "tag" && at + 1 < specs.size() ? "refs/tags/" + specs[++at] : specs[at];
    if (spec.starts_with('+')) add(Verb::force);
    if (spec.starts_with('+')) spec.erase(0, 1);
    std::string name = text::replace_all(spec.substr(spec.find(':') + 1), "refs/heads/", "");
    if (name == "HEAD" || name == "@") name = current_branch(run);
    if (spec.starts_with(':') || arguments.has_any({"-d", "--delete"})) {
      add(Verb::delete_ref);
    } else {
      add(is_tag(run, name) ? Verb::tag : is_default_branch(run, name) ? Verb::push_default : Verb::push);
    }
  }
}

class GhRun {
 public:
  explicit GhRun(Run& run) : run_(run), arguments_(run.arguments) {
    const Word* host = arguments_.value("--hostname");
    host_ = text::lower(host != nullptr ? host->text : run.variable("GH_HOST").value_or(Value{"github.com"}).text);
  }

  // `word` is a verb, "account", "api", "search" or "never".
  bool add(const std::string& word, bool hard) {
    try {
      if (const auto verb = verb_named(word)) add_on_named(*verb, hard);
      if (word == "account") add_on_remotes(Verb::read, true);
      if (word == "api") add_api_call();
      if (word == "search") add_search();
      return word != "never";
    } catch (const forge::Unrecognised&) {
      return false;
    }
  }

 private:
  // "[HOST/]OWNER/NAME", or an address in the repository.
  std::string repository_named(const std::string& name) const {
    if (const auto url = parse_url(name)) {
      const auto parts = text::split(text::trim(url->path).substr(url->path.starts_with('/') ? 1 : 0), '/');
      return parts.size() < 2 ? "" : repository_at(url->endpoint.host, fmt::format("{}/{}", parts[0], parts[1]));
    }
    const auto [first, rest] = cut(name, '/');
    return rest.empty() ? "" : text::contains(rest, "/") ? repository_at(first, rest) : repository_at(host_, name);
  }

  void add_on_named(Verb verb, bool hard) {
    const std::string operand = arguments_.operands.empty() ? "" : arguments_.operands[0].text;
    const Word* option = arguments_.value("--repo");
    const bool by_operand = operand.starts_with("https://") || (arguments_.subcommand() == "repo" && !operand.empty());
    const std::string name = by_operand          ? operand
                             : option != nullptr ? option->text
                                                 : run_.variable("GH_REPO").value_or(Value()).text;
    name.empty() ? add_on_remotes(verb, hard) : add_use(run_, {repository_named(name), verb}, hard);
  }

  // gh prefers these remotes, but a setting or a fork may take it to any other.
  void add_on_remotes(Verb verb, bool hard) {
    std::string chosen;
    for (const char* name : {"", "github", "upstream"}) {
      for (const Value& url : run_.program == "gh" || *name == 0 ? remote_urls(run_, name) : std::vector<Value>())
        chosen = repository_of_url(run_, url.text);
    }
    add_use(run_, {chosen, verb}, hard);
    for (const Value& url : remote_urls(run_, "*")) {
      if (const std::string other = repository_of_url(run_, url.text); !other.empty())
        add_use(run_, {other, verb}, false);
    }
  }

  static std::string filled(std::string_view words) {
    std::string text = text::replace_all(words, std::string(1, unresolved_mark), unresolved_stand_in);
    for (const char* name : {"{owner}", ":owner", "{repo}", ":repo"}) {
      for (const char* start : {"/", "=", "\""})
        text = text::replace_all(text, start + std::string(name), start + std::string(cut(own_stand_in, '/').first));
    }
    return text::replace_all(text, "{branch}", unresolved_stand_in);
  }

  // Nothing when it is not here to look at.
  std::optional<std::string> content_of(const std::string& file) const {
    if (file != "-") return run_.disk().read(run_.locate(file).value_or(""));
    return run_.setting.input != nullptr ? std::optional(run_.setting.input->text) : std::nullopt;
  }

  Node fields() const {
    if (const Word* file = arguments_.value("--input"))
      return parse_if_valid(".json", filled(content_of(file->text).value_or("")));
    Node body{Node::Kind::table};
    for (const Option& option : arguments_.options) {
      if (!option.value || (!option.is("-f") && !option.is("-F"))) continue;
      const std::string pair = text::valid_utf8(filled(option.value->text));
      const auto [key, value] = cut(pair, '=');
      Node field{Node::Kind::string, std::string(key), std::string(value)};
      if (option.is("-F") && value.starts_with('@'))
        field.text =
            text::valid_utf8(filled(content_of(field.text.substr(1)).value_or(std::string(unresolved_stand_in))));
      if (option.is("-F") && value == "false") field.kind = Node::Kind::boolean;
      if (!body[key].present()) body.items.push_back(std::move(field));
    }
    return body;
  }

  forge::Reading read_rest(std::string path, const Node& body) const {
    // An unresolved word may be "owner/name" as well as one of them, and further on it is taken for a number.
    const std::string unresolved = "/" + std::string(unresolved_stand_in);
    Strings parts;
    for (const auto part : text::split(path, '/')) parts.emplace_back(part);
    if (path.starts_with("/repos" + unresolved) && (parts.size() < 4 || parts[3] != unresolved_stand_in))
      parts.emplace(parts.begin() + 2, unresolved_stand_in);
    for (std::size_t at = 4; at < parts.size(); ++at)
      parts[at] = text::replace_all(parts[at], unresolved_stand_in, "1");
    path = text::join(parts, "/");
    const Word* given = arguments_.value("--method");
    std::string method = given != nullptr ? given->text : body.empty() && !arguments_.has("--input") ? "GET" : "POST";
    std::transform(method.begin(), method.end(), method.begin(),
                   [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
    if (method != "GET")
      return forge::read_rest(method, path, as_json(body.present() ? body : Node{Node::Kind::table}));
    for (const Node& field : body.items)
      path += (text::contains(path, "?") ? "&" : "?") + field.key + "=" + percent_encoded(field.text);
    return forge::read_rest(method, path, "");
  }

  void add_api_call() {
    std::string path = filled(arguments_.operands.empty() ? "" : arguments_.operands[0].text);
    if (const auto url = text::contains(path, "://") ? parse_url(path) : std::nullopt)
      path = text::replace_all(url->path, "/api/v3/", "/");
    if (!path.starts_with('/')) path.insert(0, "/");
    Node body = fields();
    const std::string query = body["query"].text;
    const bool is_unseen = path.starts_with("/" + std::string(unresolved_stand_in)) ||
                           (path == "/graphql" && (query.empty() || query.starts_with(unresolved_stand_in)));
    if (is_unseen) return add_use(run_, {});
    if (path != "/graphql") return add_claims(read_rest(path, body).claims);
    if (!arguments_.has("--input")) {
      // Outside a string an unresolved word is a number, and inside one any text will do.
      const Node variables = body;
      body.items = {{Node::Kind::string, "query", text::replace_all(query, unresolved_stand_in, "999999999")},
                    variables["operationName"],
                    variables};
      body.items[1].key = "operationName";
      body.items[2].key = "variables";
    }
    add_claims(forge::read_graphql(as_json(body)).claims);
  }

  void add_search() {
    Strings words;
    for (const Word& word : arguments_.operands) words.push_back(filled(word.text));
    std::string query = "(" + text::join(words, " ") + ")";
    if (text::contains(query, "repo:") || arguments_.subcommand(1) == "code") query = text::join(words, " ");
    for (const Word& name : arguments_.values("--repo")) query += " repo:" + filled(name.text);
    for (const Word& name : arguments_.values("--owner")) query += " user:" + filled(name.text);
    add_claims(forge::read_rest("GET",
                                fmt::format("/search/{}?q={}", arguments_.subcommand(1) == "code" ? "code" : "issues",
                                            percent_encoded(query)),
                                "")
                   .claims);
  }

  void add_claims(const std::vector<forge::Claim>& claims) {
    using Subject = forge::Claim::Subject;
    using Doubt = forge::Claim::Doubt;
    if (claims.empty()) add_on_remotes(Verb::read, true);
    for (const auto& claim : claims) {
      const auto add = [&](Verb verb, bool hard) {
        const std::string& name = claim.repository;
        // An id is taken to be of the project's repository.
        if (claim.subject == Subject::node || name == own_stand_in) return add_on_remotes(verb, hard);
        const bool is_named = claim.subject == Subject::name && !text::contains(name, unresolved_stand_in) &&
                              !text::contains(name, "999999999");
        add_use(run_,
                claim.subject == Subject::all_public ? ForgeAccess::public_reading(host_)
                                                     : ForgeAccess{is_named ? host_ + "/" + name : "", verb},
                hard);
      };
      add(claim.doubt == Doubt::is_default && is_default_branch(run_, claim.detail) ? Verb::push_default : claim.verb,
          true);
      if (claim.doubt == Doubt::is_pull) add(Verb::pr, false);
    }
  }

  Run& run_;
  const Arguments& arguments_;
  std::string host_;
};

}  // namespace

bool add_forge_uses(Run& run, const Entry& entry) {
  std::vector<Need>& uses = run.inquiry.found().forge;
  const std::size_t before = uses.size();
  bool is_served = false;
  for (const Table* table : entry.tables) {
    for (const NeedLine& line : table->needs) {
      if (line.need.kind != NeedKind::forge || !holds(run, line.target.condition)) continue;
      is_served = !run.arguments.unlisted && GhRun(run).add(line.target.alternatives.at(0).at(0).text, line.need.hard);
      if (is_served) continue;
      uses.resize(before);
      return false;
    }
  }
  return is_served;
}

bool add_git_transfer(Run& run, const Value& url, bool pushes) {
  const std::string repository = repository_of_url(run, url.text);
  if (repository.empty() && is_known(url.text)) return false;
  const bool has_login = is_ssh_address(url.text);
  pushes ? add_pushed_refs(run, repository) : add_use(run, {repository}, !run.setting.soft || has_login, has_login);
  return true;
}

}  // namespace sandcast::infer
