// Streams indented JSON. Every string is made valid UTF-8, has its secrets masked and its control characters escaped,
// so that the result is safe on a terminal and, in the compact layout, inside an HTML script element.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace sandcast::report {

class JsonWriter {
 public:
  enum class Layout : std::uint8_t { indented, compact };
  explicit JsonWriter(Layout layout = Layout::indented) : layout_(layout) {}

  // Inside an object each of these takes a key; elsewhere the key is left empty.
  JsonWriter& object(std::string_view key = {});
  JsonWriter& array(std::string_view key = {});
  JsonWriter& end();
  JsonWriter& string(std::string_view key, std::string_view value);
  JsonWriter& strings(std::string_view key, const Strings& values);
  JsonWriter& number(std::string_view key, std::size_t value);
  JsonWriter& boolean(std::string_view key, bool value);
  // What another writer has finished.
  JsonWriter& document(std::string_view key, std::string_view finished);

  // Closes whatever is still open.
  std::string finish();

 private:
  void start_value(std::string_view key);
  void new_line();
  void quote(std::string_view text);

  Layout layout_;
  std::string out_;
  std::vector<char> closers_;
  bool empty_ = true;  // nothing is in the innermost object or array yet
};

}  // namespace sandcast::report
