#include "net/https.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include <array>
#include <exception>

#include "net/shared_library.hpp"

namespace sandcast::net {
namespace {

constexpr long connect_seconds = 30;
constexpr long silent_seconds = 600;
constexpr long transfer_buffer_bytes = 256L << 10U;
constexpr std::size_t max_idle_handles = 8;

struct Curl {
  SharedLibrary library{{"libcurl.so.4", "libcurl-gnutls.so.4", "/usr/lib/libcurl.4.dylib"}, "libcurl"};
  SANDCAST_LOADED(curl_global_init);
  SANDCAST_LOADED(curl_easy_init);
  SANDCAST_LOADED(curl_easy_reset);
  SANDCAST_LOADED(curl_easy_perform);
  SANDCAST_LOADED(curl_easy_cleanup);
  SANDCAST_LOADED(curl_easy_strerror);
  SANDCAST_LOADED(curl_slist_append);
  SANDCAST_LOADED(curl_slist_free_all);
  CURLcode (*set)(CURL*, CURLoption, ...) = library.find<CURLcode(CURL*, CURLoption, ...)>("curl_easy_setopt");
  CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
};

const Curl& curl() {
  static const Curl loaded;
  return loaded;
}

using CurlList = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

CurlList list_of(const Strings& items) {
  curl_slist* list = nullptr;
  for (const auto& item : items) list = curl().curl_slist_append(list, item.c_str());
  return {list, curl().curl_slist_free_all};
}

// One request. An exception must not pass through libcurl, so it is kept until the transfer has ended.
class Transfer {
 public:
  Transfer(const HttpsRequest& request, const BodyRouter& route) : request_(request), route_(route) {}

  HttpsResponse run(CURL* handle, const Routes& routes) {
    const auto set = [&](CURLoption option, auto value) { curl().set(handle, option, value); };
    const std::string url =
        "https://" + text::replace_all(to_string(request_.server) + "/", ":443/", "/") + request_.path.substr(1);
    const std::string proxy = upstream_setting(routes, request_.server, true);
    const CurlList headers = list_of(header_texts());
    const CurlList address = list_of(request_.address ? Strings{"::" + to_string(*request_.address)} : Strings());
    std::array<char, CURL_ERROR_SIZE> problem{};
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_PROXY, proxy.c_str());
    set(CURLOPT_NOPROXY, "");
    set(CURLOPT_PROXYAUTH, CURLAUTH_ANY);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_CONNECT_TO, address.get());
    if (!routes.authorities.empty()) set(CURLOPT_CAINFO, routes.authorities.c_str());
    set(CURLOPT_HTTPHEADER, headers.get());
    set(CURLOPT_ERRORBUFFER, problem.data());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, connect_seconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, silent_seconds);
    set(CURLOPT_BUFFERSIZE, transfer_buffer_bytes);
    set(CURLOPT_HEADERFUNCTION, &call<&Transfer::take_header>);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &call<&Transfer::take_body>);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_NOBODY, request_.method == "HEAD" ? 1L : 0L);
    if (request_.more_body) {
      set(CURLOPT_POST, 1L);
      set(CURLOPT_POSTFIELDSIZE_LARGE,
          request_.body_bytes ? static_cast<curl_off_t>(*request_.body_bytes) : curl_off_t{-1});
      set(CURLOPT_READFUNCTION, &call<&Transfer::give_body, CURL_READFUNC_ABORT>);
      set(CURLOPT_READDATA, this);
      // A streamed body cannot be sent again if a kept connection turns out to be closed.
      set(CURLOPT_FRESH_CONNECT, 1L);
    } else if (!request_.body.empty() || text::is_one_of(request_.method, {"POST", "PUT", "PATCH"})) {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
      set(CURLOPT_POSTFIELDS, request_.body.data());
    }
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());

    const CURLcode result = curl().curl_easy_perform(handle);
    curl().curl_easy_reset(handle);
    if (failure_) std::rethrow_exception(failure_);
    if (result != CURLE_OK) {
      throw StreamError(fmt::format("cannot reach {}: {}", request_.server.host,
                                    problem[0] != 0 ? problem.data() : curl().curl_easy_strerror(result)));
    }
    choose_sink();
    return std::move(response_);
  }

 private:
  template <std::size_t (Transfer::*step)(char*, std::size_t), std::size_t stop = 0>
  static std::size_t call(char* bytes, std::size_t /*one*/, std::size_t count, void* data) {
    auto* self = static_cast<Transfer*>(data);
    try {
      return (self->*step)(bytes, count);
    } catch (const std::exception&) {
      self->failure_ = std::current_exception();
      return stop;
    }
  }

  Strings header_texts() const {
    Strings texts{"Expect:"};
    if (header_of(request_.headers, "content-type").empty()) texts.emplace_back("Content-Type:");
    for (const auto& [name, value] : request_.headers) {
      if (value.find_first_of("\r\n") != npos) throw StreamError("a header holds a line end");
      texts.push_back(fmt::format("{}: {}", name, value));
    }
    return texts;
  }

  std::size_t take_header(char* bytes, std::size_t count) {
    const std::string_view line(bytes, count);
    if (line.starts_with("HTTP/")) {
      const Strings words = text::words(line);
      response_ = {static_cast<int>(text::to_integer(words.size() > 1 ? words[1] : "").value_or(0))};
    } else if (const auto colon = line.find(':'); colon != npos) {
      response_.headers.emplace_back(line.substr(0, colon), text::trim(line.substr(colon + 1)));
    }
    return count;
  }

  void choose_sink() {
    if (!std::exchange(is_routed_, true) && route_) sink_ = route_(response_);
  }

  std::size_t take_body(char* bytes, std::size_t count) {
    choose_sink();
    if (sink_) {
      sink_({bytes, count});
    } else if (response_.body.append(bytes, count).size() > HttpsClient::max_kept_body_bytes) {
      throw StreamError(request_.server.host + " sent an answer of more than 32 MB");
    }
    return count;
  }

  std::size_t give_body(char* into, std::size_t most) {
    const std::size_t count = request_.body.copy(into, most, sent_);
    sent_ += count;
    return count > 0 ? count : request_.more_body(into, most);
  }

  const HttpsRequest& request_;
  const BodyRouter& route_;
  HttpsResponse response_;
  BodySink sink_;
  bool is_routed_ = false;
  std::size_t sent_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

void HttpsClient::load() {
  curl();
}

HttpsClient::Handle HttpsClient::take_handle() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return {curl().curl_easy_init(), curl().curl_easy_cleanup};
  Handle handle = std::move(idle_.back());
  idle_.pop_back();
  return handle;
}

HttpsResponse HttpsClient::send(const HttpsRequest& request, const BodyRouter& route) {
  Handle handle = take_handle();
  if (!handle) throw StreamError("libcurl cannot start");
  HttpsResponse response = Transfer(request, route).run(handle.get(), routes_);
  const std::lock_guard lock(mutex_);
  if (idle_.size() < max_idle_handles) idle_.push_back(std::move(handle));
  return response;
}

}  // namespace sandcast::net
