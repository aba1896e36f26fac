// Whatever is taken for a commit or tag names only whole object ids, which are then given to git a line each.
#include <cstdint>
#include <cstdlib>

#include "companion/signing.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sandcast;
  const auto named = companion::objects_named_by({reinterpret_cast<const char*>(data), size});
  for (const auto& object : named.value_or(Strings())) {
    const auto digits = object.find_first_not_of("0123456789abcdef");
    if ((digits != 40 && digits != 64) || object[digits] != ' ' || text::contains(object, "\n")) std::abort();
  }
  return 0;
}
