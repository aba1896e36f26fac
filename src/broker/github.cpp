#include "broker/github.hpp"

#include <fmt/format.h>

#include "broker/github_api.hpp"

namespace sandcast::broker {
namespace {

constexpr std::size_t max_request_bytes = std::size_t{8} << 20U;

// Any other could change how the request is read, as a method override or a range does.
net::Headers passed_on(net::Headers headers, bool is_upload) {
  std::erase_if(headers, [&](const auto& header) {
    const std::string name = text::lower(header.first);
    return !(is_upload && name == "content-type") &&
           !text::is_one_of(name, {"accept", "user-agent", "time-zone", "x-github-api-version", "graphql-features",
                                   "if-none-match", "if-modified-since"});
  });
  return headers;
}

net::HttpsResponse without_cookies(net::HttpsResponse response) {
  std::erase_if(response.headers, [](const auto& header) { return text::lower(header.first) == "set-cookie"; });
  return response;
}

class ApiRequest {
 public:
  ApiRequest(net::Exchange& exchange, ApiAddress address, const Gate& gate, Outside& outside)
      : exchange_(exchange),
        address_(std::move(address)),
        gate_(gate),
        outside_(outside),
        api_(address_.host, outside) {}

  void serve() {
    const net::RequestHead& head = exchange_.head();
    const bool is_upload = address_.kind == ApiAddress::Kind::upload;
    const auto body = is_upload ? std::string() : exchange_.read_body(max_request_bytes);
    if (!body) throw forge::Unrecognised("its body is larger than 8 MB");
    const bool is_graphql = address_.kind == ApiAddress::Kind::graphql;
    if (is_graphql && head.method != "POST") throw forge::Unrecognised("GraphQL takes a POST");
    reading_ =
        is_graphql ? forge::read_graphql(*body) : forge::read_rest(head.method, address_.target, *body, is_upload);
    judge();

    net::HttpsRequest request{.method = head.method,
                              .path = reading_.target,
                              .headers = passed_on(head.headers, is_upload),
                              .body = reading_.body};
    if (is_upload) exchange_.stream_body_into(request);
    forward(std::move(request));
  }

 private:
  void judge() {
    // With no rule about this host, the user's login is not used even to ask.
    const bool is_known = gate_.knows(address_.host);
    if (reading_.claims.empty() && is_known)
      gate_.tell({Ruling::Outcome::allowed, address_.host, reading_.operation.substr(0, 200)});
    for (const auto& claim : reading_.claims) {
      if (!is_known && claim.subject != forge::Claim::Subject::name) break;
      gate_.require(access_for(claim), reading_.operation);
    }
    if (!is_known) gate_.require(ForgeAccess::public_reading(address_.host), reading_.operation);
  }

  ForgeAccess access_for(const forge::Claim& claim) {
    ForgeAccess any_public = ForgeAccess::public_reading(address_.host);
    if (claim.subject == forge::Claim::Subject::all_public) return any_public;
    const std::string name = api_.repository_of(claim);
    ForgeAccess access{address_.host + "/" + name, claim.verb};
    if (claim.verb == Verb::read && !claim.needs_own_grant && !gate_.allows(access) && gate_.allows(any_public) &&
        api_.is_public(name))
      return any_public;
    if (!gate_.knows(access.repository)) return access;
    if (claim.doubt == forge::Claim::Doubt::is_pull && api_.is_pull(claim, name)) access.verb = Verb::pr;
    if (claim.doubt == forge::Claim::Doubt::is_default &&
        text::lower(api_.default_branch(name)) == text::lower(claim.detail))
      access.verb = Verb::push_default;
    return access;
  }

  void forward(net::HttpsRequest request) {
    const auto stream = [&](const net::HttpsResponse& head) { return exchange_.begin_answer(without_cookies(head)); };
    const bool is_get = request.method == "GET";
    net::HttpsResponse response = api_.send(address_.kind, std::move(request), [&](const net::HttpsResponse& head) {
      return reading_.is_download && head.succeeded() ? stream(head) : net::BodySink();
    });
    // A redirect within the API goes back to the client, whose next request is judged in its turn.
    const std::string location = net::header_of(response.headers, "location");
    const auto url = is_redirect(response) ? parse_url(location) : std::nullopt;
    if (url && is_get && !ApiAddress::of(url->endpoint, url->path, {address_.host}))
      outside_.send_to_given(location, address_.host, {}, stream);
    if (exchange_.has_answered()) return exchange_.end_answer();
    api_.learn_ids(reading_.id_sources, response.body);
    response.body = api_.scrubbed(std::move(response.body));
    exchange_.answer(without_cookies(std::move(response)));
  }

  net::Exchange& exchange_;
  ApiAddress address_;
  const Gate& gate_;
  Outside& outside_;
  GitHubApi api_;
  forge::Reading reading_;
};

// In the form from which gh prints the message.
void answer_with(net::Exchange& exchange, bool is_graphql, int status, const std::string& message) {
  const std::string quoted = string_literal(text::valid_utf8(message));
  exchange.answer({is_graphql ? 200 : status,
                   {{"Content-Type", "application/json"}},
                   is_graphql ? fmt::format(R"({{"errors":[{{"type":"FORBIDDEN","message":{}}}]}})", quoted)
                              : fmt::format(R"({{"message":{}}})", quoted)});
}

}  // namespace

void serve_github(net::Exchange& exchange, const Gate& gate, Outside& outside) {
  Endpoint server = parse_endpoint(net::header_of(exchange.head().headers, "host")).value_or(Endpoint());
  if (server.port == 0) server.port = 443;
  const auto address = ApiAddress::of(server, exchange.head().target, outside.user.github_hosts());
  const bool is_graphql = address && address->kind == ApiAddress::Kind::graphql;
  try {
    if (!address) throw forge::Unrecognised("that is not the API of a GitHub where the user is logged in");
    ApiRequest(exchange, *address, gate, outside).serve();
  } catch (const forge::Unrecognised& problem) {
    answer_with(exchange, is_graphql, 403, gate.never(address ? address->host : server.host, problem.what()));
  } catch (const Refusal& refusal) {
    answer_with(exchange, is_graphql, 403, refusal.what());
  } catch (const std::runtime_error& error) {
    if (exchange.has_answered()) throw;
    answer_with(exchange, is_graphql, 502, std::string("sandcast: ") + error.what());
  }
}

}  // namespace sandcast::broker
