// Sixteen bytes of text compared at once, with the vector types that GCC and Clang have for every processor.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace sandcast::blocks {

using Block = signed char __attribute__((vector_size(16)));
inline constexpr std::size_t width = sizeof(Block);

inline Block at(const char* text) {
  Block block;
  std::memcpy(&block, text, width);
  return block;
}

// All ones where the text has that byte.
inline Block matches(const char* text, char byte) {
  return at(text) == static_cast<signed char>(byte);
}

inline bool any(Block flags) {
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(flags);
  return (halves[0] | halves[1]) != 0;
}

// The first position that is flagged and that `fits` accepts, else `width`.
template <class Fits>
std::size_t first(Block flags, const Fits& fits) {
  static_assert(std::endian::native == std::endian::little);
  std::size_t start = 0;
  for (std::uint64_t half : std::bit_cast<std::array<std::uint64_t, 2>>(flags)) {
    for (half &= 0x0101010101010101U; half != 0; half &= half - 1) {
      if (const std::size_t position = start + static_cast<std::size_t>(std::countr_zero(half)) / 8; fits(position))
        return position;
    }
    start += sizeof half;
  }
  return width;
}

}  // namespace sandcast::blocks
