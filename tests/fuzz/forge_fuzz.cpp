// What is sent on for a request is judged as the request was. An input is "METHOD TARGET\nBODY", or GraphQL's body.
#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "forge/reading.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sandcast;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const auto end = std::min(input.find('\n'), size);
  const Strings line = input.starts_with('{') ? Strings() : text::words(input.substr(0, end));
  const auto read = [&](std::string_view target, std::string_view body) {
    return line.size() == 2 ? forge::read_rest(line[0], target, body) : forge::read_graphql(body);
  };
  forge::Reading first;
  try {
    first = line.size() == 2 ? read(line[1], input.substr(end)) : read("", input);
  } catch (const forge::Unrecognised&) {
    return 0;
  }
  const forge::Reading again = read(first.target, first.body);
  const auto is_same = [](const forge::Claim& a, const forge::Claim& b) {
    return a.verb == b.verb && a.repository == b.repository && a.subject == b.subject && a.detail == b.detail;
  };
  if (!std::equal(first.claims.begin(), first.claims.end(), again.claims.begin(), again.claims.end(), is_same))
    std::abort();
  return 0;
}
