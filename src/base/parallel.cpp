#include "base/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

namespace sandcast {

unsigned worker_count(unsigned threads) {
  // Each worker has buffers of its own, and past this many the disk is the limit anyway.
  constexpr unsigned most = 16;
  return std::clamp(threads != 0 ? threads : std::thread::hardware_concurrency(), 1U, most);
}

void parallel_for(std::size_t count, unsigned threads, const std::function<void(std::size_t, unsigned)>& work) {
  // Neighbours tend to share data, so of many small jobs a worker takes several in a row.
  constexpr std::size_t most_batches = 1000;
  const std::size_t batch = count / most_batches + 1;
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto take_work = [&](unsigned worker) {
    try {
      for (auto first = next.fetch_add(batch); first < count; first = next.fetch_add(batch)) {
        for (auto index = first; index < std::min(first + batch, count) && !failed; ++index) work(index, worker);
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  std::vector<std::thread> others;
  for (unsigned worker = 1; worker < std::min<std::size_t>(worker_count(threads), count); ++worker) {
    try {
      others.emplace_back(take_work, worker);
    } catch (const std::system_error&) {
      break;  // Out of threads or address space: those that started do the work.
    }
  }
  take_work(0);
  for (auto& thread : others) thread.join();
  if (failure) std::rethrow_exception(failure);
}

void in_parallel(unsigned threads, const std::vector<std::function<void()>>& jobs) {
  parallel_for(jobs.size(), threads, [&](std::size_t job, unsigned) { jobs[job](); });
}

}  // namespace sandcast
