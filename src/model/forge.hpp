// Repositories on a code host, and what can be done to one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"
#include "model/host.hpp"

namespace sandcast {

enum class Verb : std::uint8_t {
  read,
  push,
  pr,
  issue,
  comment,
  ci,
  push_default,
  force,
  delete_ref,
  tag,
  merge,
  approve,
  release,
  dispatch
};
std::string_view name_of(Verb verb);
std::optional<Verb> verb_named(std::string_view name);
Strings verb_names();
// "open, edit and close pull requests"
std::string_view meaning_of(Verb verb);
// Whether a person confirms each use.
bool is_confirmed_each_time(Verb verb);

// The target of a `forge:` rule.
struct ForgeAccess {
  // "host/owner/name" in lower case. "host/*/*" stands for the host's public repositories, which can only be read.
  std::string repository;
  Verb verb = Verb::read;

  static std::optional<ForgeAccess> parse(std::string_view target);
  static ForgeAccess public_reading(std::string_view host) { return {std::string(host) + "/*/*"}; }

  std::string target() const { return repository + ":" + std::string(name_of(verb)); }
  std::string id() const { return "forge:" + target(); }
  std::string host() const { return repository.substr(0, repository.find('/')); }
  bool is_public_reading() const { return repository.ends_with("/*/*"); }
  bool operator==(const ForgeAccess&) const = default;
};

// The name of the repository at this path, with or without ".git"; empty if either holds anything unusual.
std::string repository_at(std::string_view host, std::string_view path);

// A git remote that the broker can reach: over HTTPS or SSH, with nothing unusual in its address.
struct Remote {
  bool is_ssh = false;
  std::string user;  // of SSH
  Endpoint server;   // for SSH perhaps an alias, and with no port unless the address gives one
  std::string path;  // as the server wants it

  static std::optional<Remote> parse(std::string_view url);
  // `real_host` is what an SSH alias stands for.
  std::string repository(std::string_view real_host = "") const;
};

}  // namespace sandcast
