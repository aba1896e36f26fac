// What one enforcer really does in one workspace on one platform, given its config. A rule that the enforcer
// ignores is absent here, and one that it adds by itself is present. The judge and our own sandbox both read this.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/policy.hpp"

namespace sandcast {

// An entry in force, and where it comes from: a config file's path, or "built in".
struct Entry {
  std::string value;
  std::string origin;
  bool is_file = false;  // of a path, as in Rule

  bool operator==(const Entry&) const = default;
};
using Entries = std::vector<Entry>;
inline constexpr const char* built_in = "built in";

// Whether an entry's path, which may hold wildcards, is `path` or lies above it.
bool path_covers(std::string_view pattern, std::string_view path);

struct Decision {
  bool allowed = false;
  const Entry* entry = nullptr;  // the entry that decides; null when it is the default
};

// Absolute paths, each with everything below it. Reading is allowed and writing denied unless an entry says otherwise.
struct FileRules {
  Entries writable;
  Entries read_only;
  Entries hidden;    // neither readable nor writable
  Entries readable;  // reopens part of a hidden folder
  // Whether a writable entry below a read-only or hidden one reopens it. Otherwise a denial always wins.
  bool deepest_wins = false;

  Decision read(std::string_view path) const;
  Decision write(std::string_view path) const;
};

struct NetworkRules {
  enum class Mode : std::uint8_t { closed, listed, open };
  Mode mode = Mode::closed;
  Entries allowed;  // patterns for host_matches; they count in `listed` mode, which goes through a proxy
  Entries denied;
  bool tunnels_direct_clients = false;  // in `listed` mode, clients that ignore proxy variables get through too

  Entries listen;   // loopback ports a command may listen on, and reach within the same call; "0" is any
  Entries connect;  // loopback ports of servers outside the call that it may reach; "0" is any
  bool connect_needs_proxy = false;  // those are reached through the proxy only, so not by direct clients
  Entries sockets;                   // Unix socket paths, with everything below; "/" is all of them
  bool own_sockets = false;          // a command may bind a Unix socket where it may write, and connect to it

  Decision host(std::string_view name, int port) const;
  Decision listening(std::string_view port) const;
  Decision connecting(std::string_view port) const;
  Decision socket(std::string_view path) const;
};

// How commands get to run outside the sandbox.
struct Escapes {
  // Whose rules of matching apply to `excluded` and `asked`; see replay/exclusion.hpp.
  enum class Dialect : std::uint8_t { none, claude, codex };
  Dialect dialect = Dialect::none;
  Entries excluded;  // exact commands, or prefixes ending in " *"; only those that really leave the sandbox
  Entries asked;     // the same forms: a person confirms these
  Entries approved;  // the same forms: these run with no prompt

  bool retry = false;               // the agent may ask to rerun a command outside
  bool retry_keeps_hidden = false;  // hidden paths stay hidden even then
  bool retry_keeps_proxy = false;   // the host list holds even then
  bool auto_allow = false;          // sandboxed commands run with no prompt
};

// Stand-ins that the enforcer mounts over guarded paths that do not exist.
struct Placeholders {
  Strings paths;
  Strings seen_by_git;      // those that git neither ignores nor skips: it fails on them, or stages them
  bool unreadable = false;  // a tool that opens every file in the folder fails on them
};

// What the enforcer could allow safely if the policy asked. A need beyond this is inexpressible.
struct Expressible {
  bool hosts = true;
  bool writes = true;
  bool listen = true;
  bool connect = false;
  bool sockets = false;
};

// A package registry whose address some programs have only in a hidden file. They may turn to another one.
struct LostRegistry {
  std::string host;
  std::string file;
  Strings programs;
};

struct Enforced {
  std::string target;
  Platform platform = Platform::linux_os;

  FileRules files;
  std::string tmpdir = "/tmp";  // what $TMPDIR is inside
  NetworkRules network;
  Strings systems;    // `system` needs that are met, by target
  Entries unset_env;  // variables that commands do not see; may hold `*`
  Escapes escapes;
  Placeholders placeholders;
  Expressible expressible;
  std::vector<LostRegistry> lost_registries;

  std::vector<Gap> gaps;  // what reading the config showed: ignored rules, a file the enforcer would reject
};

}  // namespace sandcast
