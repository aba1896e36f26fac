// The user's own gh, git and ssh, outside the sandbox: their logins and settings. Nothing of the project is run.
#pragma once

#include <string>

#include "base/process.hpp"
#include "broker/recent.hpp"
#include "document/node.hpp"
#include "model/forge.hpp"
#include "model/site.hpp"
#include "net/egress.hpp"

namespace sandcast::broker {

// Safe to share between threads.
class User {
 public:
  // No program is taken from `writable`, the places that commands can change.
  User(Site site, const Strings& writable);

  // Where gh is logged in, and github.com.
  const Strings& github_hosts() const { return github_hosts_; }
  // gh's settings without its logins, as a table.
  Node gh_settings() const;
  std::string gh_protocol(const std::string& host) const;
  net::Routes routes() const;

  // These are empty when there is no login.
  std::string api_token(const std::string& host);
  std::string git_authorization(const Remote& remote);
  // After a forge has rejected one.
  void forget_logins() { logins_.forget(); }

  // What the address's host stands for. Empty for a user or port that none of the project's remotes has.
  std::string real_ssh_host(const Remote& remote);
  ProcessRequest ssh(const Remote& remote, const std::string& command) const;
  // `program` is a name or an absolute path. Status 127 if it is missing, or lies where commands can write.
  ProcessResult run(const std::string& program, Strings words, std::string input = "") const;

 private:
  std::string gh_token(const std::string& host) const;
  std::pair<std::string, std::string> stored_login(const Endpoint& server, const std::string& path) const;
  ProcessRequest ssh_with(const Remote& remote, const Strings& options) const;
  std::string gh_folder() const;

  Site site_;
  Strings writable_;
  Environment environment_;
  std::vector<GitSetting> own_settings_;  // from the user's and the system's files
  std::string project_ssh_command_;
  Strings github_hosts_{"github.com"};
  Recent<std::string> logins_;
  Recent<std::string> ssh_hosts_;
};

}  // namespace sandcast::broker
