// What one enforcer really does in one workspace on one platform, given its config. A rule that the enforcer
// ignores is absent here, and one that it adds by itself is present. The judge and our own sandbox both read this.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/gap.hpp"
#include "model/need.hpp"
#include "model/path_index.hpp"
#include "model/policy.hpp"

namespace sandcast {

// Who put an entry in force.
struct Origin {
  enum class Kind : std::uint8_t { built_in, config, policy };

  Origin(Kind who = Kind::built_in) : kind(who) {}
  Origin(std::string config, std::size_t at_line = 0)
      : kind(Kind::config), line(static_cast<std::uint32_t>(at_line)), file(std::move(config)) {}

  Kind kind;
  std::uint32_t line = 0;  // if known
  std::string file;

  bool operator==(const Origin& other) const { return kind == other.kind && file == other.file; }
};

// A rule as an enforcer holds it. Its kind is that of the list that it is in, and a path is absolute.
struct Entry {
  std::string value;
  Origin origin;
  bool is_file = false;  // of a path, as in Rule

  bool is_built_in() const { return origin.kind == Origin::Kind::built_in; }
  bool operator==(const Entry&) const = default;
};
using Entries = std::vector<Entry>;
inline constexpr auto built_in = Origin::Kind::built_in;

// The first entry that covers the target, if any.
const Entry* covering(const Entries& entries, TargetForm form, std::string_view target);

// For asking the same of thousands of saved command rules, many times.
class CommandPatterns {
 public:
  explicit CommandPatterns(const Entries& entries);
  bool cover(std::string_view command) const;

 private:
  Strings sorted_;
};

struct Decision {
  bool allowed = false;
  const Entry* entry = nullptr;  // the entry that decides; null when it is the default
};

// One for each list of FileRules. A copy is empty, since the lists of a copy may be changed.
struct FileIndexes {
  FileIndexes() = default;
  FileIndexes(const FileIndexes& /*other*/) {}
  FileIndexes(FileIndexes&&) = default;
  FileIndexes& operator=(FileIndexes other) noexcept {
    all = std::move(other.all);
    return *this;
  }

  std::vector<PathIndex> all;
};

// Absolute paths, each with everything below it. Reading is allowed and writing denied unless an entry says otherwise.
struct FileRules {
  Entries writable;
  Entries read_only;
  Entries hidden;    // neither readable nor writable
  Entries readable;  // reopens part of a hidden folder
  // Whether a writable entry below a read-only or hidden one reopens it. Otherwise a denial always wins.
  bool deepest_wins = false;
  bool wildcard_grants_stop = false;  // such a grant covers what it matches, but not what lies inside that
  bool hides_with_device = false;     // a hidden file looks like /dev/null; otherwise opening it fails
  FileIndexes indexes;

  Decision read(std::string_view path) const;
  Decision write(std::string_view path) const;
  // Makes many decisions fast. The lists must not change afterwards.
  void index();
  // The deepest entry of one of the lists that covers the path, if any.
  const Entry* deepest(Entries FileRules::*list, std::string_view path) const;
};

struct NetworkRules {
  enum class Mode : std::uint8_t { closed, listed, open };
  Mode mode = Mode::closed;
  bool refusal_ends_command = false;  // even if the tool would have carried on without that host
  Entries allowed;  // patterns for host_matches; they count in `listed` mode, which goes through a proxy
  Entries denied;

  Entries listen;     // loopback ports a command may listen on, and reach within the same call; "0" is any
  Entries published;  // those of them that our own Linux sandbox also opens on the host
  Entries connect;    // loopback ports of servers outside the call that it may reach; "0" is any
  bool connect_needs_proxy = false;  // those are reached through the proxy only, so not by direct clients
  bool proxies_loopback = false;     // NO_PROXY leaves loopback out, and the proxy cannot reach a call's own server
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

  bool retry = false;                  // the agent may ask to rerun a command outside
  bool retry_keeps_hidden = false;     // hidden paths stay hidden even then
  bool retry_keeps_proxy = false;      // the host list holds even then
  bool auto_allow = false;             // sandboxed commands run with no prompt
  bool asks_before_forced_rm = false;  // even so, `rm -f` runs only once a person has confirmed it
};

// Stand-ins that the enforcer mounts over guarded paths that do not exist, and other mounts that tools trip over.
struct Placeholders {
  Strings paths;
  Strings files;            // guarded files that .git/info/exclude can hide, so our own sandbox may use a file for them
  Strings seen_by_git;      // those that git neither ignores nor skips: it fails on them, or stages them
  Strings swept_by_git;     // further mounts that `git clean -d` would remove, and fails on
  Strings ignored_by_git;   // the same for `git clean -x`
  Strings hidden_files;     // in the work tree
  bool unreadable = false;  // a tool that opens every file in the folder fails on them
  std::map<std::string, Strings, std::less<>> unignored;  // by a formatter's ignore file: those that it cannot open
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

// What commands are given in place of a hidden file that also holds a tool's settings.
struct StandIn {
  std::string hidden;
  std::string content;
  std::string path;  // of a copy that a variable names; empty when it is mounted over the hidden file
};

// What is served from outside the sandbox, by the companion or by `sandcast run`.
struct Companion {
  bool is_on = false;
  Entries forge;
  Entries services;
  Entries published;  // ports on which one call's server is reached from other calls, and from the host
  Entries connect;    // ports on which a server of the host's, or of another call's, is reached
  FileRules files;    // what it mounts in each call for the worktrees; these come before the enforcer's own

  Decision allows(std::string_view forge_target) const;
  Decision carries(std::string_view port) const;
  bool serves(Service service) const;
};

struct Enforced {
  Platform platform = Platform::linux_os;

  FileRules files;
  std::string tmpdir = "/tmp";  // what $TMPDIR is inside
  NetworkRules network;
  // The `system` needs that are met, by target. Few enforcers deny these first ones.
  Strings systems{"ptrace", "own-proc", "socket-pair", "network-interfaces", "no-socks-proxy"};
  Entries unset_env;  // variables that commands do not see; may hold `*`
  std::vector<SetVariable> set_env;
  std::vector<StandIn> stand_ins;
  Escapes escapes;
  Companion companion;
  Placeholders placeholders;
  Expressible expressible;
  std::vector<LostRegistry> lost_registries;

  std::vector<Gap> gaps;  // what reading the config showed: ignored rules, a file the enforcer would reject

  void meet(std::initializer_list<std::string_view> facilities);
  bool meets(std::string_view facility) const;
  // Without those that only come and go with the network, and give no access of their own.
  Strings systems_granted() const;

  // By the enforcer's rules and the companion's together.
  Decision read(std::string_view path) const;
  Decision write(std::string_view path) const;
  // Whether commands can do what this grant, with an absolute path, would let them.
  Decision allows(const Rule& grant) const;
  bool unsets(std::string_view variable) const {
    return covering(unset_env, TargetForm::variable, variable) != nullptr;
  }
};

// The guards of a policy on paths, at one site.
class PathGuards {
 public:
  PathGuards() = default;
  PathGuards(const Policy& policy, const Site& site);

  // As `hidden` and `read_only`.
  const FileRules& files() const { return files_; }
  // The guard that stops this read or write, if any. It lives as long as this object.
  const Rule* against(NeedKind kind, std::string_view path) const;

 private:
  FileRules files_;
  std::vector<Rule> hiding_;  // by position in those lists
  std::vector<Rule> protecting_;
};

}  // namespace sandcast
