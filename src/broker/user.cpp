#include "broker/user.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/path.hpp"
#include "document/parse.hpp"
#include "net/http.hpp"

namespace sandcast::broker {
namespace {

// Long enough for a person to answer a keychain's prompt.
constexpr int helper_timeout_ms = 60'000;

std::string path_without(std::string_view search_path, const Strings& writable) {
  Strings kept;
  for (const auto folder : text::split(search_path, ':')) {
    if (!path::is_absolute(folder)) continue;
    const auto holds_it = [&](const std::string& root) {
      return path::is_within(path::normalize(folder), root) ||
             path::is_within(real_disk().resolve(path::normalize(folder)), real_disk().resolve(root));
    };
    if (std::none_of(writable.begin(), writable.end(), holds_it)) kept.emplace_back(folder);
  }
  return text::join(kept, ":");
}

// A project may choose which key to use, but no program.
bool only_picks_a_key(const std::string& command) {
  const Strings words = text::words(command);
  if (words.empty() || words[0] != "ssh" || words.size() % 2 == 0 || !text::consists_of(command, " ~/._=-"))
    return false;
  for (std::size_t at = 1; at < words.size(); at += 2) {
    if (words[at] != "-i" &&
        !text::is_one_of(words[at] + " " + words[at + 1], {"-o IdentitiesOnly=yes", "-F /dev/null"}))
      return false;
  }
  return true;
}

}  // namespace

User::User(Site site, const Strings& writable)
    : site_(std::move(site)), writable_(writable), environment_(site_.environment) {
  // Those that would point git at a repository, or at settings that an agent's config gives to commands.
  std::erase_if(environment_, [](const auto& variable) {
    return variable.first.starts_with("GIT_CONFIG_KEY_") || variable.first.starts_with("GIT_CONFIG_VALUE_") ||
           text::is_one_of(variable.first, {"GIT_DIR", "GIT_WORK_TREE", "GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS",
                                            "BASH_ENV", "ZDOTDIR"});
  });
  environment_["PATH"] = path_without(value_of(environment_, "PATH"), writable);
  environment_["GIT_TERMINAL_PROMPT"] = "0";
  environment_["GCM_INTERACTIVE"] = "never";
  environment_["GIT_ASKPASS"] = "";

  // Asked within the repository, so that `includeIf.gitdir` picks the right account.
  Strings words{"config", "--list", "--show-scope", "-z"};
  if (site_.repository) words.insert(words.begin(), "--git-dir=" + site_.repository->common_dir);
  const std::string listing = run("git", words).out;
  const auto records = text::split(listing, '\0');
  for (std::size_t at = 0; at + 1 < records.size(); at += 2) {
    const auto end = std::min(records[at + 1].find('\n'), records[at + 1].size());
    const GitSetting setting{std::string(records[at + 1].substr(0, end)),
                             std::string(records[at + 1].substr(std::min(end + 1, records[at + 1].size())))};
    if (records[at] != "local" && records[at] != "worktree") own_settings_.push_back(setting);
    if (setting.key == "core.sshcommand") project_ssh_command_ = only_picks_a_key(setting.value) ? setting.value : "";
  }
  for (const Node& host : read_if_valid(real_disk(), gh_folder() + "/hosts.yml").items)
    text::add_once(github_hosts_, text::lower(host.key));
  if (const std::string host = value_of(environment_, "GH_HOST"); !host.empty())
    text::add_once(github_hosts_, text::lower(host));
}

std::string User::gh_folder() const {
  const std::string own = value_of(environment_, "GH_CONFIG_DIR");
  const std::string base = value_of(environment_, "XDG_CONFIG_HOME");
  return !own.empty() ? own : (base.empty() ? site_.home + "/.config" : base) + "/gh";
}

Node User::gh_settings() const {
  Node settings = read_if_valid(real_disk(), gh_folder() + "/config.yml");
  settings.kind = Node::Kind::table;
  std::erase_if(settings.items, [](const Node& setting) {
    return setting.empty() || !text::is_one_of(setting.key, {"git_protocol", "editor", "prompt", "pager", "aliases"});
  });
  return settings;
}

std::string User::gh_protocol(const std::string& host) const {
  return read_if_valid(real_disk(), gh_folder() + "/hosts.yml")[host]["git_protocol"].text == "ssh" ? "ssh" : "https";
}

net::Routes User::routes() const {
  net::Routes routes = net::routes_from(environment_);
  const GitConfig config{own_settings_};
  if (routes.https_upstream.empty()) routes.https_upstream = config.get("http.proxy").value_or("");
  if (routes.authorities.empty()) routes.authorities = value_of(environment_, "GIT_SSL_CAINFO");
  if (const auto file = config.get("http.sslcainfo"); file && routes.authorities.empty())
    routes.authorities = site_.absolute(*file);
  return routes;
}

ProcessResult User::run(const std::string& program, Strings words, std::string input) const {
  const std::string folders = path::is_absolute(program)     ? path_without(path::parent(program), writable_)
                              : text::contains(program, "/") ? ""
                                                             : value_of(environment_, "PATH");
  const auto found = find_program(path::basename(program), folders, {site_.project()});
  if (!found) return {.status = 127};
  words.insert(words.begin(), *found);
  return run_process({std::move(words), "/", environment_, helper_timeout_ms, std::move(input)});
}

std::string User::gh_token(const std::string& host) const {
  // For any other host gh would hand out an enterprise token from the environment.
  if (!text::is_one_of(host, github_hosts_)) return "";
  const ProcessResult result = run("gh", {"auth", "token", "--hostname", host});
  return result.status == 0 ? std::string(text::trim(result.out)) : "";
}

std::pair<std::string, std::string> User::stored_login(const Endpoint& server, const std::string& path) const {
  Strings words{"-c", "credential.helper="};
  for (const auto& [key, value] : own_settings_) {
    if (key.starts_with("credential.")) words.insert(words.end(), {"-c", key + "=" + value});
  }
  words.insert(words.end(), {"credential", "fill"});
  const std::string host = to_string({server.host, server.port == 443 ? 0 : server.port});
  const ProcessResult result = run("git", words, fmt::format("protocol=https\nhost={}\npath={}\n\n", host, path));
  std::pair<std::string, std::string> login;
  for (const auto line : text::lines(result.out)) {
    if (line.starts_with("username=")) login.first = line.substr(line.find('=') + 1);
    if (line.starts_with("password=")) login.second = line.substr(line.find('=') + 1);
  }
  return login;
}

std::string User::api_token(const std::string& host) {
  if (const auto known = logins_.find(host)) return *known;
  std::string token = gh_token(host);
  if (token.empty()) token = stored_login(parse_endpoint(host).value_or(Endpoint()), "").second;
  if (!token.empty()) logins_.put(host, token);
  return token;
}

std::string User::git_authorization(const Remote& remote) {
  const std::string repository = remote.repository();
  if (const auto known = logins_.find(repository)) return *known;
  auto login = stored_login(remote.server, remote.path.substr(1));
  if (login.second.empty()) login = {"x-access-token", gh_token(ForgeAccess{repository}.host())};
  if (login.second.empty()) return "";
  return logins_.get(repository, [&] { return net::basic_login(login.first + ":" + login.second); });
}

ProcessRequest User::ssh_with(const Remote& remote, const Strings& options) const {
  std::string program = value_of(environment_, "GIT_SSH_COMMAND");
  if (program.empty()) program = project_ssh_command_;
  if (program.empty()) program = GitConfig{own_settings_}.get("core.sshcommand").value_or("ssh");
  ProcessRequest request{{"/bin/sh", "-c", program + R"( "$@")", "ssh"}, "/", environment_, helper_timeout_ms};
  request.argv.insert(request.argv.end(), options.begin(), options.end());
  if (remote.server.port != 0) request.argv.insert(request.argv.end(), {"-p", std::to_string(remote.server.port)});
  request.argv.push_back((remote.user.empty() ? "" : remote.user + "@") + remote.server.host);
  return request;
}

ProcessRequest User::ssh(const Remote& remote, const std::string& command) const {
  ProcessRequest request = ssh_with(remote, {"-o", "BatchMode=yes", "-o", "ConnectTimeout=30", "-o", "ForwardAgent=no",
                                             "-o", "ClearAllForwardings=yes", "-o", "SendEnv=GIT_PROTOCOL"});
  request.argv.push_back(command);
  return request;
}

std::string User::real_ssh_host(const Remote& remote) {
  const GitConfig config = site_.git_config(real_disk());
  const auto has_same_account = [&](const GitSetting& setting) {
    const bool is_url =
        setting.key.ends_with("url") && (setting.key.starts_with("remote.") || setting.key.starts_with("submodule."));
    const auto other = is_url ? Remote::parse(setting.value) : std::nullopt;
    return other && other->server == remote.server && other->user == remote.user;
  };
  const bool is_usual =
      text::is_one_of(remote.user, {"", "git"}) && (remote.server.port == 0 || remote.server.port == 22);
  if (!is_usual && std::none_of(config.settings.begin(), config.settings.end(), has_same_account)) return "";
  return ssh_hosts_.get(remote.user + "@" + to_string(remote.server), [&] {
    const ProcessResult result = run_process(ssh_with(remote, {"-G"}));
    for (const auto line : text::lines(result.out)) {
      if (line.starts_with("hostname ")) return std::string(line.substr(line.find(' ') + 1));
    }
    return remote.server.host;
  });
}

}  // namespace sandcast::broker
