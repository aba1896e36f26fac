// What the broker's parts share: the user's logins, connections to forges, and what those have said.
#pragma once

#include <string>

#include "broker/recent.hpp"
#include "broker/user.hpp"
#include "net/https.hpp"

namespace sandcast::broker {

// Of a node of GitHub's.
struct NodeOwner {
  std::string repository;  // "owner/name"; empty when it belongs to none
  std::string type;        // empty when not known
};

struct Outside {
  // `scratch` is a folder that no command can write.
  Outside(Site site, const Strings& writable, std::string scratch)
      : user(std::move(site), writable), scratch_folder(std::move(scratch)) {}

  // Sends a request to an address that `forge` gave out, such as that of a log. No private address is dialled that is
  // not the forge's own.
  net::HttpsResponse send_to_given(const std::string& url, const std::string& forge, net::HttpsRequest request,
                                   const net::BodyRouter& route);

  User user;
  std::string scratch_folder;
  net::HttpsClient https{user.routes()};
  Recent<std::string> default_branches;  // by repository
  Recent<Node> repositories;             // by host and path
  Recent<NodeOwner> node_owners;         // by host and id
};

bool is_redirect(const net::HttpsResponse& response);

}  // namespace sandcast::broker
