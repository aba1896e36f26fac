// From the text of a path, URL or port to a need.
#include <fmt/format.h>

#include <algorithm>

#include "base/path.hpp"
#include "base/secrets.hpp"
#include "infer/run.hpp"
#include "infer/secrets.hpp"
#include "model/host.hpp"

namespace sandcast::infer {
namespace {

constexpr std::size_t max_path_length = 4096;
constexpr std::size_t max_shown_word = 300;

std::string_view default_reason(const Need& need) {
  switch (need.kind) {
    case NeedKind::host: return need.upload ? "sends data there" : "downloads from there";
    case NeedKind::write: return need.reach == Reach::tree ? "changes or removes it" : "writes there";
    case NeedKind::read: return need.reach == Reach::path ? "reads it" : "reads the files below it";
    case NeedKind::listen: return "listens on this port";
    case NeedKind::connect: return "connects to a local server";
    case NeedKind::socket: return "talks over this socket";
    case NeedKind::system:
    case NeedKind::forge: break;
  }
  return "uses this system service";
}

// Every enforcer leaves these alone.
bool is_harmless_device(std::string_view path) {
  return text::is_one_of(path, {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/stdin",
                                "/dev/stdout", "/dev/stderr", "/dev/tty"}) ||
         path.starts_with("/dev/fd/");
}

bool honours_proxy(std::string_view scheme) {
  return text::is_one_of(scheme, {"", "http", "https", "ws", "wss", "ftp", "ftps"});
}

// A host as documentation and redacted logs write it: YOUR_HOST, your-domain.example, [REDACTED].
bool is_blank_to_fill(std::string_view authority) {
  const std::string_view host = cut(authority, ':').first;
  const bool is_shouted = host.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_-[]") == npos && host.size() > 1;
  const std::string lower = text::lower(host);
  return (is_shouted && lower != "localhost") || lower.starts_with("your-") || lower.starts_with("your_");
}

// What `cat <<EOF`, `echo` or `printf` prints, where that is certain.
std::optional<std::string> printed_text(const Invocation& invocation) {
  if (invocation.argv.empty()) return std::nullopt;
  const std::string& program = invocation.argv[0].text;
  const Words words = Words(invocation.argv).subspan(1);
  if (program == "cat" && words.empty() && invocation.input) return invocation.input->text;
  if (words.empty() || words[0].text.starts_with('-')) return std::nullopt;
  std::string printed;
  if (program == "echo") {
    for (const Word& word : words) printed.append(printed.empty() ? "" : " ").append(word.text);
    return printed + "\n";
  }
  if (program != "printf") return std::nullopt;
  if (words[0].text == "%s\\n") {
    for (const Word& word : words.subspan(1)) printed.append(word.text).append("\n");
    return printed;
  }
  printed = text::replace_all(text::replace_all(words[0].text, "\\n", "\n"), "\\t", "\t");
  return printed.find_first_of("%\\") == npos ? std::optional(printed) : std::nullopt;
}

}  // namespace

void Run::add(Need need, const Value& target) {
  if (target.text.empty()) return;
  need.source = target.source;
  switch (need.kind) {
    case NeedKind::host: add_address(std::move(need), target); break;
    case NeedKind::listen:
    case NeedKind::connect: add_port(std::move(need), target); break;
    case NeedKind::system:
      need.target = for_display(target.text);
      record(std::move(need));
      break;
    default: add_path(std::move(need), target, true);
  }
}

void Run::add_unfollowed(Need need, const Value& target) {
  if (!target.text.empty()) add_path(std::move(need), target, target.text.ends_with('/'));
}

void Run::add_unresolved(const Need& need, std::string_view what) {
  if (!need.hard) return;
  const std::string_view by = entry_name.empty() ? "the shell" : std::string_view(entry_name);
  const std::string_view verb = need.kind == NeedKind::read    ? "reads"
                                : need.kind == NeedKind::write ? "writes"
                                                               : "reaches";
  add_unknown(Unknown::Kind::target, fmt::format("{} {} {}", by, verb, what));
}

void Run::add_device(Need need, const std::string& path, const Value& target) {
  const auto [host, port] = cut(std::string_view(path).substr(std::string_view("/dev/tcp/").size()), '/');
  need = {.kind = NeedKind::host, .hard = need.hard, .source = target.source, .direct = true};
  add_address(std::move(need), {fmt::format("{}:{}", host, port), target.source});
}

void Run::add_path(Need need, const Value& target, bool follow_last_link) {
  const bool is_url = need.kind == NeedKind::socket && target.text.starts_with("unix://");
  auto located = locate(std::string_view(target.text).substr(is_url ? std::string_view("unix://").size() : 0));
  if (!located || located->size() > max_path_length) return add_unresolved(need, target.text);
  std::string& place = *located;
  if (is_harmless_device(place)) return;
  if (place.starts_with("/dev/tcp/") || place.starts_with("/dev/udp/")) return add_device(need, place, target);
  if (const auto mark = place.find(unresolved_mark); mark != npos) {
    // Below a folder that holds the project, the rest of the path decides whether it is in or out.
    const std::string_view start = std::string_view(place).substr(0, mark);
    const bool undecided = site().project().starts_with(start) && start.size() < site().project().size();
    if (undecided && !path::is_within(start, "/tmp")) return add_unresolved(need, target.text);
    std::replace(place.begin(), place.end(), unresolved_mark, '*');
  }
  need.named = target.named;
  need.source = target.source == Source::project_origin ? Source::project_file : target.source;
  // A relative path is wherever the command has moved to.
  if (!path::is_absolute(target.text) && !is_url && !path::is_within(place, site().workspace)) {
    need.source = weaker(need.source, setting.source);
  }
  std::string real = need.kind == NeedKind::socket || place.starts_with("/dev/") || place.starts_with("/proc/") ? place
                     : follow_last_link ? inquiry.resolve(place)
                                        : path::join(inquiry.resolve(path::parent(place)), last_part(place));
  if (real != place) {
    // A guard may be written for the link's own name.
    if (need.named && disk().entry_kind(place) == FileKind::symlink) {
      need.target = place;
      record(need);
    }
    if (!path::is_within(real, site().workspace)) need.source = Source::symlink;
  }
  if (need.reach != Reach::path && site().on_disk && disk().is_file(real)) {
    need.reach = Reach::path;
    need.is_file = need.kind == NeedKind::write;
  }
  need.target = std::move(real);
  record(std::move(need));
}

void Run::add_address(Need need, const Value& target) {
  std::string_view rest = target.text;
  std::string scheme;
  if (const auto separator = rest.find("://"); separator != npos && separator < rest.find_first_of("/?")) {
    scheme = text::lower(rest.substr(0, separator));
    scheme.erase(0, scheme.rfind('+') + 1);
    rest.remove_prefix(separator + 3);
  }
  if (scheme == "file" || scheme == "unix") {
    need.kind = scheme == "unix" ? NeedKind::socket : need.upload ? NeedKind::write : NeedKind::read;
    need.upload = false;
    if (!rest.empty()) add_path(std::move(need), {std::string(rest), target.source, target.named}, true);
    return;
  }
  if (const auto login = end_of_url_login(rest); !scheme.empty() && login != npos && login > rest.find('/'))
    rest.remove_prefix(login + 1);
  std::string_view authority = rest.substr(0, rest.find_first_of("/?#\\"));
  // Git's form, user@host:path, where the path may hold no "@" before the first "/".
  const bool is_scp_form = scheme.empty() && text::contains(authority, "@");
  authority.remove_prefix(authority.rfind('@') + 1);
  // Of a list, such as GOPROXY or a replica set, the first is tried first.
  authority = authority.substr(0, authority.find_first_of(",|"));
  auto endpoint = parse_endpoint(authority);
  if (const auto colon = authority.rfind(':'); !endpoint && colon != npos) {
    endpoint =
        colon == 0 ? parse_endpoint("localhost" + std::string(authority)) : parse_endpoint(authority.substr(0, colon));
  }
  if (!endpoint || !is_valid_host(endpoint->host) || is_blank_to_fill(authority)) {
    // The text may be anything, even a password, so only its host part is shown.
    return add_unresolved(need, authority.empty() ? unresolved_word().text : std::string(authority));
  }
  if (endpoint->port == 0 && is_known(authority)) {
    const auto usual = parse_url((is_scp_form ? "ssh" : scheme) + "://host");
    endpoint->port = need.port != 0 ? need.port : usual ? usual->endpoint.port : 0;
  }
  need.direct = need.direct || !honours_proxy(scheme) || (is_scp_form && endpoint->port == 22);
  if (classify_host(endpoint->host) == HostClass::loopback) {
    need.kind = NeedKind::connect;
    need.target = std::to_string(endpoint->port);
    need.port = 0;
    need.upload = false;
    need.proxied = need.proxied || (proxies_loopback && !need.direct);
  } else {
    need.target = std::move(endpoint->host);
    need.port = endpoint->port;
  }
  record(std::move(need));
}

void Run::add_port(Need need, const Value& target) {
  const std::string_view address = target.text;
  const auto port = text::to_integer(cut(address.substr(address.rfind(':') + 1), '/').first);
  need.target = std::to_string(port && *port > 0 && *port <= 65535 ? *port : 0);
  if (need.kind == NeedKind::listen && need.target == "0" && setting.background) inquiry.note_server();
  record(std::move(need));
}

void Run::record(Need need) {
  // Only the command's own setting counts, because a sandbox replaces the user's.
  need.proxied = need.proxied && !setting.environment.contains("NO_PROXY") && !setting.environment.contains("no_proxy");
  // Most needs are reads that nothing guards and no report shows. The words are masked once all secrets are known.
  const bool shows_words = inquiry.command().keeps_words && (need.kind != NeedKind::read || need.credential);
  if (shows_words && shown_words_.empty()) {
    for (const Word& each : argv) {
      if (shown_words_.size() > max_shown_word) break;
      shown_words_.append(shown_words_.empty() ? "" : " ").append(each.text, 0, max_shown_word);
    }
  }
  need.maybe = need.maybe && need.hard && !setting.soft;
  need.hard = need.hard && !setting.soft && !need.maybe;

  need.by_rename = need.by_rename || (need.kind == NeedKind::write && need.is_file && arguments.entry != nullptr &&
                                      arguments.entry->get(&Table::renames, false));
  need.brokered = brokered && (need.brokered || need.credential || need.kind == NeedKind::host);
  need.entry = entry_name;
  if (shows_words) need.words = shown_words_;
  if (need.because.empty()) need.because = default_reason(need);
  inquiry.add(std::move(need));
}

void Run::add_redirects(const Invocation& invocation) {
  if (invocation.here_document) use(setting.zsh ? "@zsh-here-document" : "@here-document");
  for (const Redirect& redirect : invocation.redirects) {
    if (redirect.path.text == "/dev/null") continue;
    const bool reads = redirect.mode == Redirect::Mode::read;
    const std::size_t needs_before = inquiry.found().needs.size();
    add(need_for(reads ? Role::read : Role::write, reads ? "redirected input" : "redirected output"),
        word(redirect.path.text));
    const auto file = locate(redirect.path.text);
    if (reads || redirect.fd != 1 || !file || !is_known(*file) || file->starts_with("/dev/")) continue;
    if (const auto printed = printed_text(invocation)) {
      note_secrets_written(*this, *file, *printed);
      inquiry.note_text_written(*file, *printed, redirect.mode == Redirect::Mode::append);
    } else {
      inquiry.note_made(*file, needs_before > setting.fed_from ? Made::downloaded : Made::otherwise, setting.fed_from);
    }
  }
}

}  // namespace sandcast::infer
