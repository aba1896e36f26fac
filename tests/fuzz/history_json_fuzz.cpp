// The JSON view never reads outside its text and padding, however a record is torn, and gives valid UTF-8.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "base/text.hpp"
#include "history/json.hpp"

namespace {

using namespace sandcast;

void visit(history::Json value) {
  for (const auto& part : {value.key(), value.text()}) {
    if (text::valid_utf8(part) != part) std::abort();
  }
  value.ends(4);
  for (const history::Json member : value) visit(member);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::array<std::string_view, 1> opened = {"a"};
  std::vector<char> padded(data, data + size);
  padded.push_back('\n');
  padded.resize(size + history::JsonParser::padding, '}');
  padded.shrink_to_fit();
  history::JsonParser parser;
  visit(parser.parse({padded.data(), size}));
  visit(parser.parse({padded.data(), size}, opened));
  return 0;
}
