// What a request to GitHub's API would do, by the table. Requests are hostile input; nothing here does I/O.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "document/node.hpp"
#include "model/forge.hpp"

namespace sandcast::forge {

// The request is not in the table, or cannot be read. Its text may quote the request.
struct Unrecognised : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// One thing that a request does to one repository.
struct Claim {
  enum class Subject : std::uint8_t { name, number, node, all_public };
  // What only the forge can tell.
  enum class Doubt : std::uint8_t {
    none,
    is_pull,     // `detail` is an issue's number, or empty for the node; a pull request takes `pr`
    is_default,  // `detail` is a branch; the default one takes `push-default`
  };

  Verb verb = Verb::read;
  std::string repository;  // "owner/name", the repository's number, or the id of a node in it
  Subject subject = Subject::name;
  Doubt doubt = Doubt::none;
  std::string detail;
  bool needs_own_grant = false;  // a read that the repository's being public does not allow
};

// Where an answer holds ids that are sure to be those of a repository's own nodes.
struct IdSource {
  Strings keys;  // from the answer's "data"
  std::string repository;
};

struct Reading {
  std::string operation;  // for the journal
  std::vector<Claim> claims;
  // What to send. Both are written anew from what was judged, so that the forge cannot read them otherwise.
  std::string target;
  std::string body;
  bool is_download = false;  // the answer is a file, of any size
  std::vector<IdSource> id_sources;
};

// `target` is the path below the API's root, with its query. An upload's body is a file, and is not looked at.
Reading read_rest(std::string_view method, std::string_view target, std::string_view body, bool is_upload = false);
// `body` is JSON with a query, its variables and perhaps an operation's name.
Reading read_graphql(std::string_view body);

// For the two above.
Node read_json_object(std::string_view body);
// From a word of the table: a verb, "issue-or-pr", or "review" with this event.
Claim claim_for(std::string_view word, const Node& event);
// "owner/name", checked.
std::string checked_name(const std::string& owner, const std::string& name);
// Adds the repositories that a search is limited to. One that is not is returned limited to public ones.
std::string scoped_search(const std::string& query, std::vector<Claim>& claims);

}  // namespace sandcast::forge
