#include <fmt/format.h>
#include <unistd.h>

#include "companion/server.hpp"
#include "companion/sessions.hpp"
#include "companion/shims/link.hpp"
#include "companion/shims/shims.hpp"
#include "document/parse.hpp"

namespace sandcast::companion {

int run_gh(const std::string& real, const Strings& arguments) {
  Strings argv = arguments;
  argv.insert(argv.begin(), real);
  Link link;
  Environment& environment = link.environment;
  if (!link.connect()) replace_process(real, argv, environment);

  std::string restore;
  const auto set = [&](const std::string& name, const std::string& value) {
    restore += environment.contains(name) ? fmt::format("export {}={};", name, text::shell_quote(environment[name]))
                                          : "unset " + name + ";";
    environment[name] = value;
  };
  const std::string& folder = link.ticket().folder;
  set("GH_CONFIG_DIR", gh_folder_in(folder, link.is_by_socket()));
  const std::string stand_in = std::string(broker::stand_in_prefix) + link.id;
  set("GH_ENTERPRISE_TOKEN", stand_in);
  // With this one set gh takes itself for logged in to github.com, which a project on an Enterprise server is not.
  const Node hosts = read_if_valid(real_disk(), gh_folder_in(folder, false) + "/hosts.yml");
  if (hosts.empty() || hosts["github.com"].present()) set("GH_TOKEN", stand_in);
  set("GH_NO_UPDATE_NOTIFIER", "1");
  set("GH_TELEMETRY", "0");
  // gh saves a run's log before it shows it.
  const std::string temp = value_of(environment, "TMPDIR");
  set("XDG_CACHE_HOME", fmt::format("{}/sandcast-gh-{}", temp.empty() ? "/tmp" : temp, ::getuid()));
  if (!link.is_by_socket()) {
    if (!real_disk().exists(authority_in(folder)))
      say("sandcast: the companion cannot serve gh without OpenSSL 3. The user can install libssl3.");
    set("HTTPS_PROXY", fmt::format("http://127.0.0.1:{}", call_port));
    set("NO_PROXY", "localhost");
    set("SSL_CERT_FILE", authority_in(folder));
    set("SSL_CERT_DIR", gh_folder_in(folder, false));
  }
  environment["SANDCAST_RESTORE"] = restore;
  replace_process(real, argv, environment);
}

}  // namespace sandcast::companion
