#include "broker/github_api.hpp"

#include <fmt/format.h>

#include <span>

#include "broker/gate.hpp"
#include "document/parse.hpp"
#include "forge/table.hpp"

namespace sandcast::broker {
namespace {

using ApiKind = ApiAddress::Kind;

struct ApiRoot {
  Endpoint server;
  std::string path;
};

// GitHub's own cloud has hosts for its API, and an Enterprise server has paths.
ApiRoot root_of(const std::string& host, ApiKind kind) {
  Endpoint server = parse_endpoint(host).value_or(Endpoint());
  if (server.port == 0) server.port = 443;
  if (host != "github.com" && !host.ends_with(".ghe.com"))
    return {server, kind == ApiKind::rest ? "/api/v3" : kind == ApiKind::graphql ? "/api/graphql" : "/api/uploads"};
  server.host.insert(0, kind == ApiKind::upload ? "uploads." : "api.");
  return {server, kind == ApiKind::graphql ? "/graphql" : ""};
}

void visit(const Node& node, std::span<const std::string> keys, const std::function<void(const Node&)>& take) {
  if (node.kind == Node::Kind::list) {
    for (const Node& item : node.items) visit(item, keys, take);
  } else if (keys.empty()) {
    take(node);
  } else {
    visit(node[keys[0]], keys.subspan(1), take);
  }
}

}  // namespace

std::optional<ApiAddress> ApiAddress::of(const Endpoint& server, std::string_view target, const Strings& github_hosts) {
  for (const auto& host : github_hosts) {
    for (const Kind kind : {Kind::graphql, Kind::upload, Kind::rest}) {
      const ApiRoot root = root_of(host, kind);
      if (root.server != server || !target.starts_with(root.path)) continue;
      const std::string_view below = target.substr(root.path.size());
      if (kind == Kind::graphql ? below.empty() : below.starts_with('/'))
        return ApiAddress{host, kind, std::string(below)};
    }
  }
  return std::nullopt;
}

net::HttpsResponse GitHubApi::send(ApiKind kind, net::HttpsRequest request, const net::BodyRouter& route) {
  token_ = outside_.user.api_token(host_);
  if (token_.empty())
    throw Refusal("sandcast found no login for " + host_ + ". The user can log in with: gh auth login");
  const ApiRoot root = root_of(host_, kind);
  request.server = root.server;
  request.path.insert(0, root.path);
  request.headers.emplace_back("Authorization", "token " + token_);
  if (net::header_of(request.headers, "user-agent").empty()) request.headers.emplace_back("User-Agent", "sandcast");
  if (kind != ApiKind::upload && !request.body.empty())
    request.headers.emplace_back("Content-Type", "application/json; charset=utf-8");
  net::HttpsResponse response = outside_.https.send(request, route);
  if (response.status == 401) outside_.user.forget_logins();
  return response;
}

std::string GitHubApi::scrubbed(std::string body) const {
  constexpr std::string_view key = R"("temp_clone_token")";
  for (auto at = body.find(key); at != npos; at = body.find(key, at + 1)) {
    const auto start = body.find_first_not_of(": ", at + key.size());
    if (start != npos && body[start] == '"') body.erase(start + 1, body.find('"', start + 1) - start - 1);
  }
  return token_.empty() ? body : text::replace_all(body, token_, "***");
}

Node GitHubApi::ask(ApiKind kind, const std::string& target, std::string body) {
  net::HttpsResponse response =
      send(kind, {.method = body.empty() ? "GET" : "POST", .path = target, .body = std::move(body)});
  // A renamed repository.
  if (const auto url = parse_url(net::header_of(response.headers, "location")); url && is_redirect(response)) {
    if (const auto moved = ApiAddress::of(url->endpoint, url->path, {host_}))
      response = send(kind, {.path = moved->target});
  }
  if (response.status == 401)
    throw Refusal(host_ + " rejects the user's login. The user can renew it with: gh auth login");
  return response.succeeded() ? parse_if_valid(".json", response.body) : Node();
}

Node GitHubApi::facts_at(const std::string& target) {
  if (auto known = outside_.repositories.find(host_ + target)) return std::move(*known);
  Node facts = ask(ApiKind::rest, target);
  std::erase_if(facts.items, [](const Node& fact) {
    return !text::is_one_of(fact.key, {"full_name", "private", "default_branch"});
  });
  if (!facts.empty()) outside_.repositories.put(host_ + target, facts);
  return facts;
}

NodeOwner GitHubApi::owner_of(const std::string& id, bool needs_type) {
  const std::string key = host_ + " " + id;
  if (const auto known = outside_.node_owners.find(key); known && !(needs_type && known->type.empty())) return *known;
  std::string query = "query NodeOwner($id: ID!) { node(id: $id) { __typename ... on Repository { nameWithOwner }";
  for (const auto& type : forge::table().at("graphql.owned_types").strings())
    query += " ... on " + type + " { repository { nameWithOwner } }";
  const Node answer = ask(ApiKind::graphql, "",
                          fmt::format(R"({{"query":"{} }} }}","variables":{{"id":{}}}}})", query, string_literal(id)));
  const Node& node = answer.at("data.node");
  const std::string& type = node["__typename"].text;
  NodeOwner owner{text::lower((type == "Repository" ? node : node["repository"])["nameWithOwner"].text), type};
  if (!owner.repository.empty()) outside_.node_owners.put(key, owner);
  return owner;
}

std::string GitHubApi::repository_of(const forge::Claim& claim) {
  using Subject = forge::Claim::Subject;
  const std::string name = claim.subject == Subject::node ? owner_of(claim.repository, false).repository
                           : claim.subject == Subject::number
                               ? facts_at("/repositories/" + claim.repository)["full_name"].text
                               : claim.repository;
  if (name.empty()) throw forge::Unrecognised("it names an id that belongs to no repository");
  return text::lower(name);
}

bool GitHubApi::is_pull(const forge::Claim& claim, const std::string& repository) {
  if (claim.subject == forge::Claim::Subject::node) {
    const std::string type = owner_of(claim.repository, true).type;
    if (type != "Issue" && type != "PullRequest")
      throw forge::Unrecognised("its id is not that of an issue or a pull request");
    return type == "PullRequest";
  }
  const Node issue = ask(ApiKind::rest, "/repos/" + repository + "/issues/" + claim.detail);
  if (!issue.present())
    throw Refusal(fmt::format("sandcast found no issue or pull request {} in {}.", claim.detail, repository));
  return issue["pull_request"].kind == Node::Kind::table;
}

std::string GitHubApi::default_branch(const std::string& repository) {
  std::string branch = facts_at("/repos/" + repository)["default_branch"].text;
  if (branch.empty()) throw Refusal("sandcast cannot tell which is the default branch of " + repository + ".");
  return branch;
}

bool GitHubApi::is_public(const std::string& repository) {
  return facts_at("/repos/" + repository)["private"].is_false();
}

void GitHubApi::learn_ids(const std::vector<forge::IdSource>& sources, const std::string& answer) {
  constexpr std::size_t worth_reading = std::size_t{256} << 10U;
  if (sources.empty() || answer.size() > worth_reading) return;
  const Node root = parse_if_valid(".json", answer);
  for (const auto& source : sources) {
    visit(root["data"], source.keys, [&](const Node& node) {
      if (!node["id"].text.empty())
        outside_.node_owners.put(host_ + " " + node["id"].text, {source.repository, node["__typename"].text});
    });
  }
}

}  // namespace sandcast::broker
