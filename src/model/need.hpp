// What a command asks of a sandbox, and how that is known.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "model/invocation.hpp"
#include "model/service.hpp"

namespace sandcast {

enum class NeedKind : std::uint8_t { host, write, read, listen, connect, socket, system, forge };
std::string_view name_of(NeedKind kind);
std::optional<NeedKind> need_kind_named(std::string_view name);

// Who chose the target. Only the first two are granted without review: an agent can influence all the others.
enum class Source : std::uint8_t {
  tool_default,    // the tool's own cache or download host, git's data folders, temp folders
  user_config,     // moved by the user's home config, their environment or --registry
  command_text,    // an operand, option, redirect or variable in the command
  project_file,    // a script, task, lockfile or config in the project
  project_origin,  // the project's own git remote or configured registry
  symlink,         // reached through a link
  output,          // a denial in a call's result
  observed,        // our own sandbox saw the command ask for it
};
std::string_view name_of(Source source);

// How much of a folder a read or write goes through.
enum class Reach : std::uint8_t {
  path,       // just this file or folder
  tree,       // everything below, hidden files too: grep -r, cp -r, tar, rm -r
  visible,    // what is below but not hidden or ignored by git: rg
  untracked,  // git takes up or deletes every untracked file below: git add -A, git clean
  swept,      // git deletes untracked folders too: git clean -d, git stash -u
  ignored,    // and what it ignores: git clean -dx
  unignored,  // everything below that the tool's ignore file does not list: a formatter
  listed,     // the files in its details: git rewrites them when it checks out another commit
};

struct SetVariable {
  std::string name;
  std::string value;     // "{proxy_port}" stands for the port of the sandbox's proxy
  bool appends = false;  // to the user's value, after a space

  bool operator==(const SetVariable&) const = default;
};

// The one commit whose versions git puts in place of the files that it rewrites.
struct Incoming {
  std::string commit;
  Strings contested;   // sorted: changed here too, so that git has to merge them or put them aside
  Strings come_or_go;  // sorted: created or removed

  bool operator==(const Incoming&) const = default;
};

// What few needs have, kept apart so that the others stay small.
struct NeedDetails {
  std::optional<SetVariable> off_switch;  // with this variable set, the tool does without the need
  std::string ignore_file;                // a name in the project's root
  std::shared_ptr<const Strings> files;   // sorted, from the target
  std::shared_ptr<const Incoming> incoming;

  bool operator==(const NeedDetails& other) const {
    return off_switch == other.off_switch && ignore_file == other.ignore_file &&
           (files && other.files ? *files == *other.files : files == other.files) &&
           (incoming && other.incoming ? *incoming == *other.incoming : incoming == other.incoming);
  }
};

// Shared between copies of a need, and compared by value.
struct SharedDetails : std::shared_ptr<const NeedDetails> {
  SharedDetails() = default;
  SharedDetails(NeedDetails details) : shared_ptr(std::make_shared<const NeedDetails>(std::move(details))) {}

  bool operator==(const SharedDetails& other) const { return *this && other ? **this == *other : get() == other.get(); }
};

struct Need {
  NeedKind kind = NeedKind::write;
  // host: a bare lower-case name. write, read, socket: an absolute path, where `*` stands for an unresolved part of
  // a name. listen, connect: a port, "0" for any. system: a short name such as "root" or "apple-events".
  // forge: that of a `forge:` rule, or just ":VERB" when the repository cannot be told.
  std::string target;
  int port = 0;  // of a host; 0 when not known
  bool hard = true;
  Source source = Source::command_text;
  Reach reach = Reach::path;

  bool named = false;       // the command's own words name this path, so a guard on it blocks on purpose
  bool is_file = false;     // a written path that is a file, not a folder
  bool by_rename = false;   // that file is made anew each time, as by a rename, so its folder must be writable
  bool upload = false;      // data goes to this host
  bool to_shell = false;    // what comes from this host is run
  bool direct = false;      // the client ignores proxy variables: ssh, database clients
  bool proxied = false;     // connect: the client sends even this to the proxy, unless NO_PROXY names loopback
  bool credential = false;  // stands or falls with the user's credentials; see CredentialUse
  bool brokered = false;    // the broker meets it, outside
  bool own_server = false;  // connect or socket: the same call starts the server
  bool maybe = false;       // hard if it arises, and whether it does cannot be told
  bool sometimes = false;   // a soft host that only some runs contact, as with a download that is then cached
  bool if_regular = false;  // a read that the tool skips when it finds a device in the file's place

  Service service = Service::none;  // the companion's, which would meet it
  SharedDetails details;

  std::string entry;    // the knowledge entry, such as "go build"; empty for shell syntax
  std::string words;    // the invocation that has the need, shortened
  std::string because;  // one line for a person

  bool operator==(const Need&) const = default;
};

// A part of a command whose needs cannot be told.
struct Unknown {
  enum class Kind : std::uint8_t { program, script, target, syntax, limit };
  Kind kind = Kind::program;
  std::string what;  // the program or script, the unresolved word, or the limit that was passed

  bool operator==(const Unknown&) const = default;
};
std::string_view name_of(Unknown::Kind kind);

// A use of a tool that acts with the user's credentials, and so is better run outside than given them.
struct CredentialUse {
  std::string prefix;     // the narrowest subcommand: "gh pr view", "git push"
  bool asks = true;       // it changes state or runs project code
  bool brokered = false;  // an exclusion for it would bypass the broker
  bool is_known = true;   // knowledge describes that subcommand

  bool operator==(const CredentialUse&) const = default;
};

// All that is known about one command.
struct Inference {
  std::vector<Need> needs;
  std::vector<Unknown> unknowns;
  std::vector<CredentialUse> credentials;
  // What it asks of the broker, in place of its brokered needs. A soft one may come up, and a read without `credential`
  // would work with no login if the repository is public.
  std::vector<Need> forge;
  Form form;
  bool runs_project_code = false;  // through a known build or test tool, and assumed to stay in the project
  Strings secrets;                 // values that its programs take as such; see mask_values
  Strings new_worktrees;           // folders that `git worktree add` creates
};

}  // namespace sandcast
