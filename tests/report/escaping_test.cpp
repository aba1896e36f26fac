#include <rapidcheck.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "report/json_writer.hpp"
#include "report/terminal.hpp"
#include "report/wording.hpp"
#include "support/test.hpp"

using namespace sandcast;
using namespace sandcast::report;

namespace {

bool has_control(const std::string& text) {
  return text::contains(text, "\xC2\x9B") || std::any_of(text.begin(), text.end(), [](unsigned char c) {
           return (c < 0x20 && c != '\n' && c != '\t') || c == 0x7F;
         });
}

}  // namespace

TEST_CASE("terminal text is spelled out, masked and clipped") {
  CHECK(printable("a\x1b[2Jb\r\xC2\x9B\xFF") == "a\\x1b[2Jb\\x0d\\u009b\\xff");
  CHECK(printable(std::string("\xE2\x80") + "\xAE") == "\\u202e");
  CHECK(one_line("café\n  x TOKEN=abc") == "café ⏎ x TOKEN=***");
  CHECK(one_line("ééééé", 3) == "éé…");
  CHECK(width_of(Style{.colour = true}.red("é")) == 1);
  CHECK(wrapped("aa bb cc", 7, 2) == "aa bb\n  cc");
  CHECK(listed({"alpha", "beta", "gamma", "delta"}, 23) == "alpha, beta and 2 more");
}

TEST_CASE("any bytes stay text, on a terminal and in JSON") {
  CHECK(rc::check([](const std::string& start, const std::string& end) {
    const std::string bytes = start + "</script>\x1b" + end;
    const std::string shown = printable(bytes);
    RC_ASSERT(!has_control(shown) && text::valid_utf8(shown) == shown);
    const std::string json = JsonWriter(JsonWriter::Layout::compact).object().string("k", bytes).finish();
    RC_ASSERT(!has_control(json) && !text::contains(json, "<"));
    RC_ASSERT(nlohmann::json::parse(json).at("k").is_string());
  }));
}

TEST_CASE("JSON strings read back as they were") {
  const std::string text = "a\"\\\n\t<é—😀";
  CHECK(nlohmann::json::parse(JsonWriter().array().string({}, text).finish()).at(0) == text);
}

TEST_CASE("Wilson's interval") {
  const auto interval = analysis::interval_of(10, 100);
  CHECK(interval.low == doctest::Approx(0.0552).epsilon(0.001));
  CHECK(interval.high == doctest::Approx(0.1744).epsilon(0.001));
  CHECK(analysis::interval_of(0, 5).high == doctest::Approx(0.4345).epsilon(0.001));
}
