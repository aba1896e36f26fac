#include "model/forge.hpp"

#include <algorithm>
#include <array>

namespace sandcast {
namespace {

struct VerbTraits {
  std::string_view name;
  std::string_view meaning;
  bool is_confirmed = false;
};

// In the order of Verb.
constexpr std::array<VerbTraits, 14> verb_table{{
    {"read", "fetch it, and view its pull requests, issues, runs and releases"},
    {"push", "create and advance branches other than the default one"},
    {"pr", "open, edit and close pull requests"},
    {"issue", "open, edit and close issues"},
    {"comment", "comment, and review without approving"},
    {"ci", "rerun and cancel runs"},
    {"push-default", "push to the default branch", true},
    {"force", "rewrite a branch or move a tag", true},
    {"delete-ref", "delete a branch or tag", true},
    {"tag", "push a tag", true},
    {"merge", "merge a pull request", true},
    {"approve", "approve a pull request", true},
    {"release", "create, edit and delete releases", true},
    {"dispatch", "start a workflow", true},
}};

const VerbTraits& row_of(Verb verb) {
  return verb_table.at(static_cast<std::size_t>(verb));
}

bool is_plain_segment(std::string_view segment) {
  return text::consists_of(segment, "._~-") && segment != "." && segment != "..";
}

}  // namespace

std::string_view name_of(Verb verb) {
  return row_of(verb).name;
}

std::optional<Verb> verb_named(std::string_view name) {
  const auto* row =
      std::find_if(verb_table.begin(), verb_table.end(), [&](const auto& one) { return one.name == name; });
  return row == verb_table.end() ? std::nullopt : std::optional(static_cast<Verb>(row - verb_table.begin()));
}

Strings verb_names() {
  Strings names;
  for (const auto& row : verb_table) names.emplace_back(row.name);
  return names;
}

std::string_view meaning_of(Verb verb) {
  return row_of(verb).meaning;
}

bool is_confirmed_each_time(Verb verb) {
  return row_of(verb).is_confirmed;
}

std::string repository_at(std::string_view host, std::string_view path) {
  if (path.starts_with('/')) path.remove_prefix(1);
  if (path.ends_with('/')) path.remove_suffix(1);
  if (path.ends_with(".git")) path.remove_suffix(4);
  const auto server = parse_endpoint(host);
  const auto segments = text::split(path, '/');
  constexpr std::size_t longest = 300;
  if (!server || !is_valid_host(server->host) || !text::consists_of(server->host, ".-") || host.starts_with('-') ||
      path.starts_with('-') || path.size() > longest ||
      !std::all_of(segments.begin(), segments.end(), is_plain_segment)) {
    return "";
  }
  return to_string({server->host, server->port == 443 ? 0 : server->port}) + "/" + text::lower(path);
}

std::optional<ForgeAccess> ForgeAccess::parse(std::string_view target) {
  const auto slash = target.find('/');
  const auto colon = target.rfind(':');
  const auto verb = slash < colon && colon != npos ? verb_named(target.substr(colon + 1)) : std::nullopt;
  if (!verb) return std::nullopt;
  const std::string_view path = target.substr(slash, colon - slash);
  const bool is_public = path == "/*/*" && verb == Verb::read;
  const ForgeAccess access{repository_at(target.substr(0, slash), is_public ? "any" : path), *verb};
  if (access.repository.empty()) return std::nullopt;
  return is_public ? public_reading(access.host()) : access;
}

std::optional<Remote> Remote::parse(std::string_view url) {
  const auto separator = url.find("://");
  const std::string scheme = separator == npos ? "ssh" : text::lower(url.substr(0, separator));
  if (separator != npos) url.remove_prefix(separator + 3);
  const auto end = url.find(separator == npos ? ':' : '/');
  if (end == npos || !text::is_one_of(scheme, {"https", "ssh", "git+ssh"})) return std::nullopt;
  const std::string_view authority = url.substr(0, end);
  const auto at = authority.rfind('@');
  const auto server = parse_endpoint(authority.substr(at + 1));
  // curl ends the host at any of these, and so would go elsewhere.
  if (!server || authority.find_first_of("?#\\") != npos) return std::nullopt;

  Remote remote{scheme != "https", "", *server, std::string(url.substr(separator == npos ? end + 1 : end))};
  if (remote.is_ssh && at != npos) remote.user = authority.substr(0, at);
  if (!remote.is_ssh && server->port == 0) remote.server.port = 443;
  if (remote.path.ends_with('/')) remote.path.pop_back();
  const bool is_plain_user = remote.user.empty() || (text::consists_of(remote.user, "._-") && remote.user[0] != '-');
  return is_plain_user && !remote.repository().empty() ? std::optional(remote) : std::nullopt;
}

std::string Remote::repository(std::string_view real_host) const {
  if (!is_ssh) return repository_at(to_string(server), path);
  const std::string host = real_host.empty() ? server.host : text::lower(real_host);
  // These answer SSH on the port of HTTPS.
  return repository_at(host == "ssh.github.com"      ? "github.com"
                       : host == "altssh.gitlab.com" ? "gitlab.com"
                                                     : host,
                       path);
}

}  // namespace sandcast
