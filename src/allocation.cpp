// Keeps freed small blocks for the same thread's next `new`. Inference makes and drops millions of short strings, and
// glibc's own cache holds only seven blocks of a size, which only a variable in the environment can change.
#include <array>
#include <cstdlib>
#include <new>
#include <utility>

#ifdef __GLIBC__

namespace {

// glibc's blocks hold 24 bytes, 40, 56 and so on.
constexpr std::size_t step = 16;
constexpr std::size_t smallest = 24;
constexpr std::size_t size_count = 128;
constexpr std::size_t most_bytes_kept = std::size_t{1} << 20U;

constexpr std::size_t size_for(std::size_t bytes) {
  return bytes <= smallest ? 0 : (bytes - smallest - 1) / step + 1;
}

constexpr std::size_t bytes_of(std::size_t size) {
  return smallest + size * step;
}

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
  const std::size_t size = size_for(bytes);
  if (size >= size_count) return allocate(bytes);
  if (cache.first[size] == nullptr) return allocate(bytes_of(size));
  cache.room += bytes_of(size);
  return std::exchange(cache.first[size], cache.first[size]->next);
}

void operator delete(void* block) noexcept {
  std::free(block);
}

void operator delete(void* block, std::size_t bytes) noexcept {
  const std::size_t size = size_for(bytes);
  if (block == nullptr || size >= size_count || cache.room < bytes_of(size)) return std::free(block);
  cache.room -= bytes_of(size);
  cache.first[size] = new (block) FreeBlock{cache.first[size]};
}
#endif
