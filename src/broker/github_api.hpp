// Where one GitHub has its API, and the questions that the broker puts to it for its own decisions.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "broker/outside.hpp"
#include "forge/reading.hpp"

namespace sandcast::broker {

struct ApiAddress {
  enum class Kind : std::uint8_t { rest, graphql, upload };

  // Nothing unless it lies in the API of one of these hosts.
  static std::optional<ApiAddress> of(const Endpoint& server, std::string_view target, const Strings& github_hosts);

  std::string host;  // as in a repository's name
  Kind kind = Kind::rest;
  std::string target;  // below the API's root
};

class GitHubApi {
 public:
  GitHubApi(std::string host, Outside& outside) : host_(std::move(host)), outside_(outside) {}

  // Fills in the address and the login. A Refusal when the user has none.
  net::HttpsResponse send(ApiAddress::Kind kind, net::HttpsRequest request, const net::BodyRouter& route = {});
  // Without the login, and without tokens that GitHub hands out for cloning.
  std::string scrubbed(std::string body) const;

  // These throw a Refusal when GitHub does not say.
  std::string repository_of(const forge::Claim& claim);  // "owner/name"
  bool is_pull(const forge::Claim& claim, const std::string& repository);
  std::string default_branch(const std::string& repository);

  bool is_public(const std::string& repository);
  // Saves asking about an id that an earlier answer has shown.
  void learn_ids(const std::vector<forge::IdSource>& sources, const std::string& answer);

 private:
  Node ask(ApiAddress::Kind kind, const std::string& target, std::string body = "");
  Node facts_at(const std::string& target);
  NodeOwner owner_of(const std::string& id, bool needs_type);

  std::string host_;
  Outside& outside_;
  std::string token_;
};

}  // namespace sandcast::broker
