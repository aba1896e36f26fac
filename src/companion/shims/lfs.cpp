// Git LFS hands each file to an agent of ours, by its protocol for custom transfers, and so asks no server itself.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "base/files.hpp"
#include "broker/broker.hpp"
#include "broker/packets.hpp"
#include "companion/shims/link.hpp"
#include "companion/shims/shims.hpp"
#include "document/parse.hpp"

namespace sandcast::companion {
namespace {

void add_git_setting(Environment& environment, const std::string& key, const std::string& value) {
  const auto count = text::to_integer(value_of(environment, "GIT_CONFIG_COUNT")).value_or(0);
  environment[fmt::format("GIT_CONFIG_KEY_{}", count)] = key;
  environment[fmt::format("GIT_CONFIG_VALUE_{}", count)] = value;
  environment["GIT_CONFIG_COUNT"] = std::to_string(count + 1);
}

// Returns the members that its report has beside the event and the id.
std::string transfer(Link& link, const std::string& url, const Node& file, const std::string& git) {
  std::unique_ptr<net::FdStream> broker;
  Strings answer = link.ask("lfs", {url, file["event"].text, file["oid"].text, file["size"].text}, broker);
  if (answer == Strings{"send"}) {
    net::FdStream content(UniqueFd(::open(file["path"].text.c_str(), O_RDONLY | O_CLOEXEC)));
    net::copy(content, *broker);
    answer = broker::read_section(*broker);
  }
  if (answer == Strings{"done"}) return "";
  if (answer != Strings{"receive"})
    throw net::StreamError(answer.size() == 2 ? answer[1] : "sandcast does not serve " + url);
  // git-lfs renames it into its store, so it must lie on the same disk.
  const std::string folder =
      std::string(text::trim(git_says(git, {"rev-parse", "--path-format=absolute", "--git-common-dir"}))) + "/lfs/tmp";
  make_directories(folder);
  const std::string path = fmt::format("{}/{}-{}", folder, file["oid"].text, ::getpid());
  net::FdStream content(UniqueFd(), UniqueFd(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)));
  net::copy(*broker, content);
  return R"(,"path":)" + string_literal(path);
}

}  // namespace

int run_git_lfs(const std::string& real, const Strings& arguments) {
  Strings argv = arguments;
  argv.insert(argv.begin(), real);
  Link link;
  Environment& environment = link.environment;
  const auto rules = environment.contains("SANDCAST_LFS") ? std::nullopt : link.rules();
  if (!rules) replace_process(real, argv, environment);
  environment["SANDCAST_LFS"] = "1";
  add_git_setting(environment, "lfs.customtransfer.sandcast.path",
                  text::shell_quote(link.places.root + "/helpers/lfs-agent"));
  Strings hosts;
  for (const auto& rule : rules->of(RuleKind::forge)) text::add_once(hosts, ForgeAccess{rule.target()}.host());
  for (const auto& host : hosts) {
    add_git_setting(environment, "lfs.https://" + host + "/.standalonetransferagent", "sandcast");
    add_git_setting(environment, "lfs.https://" + host + "/.locksverify", "false");
  }
  replace_process(real, argv, environment);
}

int run_lfs_agent(const std::string& git) {
  std::signal(SIGPIPE, SIG_IGN);
  Link link;
  net::FdStream own{UniqueFd(STDIN_FILENO), UniqueFd(STDOUT_FILENO)};
  for (std::string url;;) {
    while (!text::contains(own.waiting(), "\n")) {
      if (!own.wait_for_more()) return 0;
    }
    const Node event = parse_json("git-lfs", own.take(own.waiting().find('\n') + 1));
    if (event["event"].text == "terminate") return 0;
    if (event["event"].text == "init") {
      url = text::trim(git_says(git, {"remote", "get-url", event["operation"].text == "upload" ? "--push" : "--no-push",
                                      "--", event["remote"].text}));
      if (url.empty()) url = event["remote"].text;
      own.write("{}\n");
      continue;
    }
    std::string members;
    try {
      members = transfer(link, url, event, git);
    } catch (const std::runtime_error& error) {
      members = fmt::format(R"(,"error":{{"code":1,"message":{}}})", string_literal(text::valid_utf8(error.what())));
    }
    own.write(fmt::format(R"({{"event":"complete","oid":{}{}}})"
                          "\n",
                          string_literal(event["oid"].text), members));
  }
}

}  // namespace sandcast::companion
