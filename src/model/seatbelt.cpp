#include "model/seatbelt.hpp"

#include <fmt/format.h>

#include <array>
#include <set>
#include <utility>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "model/rules_file.hpp"

namespace sandcast::seatbelt {
namespace {

constexpr std::string_view regex_specials = "\\^$.|?*+()[]{}";
constexpr std::string_view regex_end = "(/.*)?$";
constexpr std::array<std::pair<std::string_view, std::string_view>, 3> wildcards{
    {{"/**/", "/(.*/)?"}, {"*", "[^/]*"}, {"?", "[^/]"}}};

using path::with_private;

std::string rule(bool allowed, std::string_view operations, std::string_view filter, std::string_view value) {
  return fmt::format("({} {} ({} {}))\n", allowed ? "allow" : "deny", operations, filter, quote(value));
}

// Each path at which the decision changes, parents first, so that the last match is the deepest.
template <class Decide>
std::string changes(const std::set<std::string>& places, std::string_view operations, Decide decide) {
  std::string rules;
  for (const auto& place : places) {
    const bool allowed = decide(place);
    if (place == "/" || allowed != decide(path::parent(place))) {
      rules += rule(allowed, operations, "subpath", with_private(place));
    }
  }
  return rules;
}

// Otherwise renaming a folder would take its guarded files out from under their rules.
std::string pins(const FileRules& files) {
  std::set<std::string> folders;
  for (const Entries* guards : {&files.read_only, &files.hidden}) {
    for (const auto& guard : *guards) {
      for (auto folder = path::parent(guard.value); folder != "/"; folder = path::parent(folder)) {
        if (!text::contains(folder, "*") && files.write(folder).allowed) folders.insert(folder);
      }
    }
  }
  std::string rules;
  for (const auto& folder : folders) {
    rules += rule(false, "file-write-unlink file-write-create", "literal", with_private(folder));
  }
  return rules;
}

std::string ports(const Entries& entries, std::string_view operations, std::string_view filter, std::string_view host) {
  std::string rules;
  for (const auto& port : entries) {
    rules += rule(true, operations, filter, fmt::format("{}:{}", host, port.value == "0" ? "*" : port.value));
  }
  return rules;
}

std::string network_rules(const Enforced& enforced, int proxy_port) {
  const NetworkRules& network = enforced.network;
  const bool is_open = network.mode == NetworkRules::Mode::open;
  Entries sockets = network.sockets;
  std::string rules;
  if (is_open) {
    rules += rule(true, "network-outbound", "remote ip", "*:*");
    sockets.push_back({"/var/run/mDNSResponder"});
  } else if (network.mode == NetworkRules::Mode::listed && proxy_port != 0) {
    rules += rule(true, "network-outbound", "remote ip", fmt::format("localhost:{}", proxy_port));
  }
  if (is_open || text::is_one_of("trustd", enforced.systems)) {
    rules += rule(true, "mach-lookup", "global-name", "com.apple.trustd.agent");
  }
  rules += ports(network.listen, "network-bind network-inbound", "local ip", "*");
  if (!network.connect_needs_proxy) rules += ports(network.connect, "network-outbound", "remote ip", "localhost");
  if (!sockets.empty()) rules += "(allow system-socket (socket-domain AF_UNIX))\n";
  for (const auto& socket : sockets) {
    rules +=
        fmt::format("(allow network-outbound (remote unix-socket (subpath {})))\n", quote(with_private(socket.value)));
  }
  return rules;
}

bool passes_writable_link(const std::string& grant, const FileRules& files, const Disk& disk) {
  for (std::string at = grant; at != "/"; at = path::parent(at)) {
    if (disk.entry_kind(at) != FileKind::symlink) continue;
    const std::string folder = disk.resolve(path::parent(at));
    if (files.write(path::parent(at)).allowed || files.write(folder).allowed) return true;
  }
  return false;
}

}  // namespace

std::string file_rules(const FileRules& files) {
  FileRules literal = files;
  std::string patterns;
  // A name with brackets may be meant as it stands, so it gets a rule of each kind.
  const auto add_patterns = [&](Entries& guards, std::string_view operations) {
    for (const auto& guard : guards) {
      if (glob::has_wildcard(guard.value))
        patterns += rule(false, operations, "regex", regex_of(with_private(guard.value)));
    }
    std::erase_if(guards, [](const Entry& guard) { return text::contains(guard.value, "*"); });
  };
  add_patterns(literal.read_only, "file-write*");
  add_patterns(literal.hidden, "file-read* file-write*");
  std::set<std::string> places;
  for (const Entries* entries : {&literal.writable, &literal.read_only, &literal.hidden, &literal.readable}) {
    for (const auto& entry : *entries) places.insert(entry.value);
  }
  return "; Reading. Folders can still be looked up, so that paths through them resolve\n(allow file-read*)\n" +
         changes(places, "file-read*", [&](const std::string& place) { return literal.read(place).allowed; }) +
         "(allow file-read-metadata (vnode-type DIRECTORY))\n\n; Writing\n" +
         changes(places, "file-write*", [&](const std::string& place) { return literal.write(place).allowed; }) +
         "\n; Guards by wildcard, and the folders that hold guards\n" + patterns + pins(files);
}

std::string profile(const Enforced& enforced, int proxy_port) {
  return fmt::format("{}\n{}\n; Network\n{}", rules_text("seatbelt.sb"), file_rules(enforced.files),
                     network_rules(enforced, proxy_port));
}

FileRules with_links_followed(FileRules files, const Disk& disk) {
  const auto real = [&](const Entry& entry) { return disk.resolve(entry.value); };
  const FileRules written = files;
  for (Entries* grants : {&files.writable, &files.readable}) {
    for (auto& grant : *grants) {
      if (!passes_writable_link(grant.value, written, disk)) grant.value = real(grant);
    }
  }
  for (Entries* guards : {&files.read_only, &files.hidden}) {
    for (const Entry& guard : Entries(*guards)) {
      // A guard that is itself a link must not be replaced either, wherever its folder really lies.
      const std::string name = path::join(real({path::parent(guard.value)}), path::basename(guard.value));
      for (const auto& place : std::set{name, real(guard)}) {
        if (place != guard.value) guards->push_back({place, guard.origin, guard.is_file});
      }
    }
  }
  return files;
}

Enforced with_links_followed(Enforced enforced, const Disk& disk) {
  for (auto& socket : enforced.network.sockets) {
    if (!passes_writable_link(socket.value, enforced.files, disk)) socket.value = disk.resolve(socket.value);
  }
  enforced.files = with_links_followed(std::move(enforced.files), disk);
  return enforced;
}

void note_allowed(std::string_view operation, std::string_view name, Enforced& enforced) {
  struct Facility {
    std::string_view name;
    std::string_view operation;
    std::string_view object;  // "" for any
  };
  constexpr std::array<Facility, 9> facilities{{{"pty", "pseudo-tty", ""},
                                                {"shared-memory", "ipc-posix-shm", ""},
                                                {"trustd", "mach-lookup", "com.apple.trustd.agent"},
                                                {"file-events", "mach-lookup", "com.apple.FSEvents"},
                                                {"process-list", "mach-lookup", "com.apple.sysmond"},
                                                {"sysctl-processor", "sysctl-read", "hw.optional.arm64"},
                                                {"sysctl-hardware", "sysctl-read", "hw.cachelinesize"},
                                                {"sysctl-boot-time", "sysctl-read", "kern.boottime"},
                                                {"sysctl-semaphores", "sysctl-read", "kern.sysv.semmns"}}};
  for (const Facility& facility : facilities) {
    if (facility.operation == operation && (facility.object.empty() || glob::matches(name, facility.object)))
      enforced.meet({facility.name});
  }
}

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c == '\n' ? "\\n" : c == '\r' ? "\\r" : c == '\t' ? "\\t" : std::string(1, c);
  }
  return quoted + '"';
}

std::string regex_of(std::string_view pattern) {
  std::string regex = "^";
  if (pattern.ends_with("/**")) pattern.remove_suffix(3);
  while (!pattern.empty()) {
    std::size_t taken = 0;
    for (const auto& [wildcard, expression] : wildcards) {
      if (taken != 0 || !pattern.starts_with(wildcard)) continue;
      regex += expression;
      taken = wildcard.size();
    }
    const bool negated = pattern.starts_with("[!") || pattern.starts_with("[^");
    const std::size_t first = negated ? 2 : 1;
    if (const auto close = pattern.find(']', first + 1); pattern[0] == '[' && close != std::string_view::npos) {
      regex += fmt::format("[{}{}]", negated ? "^" : "", pattern.substr(first, close - first));
      taken = close + 1;
    }
    if (taken == 0) {
      taken = pattern[0] == '\\' && pattern.size() > 1 ? 2 : 1;
      if (regex_specials.find(pattern[taken - 1]) != std::string_view::npos) regex += '\\';
      regex += pattern[taken - 1];
    }
    pattern.remove_prefix(taken);
  }
  return regex.append(regex_end);
}

std::string pattern_of(std::string_view regex) {
  if (!regex.starts_with("^/") || !regex.ends_with(regex_end)) return "";
  std::string pattern;
  for (auto rest = regex.substr(1, regex.size() - 1 - regex_end.size()); !rest.empty();) {
    std::size_t taken = 0;
    for (const auto& [wildcard, expression] : wildcards) {
      if (taken != 0 || !rest.starts_with(expression)) continue;
      pattern += wildcard;
      taken = expression.size();
    }
    if (taken == 0) {
      taken = rest[0] == '\\' && rest.size() > 1 ? 2 : 1;
      if (taken == 2 && (glob::has_wildcard(rest.substr(1, 1)) || rest[1] == '\\')) pattern += '\\';
      pattern += rest[taken - 1];
    }
    rest.remove_prefix(taken);
  }
  return regex_of(pattern) == regex ? pattern : "";
}

}  // namespace sandcast::seatbelt
