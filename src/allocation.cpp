// Keeps freed small blocks for the same thread's next `new`. Inference makes and drops millions of short strings, and
// glibc's own cache holds only seven blocks of a size, which only a variable in the environment can change.
#include <array>
#include <cstdlib>
#include <new>
#include <utility>

#ifdef __GLIBC__
#include <malloc.h>

namespace {

// glibc's blocks hold 24 bytes, 40, 56 and so on.
constexpr std::size_t step = 16;
constexpr std::size_t smallest = 24;
constexpr std::size_t size_count = 128;
constexpr std::size_t most_bytes_kept = std::size_t{1} << 20U;

struct FreeBlock {
  FreeBlock* next;
};

struct Cache {
  std::array<FreeBlock*, size_count> first;
  std::size_t room;  // none before the thread's first allocation, or after its end
  bool is_set_up;
};
constinit thread_local Cache cache{};

struct EmptiedAtExit {
  ~EmptiedAtExit() {
    cache.room = 0;
    for (FreeBlock*& block : cache.first) {
      while (block != nullptr) std::free(std::exchange(block, block->next));
    }
  }
};

[[gnu::noinline]] void* allocate(std::size_t bytes) {
  if (!std::exchange(cache.is_set_up, true)) {
    thread_local const EmptiedAtExit guard;
    cache.room = most_bytes_kept;
  }
  void* block = std::malloc(bytes);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

}  // namespace

void* operator new(std::size_t bytes) {
  const std::size_t size = bytes <= smallest ? 0 : (bytes - smallest - 1) / step + 1;
  if (size >= size_count || cache.first[size] == nullptr) return allocate(bytes);
  cache.room += smallest + size * step;
  return std::exchange(cache.first[size], cache.first[size]->next);
}

void operator delete(void* block) noexcept {
  if (block == nullptr) return;
  const std::size_t size = (::malloc_usable_size(block) - smallest) / step;
  if (size >= size_count || cache.room < smallest + size * step) return std::free(block);
  cache.room -= smallest + size * step;
  cache.first[size] = new (block) FreeBlock{cache.first[size]};
}

void operator delete(void* block, std::size_t /*bytes*/) noexcept {
  operator delete(block);
}
#endif
