#include "report/json_writer.hpp"

#include <fmt/format.h>

#include "base/secrets.hpp"

namespace sandcast::report {

JsonWriter& JsonWriter::object(std::string_view key) {
  start_value(key);
  out_ += '{';
  closers_.push_back('}');
  empty_ = true;
  return *this;
}

JsonWriter& JsonWriter::array(std::string_view key) {
  start_value(key);
  out_ += '[';
  closers_.push_back(']');
  empty_ = true;
  return *this;
}

JsonWriter& JsonWriter::end() {
  const char closer = closers_.back();
  closers_.pop_back();
  if (!empty_) new_line();
  out_ += closer;
  empty_ = false;
  return *this;
}

JsonWriter& JsonWriter::string(std::string_view key, std::string_view value) {
  start_value(key);
  quote(mask_secrets(value));
  return *this;
}

JsonWriter& JsonWriter::strings(std::string_view key, const Strings& values) {
  array(key);
  for (const auto& value : values) string({}, value);
  return end();
}

JsonWriter& JsonWriter::number(std::string_view key, std::size_t value) {
  start_value(key);
  out_ += std::to_string(value);
  return *this;
}

JsonWriter& JsonWriter::boolean(std::string_view key, bool value) {
  start_value(key);
  out_ += value ? "true" : "false";
  return *this;
}

JsonWriter& JsonWriter::document(std::string_view key, std::string_view finished) {
  start_value(key);
  out_ += text::replace_all(text::trim(finished), "\n", "\n" + std::string(2 * closers_.size(), ' '));
  return *this;
}

std::string JsonWriter::finish() {
  while (!closers_.empty()) end();
  return std::move(out_) + "\n";
}

void JsonWriter::start_value(std::string_view key) {
  if (closers_.empty()) return;
  if (!empty_) out_ += ',';
  empty_ = false;
  new_line();
  if (closers_.back() != '}') return;
  quote(key);
  out_ += layout_ == Layout::indented ? ": " : ":";
}

void JsonWriter::new_line() {
  if (layout_ == Layout::indented) out_.append("\n").append(2 * closers_.size(), ' ');
}

void JsonWriter::quote(std::string_view text) {
  out_ += '"';
  const std::string valid = text::valid_utf8(text);
  for (std::size_t i = 0; i < valid.size(); ++i) {
    const auto byte = [&](std::size_t ahead) -> unsigned { return static_cast<unsigned char>(valid[i + ahead]); };
    if (byte(0) == '"' || byte(0) == '\\') {
      out_.append(1, '\\').append(1, valid[i]);
    } else if (byte(0) == '\n') {
      out_ += "\\n";
    } else if (byte(0) < 0x20 || byte(0) == 0x7F || (byte(0) == '<' && layout_ == Layout::compact)) {
      out_ += fmt::format("\\u{:04x}", byte(0));
    } else if (byte(0) == 0xC2 && byte(1) < 0xA0) {  // C1 controls
      out_ += fmt::format("\\u{:04x}", byte(1));
      i += 1;
    } else if (byte(0) == 0xE2 && byte(1) <= 0x81) {  // general punctuation, which holds the direction overrides
      out_ += fmt::format("\\u{:04x}", 0x2000U | (byte(1) & 0x3FU) << 6U | (byte(2) & 0x3FU));
      i += 2;
    } else {
      out_ += valid[i];
    }
  }
  out_ += '"';
}

}  // namespace sandcast::report
