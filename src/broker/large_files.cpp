// Git LFS. The broker asks the forge for each file's address and moves the content itself, since that answer holds
// tokens.
#include <fmt/format.h>

#include "broker/git.hpp"
#include "broker/push.hpp"
#include "document/parse.hpp"

namespace sandcast::broker {
namespace {

constexpr const char* lfs_json = "application/vnd.git-lfs+json";

// An address with the headers that open it.
struct Link {
  std::string url;
  net::Headers headers;
};

Link link_in(const Node& action) {
  Link link{action["href"].text};
  for (const Node& header : action["header"].items) {
    // libcurl frames the body itself.
    if (!text::is_one_of(text::lower(header.key), {"transfer-encoding", "content-length"}))
      link.headers.emplace_back(header.key, header.text);
  }
  return link;
}

class LargeFileTransfer {
 public:
  LargeFileTransfer(const KnownRemote& known, const LargeFile& file, bool with_login, Outside& outside)
      : host_(ForgeAccess{known.repository}.host()), file_(file), outside_(outside) {
    const Remote remote = with_login ? known.remote : known.for_anyone();
    if (remote.is_ssh) {
      const ProcessResult said =
          run_process(outside.user.ssh(remote, fmt::format("git-lfs-authenticate '{}' {}", remote.path, operation())));
      if (said.status != 0) throw net::StreamError("ssh failed: " + std::string(text::trim(said.err.substr(0, 300))));
      server_ = link_in(parse_if_valid(".json", said.out));
      return;
    }
    server_.url = fmt::format("https://{}{}{}/info/lfs", to_string(remote.server), remote.path,
                              remote.path.ends_with(".git") ? "" : ".git");
    if (const std::string login = with_login ? outside.user.git_authorization(remote) : ""; !login.empty())
      server_.headers.emplace_back("Authorization", login);
  }

  void carry(net::Stream& client) {
    const std::string object = fmt::format(R"({{"oid":"{}","size":{}}})", file_.id, file_.size);
    const Node batch =
        post({server_.url + "/objects/batch", server_.headers},
             fmt::format(R"({{"operation":"{}","transfers":["basic"],"objects":[{}]}})", operation(), object));
    const Node answer = batch["objects"].items.empty() ? Node() : batch["objects"].items[0];
    if (!answer.present() || answer["error"].present())
      throw net::StreamError(host_ + " says: " + answer.at("error.message").text);
    const Node& actions = answer["actions"];
    if (!file_.is_upload) return download(link_in(actions["download"]), client);
    if (actions["upload"].present()) upload(link_in(actions["upload"]), client);
    if (actions["verify"].present()) post(link_in(actions["verify"]), object);
    client.write(section({"done"}));
  }

 private:
  const char* operation() const { return file_.is_upload ? "upload" : "download"; }

  net::HttpsResponse send(const Link& link, net::HttpsRequest request, const net::BodyRouter& route = {}) {
    request.headers.insert(request.headers.end(), link.headers.begin(), link.headers.end());
    request.headers.emplace_back("User-Agent", "git-lfs/3 (sandcast)");
    // The login goes only to the server that it is for.
    const auto to = parse_url(link.url);
    const std::string login = net::header_of(server_.headers, "authorization");
    if (to && to->endpoint == parse_url(server_.url).value_or(Url()).endpoint && !login.empty() &&
        net::header_of(link.headers, "authorization").empty())
      request.headers.emplace_back("Authorization", login);
    net::HttpsResponse response = outside_.send_to_given(link.url, host_, std::move(request), route);
    if (!response.succeeded())
      throw net::StreamError(fmt::format("the large-file server of {} answered {}", host_, response.status));
    return response;
  }

  Node post(const Link& link, std::string body) {
    return parse_if_valid(".json", send(link, {.method = "POST",
                                               .headers = {{"Accept", lfs_json}, {"Content-Type", lfs_json}},
                                               .body = std::move(body)})
                                       .body);
  }

  void download(const Link& link, net::Stream& client) {
    send(link, {}, [&](const net::HttpsResponse& head) {
      if (!head.succeeded()) return net::BodySink();
      client.write(section({"receive"}));
      return net::BodySink([&](std::string_view part) { client.write(part); });
    });
  }

  void upload(const Link& link, net::Stream& client) {
    client.write(section({"send"}));
    std::uint64_t left = file_.size;
    net::HttpsRequest request{.method = "PUT", .body_bytes = file_.size};
    if (net::header_of(link.headers, "content-type").empty())
      request.headers.emplace_back("Content-Type", "application/octet-stream");
    request.more_body = [&](char* into, std::size_t most) {
      const std::size_t count = left == 0 ? 0 : client.take_some(into, std::min<std::uint64_t>(most, left));
      left -= count;
      return count;
    };
    send(link, std::move(request));
  }

  std::string host_;
  const LargeFile& file_;
  Outside& outside_;
  Link server_;
};

}  // namespace

void serve_large_file(net::Stream& client, const KnownRemote& known, const LargeFile& file, const Gate& gate,
                      Outside& outside) {
  if (!is_object_id(file.id)) throw net::StreamError("not the id of a large file");
  ForgeAccess access{known.repository, file.is_upload ? Verb::push : Verb::read};
  // An upload belongs to whichever push this call may make.
  for (const Verb verb : {Verb::push_default, Verb::tag}) {
    if (file.is_upload && !gate.allows(access) && gate.allows({known.repository, verb})) access.verb = verb;
  }
  const bool as_anyone = !file.is_upload && !gate.allows(access) && known.may_read_as_anyone(gate);
  if (as_anyone) {
    gate.tell({Ruling::Outcome::allowed, access.target(), "git lfs, with no login"});
  } else {
    gate.require(access, "git lfs");
  }
  LargeFileTransfer(known, file, !as_anyone, outside).carry(client);
}

}  // namespace sandcast::broker
