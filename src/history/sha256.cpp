#include "history/sha256.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace sandcast::history {
namespace {

using Word = std::uint32_t;
using State = std::array<Word, 8>;

// FIPS 180-4 defines its constants as the first 32 fraction bits of the roots of the first primes.
struct Constants {
  State start{};
  std::array<Word, 64> rounds{};

  Constants() {
    const auto fraction = [](double root) { return static_cast<Word>(std::ldexp(root - std::floor(root), 32)); };
    for (unsigned number = 2, found = 0; found < rounds.size(); ++number) {
      unsigned divisor = 2;
      while (number % divisor != 0) ++divisor;
      if (divisor != number) continue;
      if (found < start.size()) start[found] = fraction(std::sqrt(number));
      rounds[found++] = fraction(std::cbrt(number));
    }
  }
};

void add_block(State& state, std::string_view block, const Constants& constants) {
  using std::rotr;
  std::array<Word, 64> words{};
  for (std::size_t at = 0; at < 64; ++at) words[at / 4] = words[at / 4] << 8U | static_cast<unsigned char>(block[at]);
  for (std::size_t at = 16; at < 64; ++at) {
    const Word far = words[at - 15];
    const Word near = words[at - 2];
    words[at] = words[at - 16] + (rotr(far, 7) ^ rotr(far, 18) ^ far >> 3U) + words[at - 7] +
                (rotr(near, 17) ^ rotr(near, 19) ^ near >> 10U);
  }
  State next = state;
  for (std::size_t at = 0; at < 64; ++at) {
    const auto [a, b, c, d, e, f, g, h] = next;
    const Word first =
        h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + ((e & f) ^ (~e & g)) + constants.rounds[at] + words[at];
    const Word second = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    next = {first + second, a, b, c, d + first, e, f, g};
  }
  for (std::size_t at = 0; at < state.size(); ++at) state[at] += next[at];
}

}  // namespace

std::string sha256_hex(std::string_view text) {
  static const Constants constants;
  std::string padded = std::string(text) + '\x80';
  while (padded.size() % 64 != 56) padded += '\0';
  const std::uint64_t bits = std::uint64_t{text.size()} * 8;
  for (int shift = 56; shift >= 0; shift -= 8) padded += static_cast<char>(bits >> shift);

  State state = constants.start;
  for (std::size_t at = 0; at < padded.size(); at += 64)
    add_block(state, std::string_view(padded).substr(at), constants);
  std::string hex;
  for (const Word word : state) hex += fmt::format("{:08x}", word);
  return hex;
}

}  // namespace sandcast::history
