// Spreading independent work over the cores.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace sandcast {

// Calls work(index, worker) once for each index below `count`; `worker` is below worker_count(threads).
// The first exception stops the rest and is thrown here.
void parallel_for(std::size_t count, unsigned threads, const std::function<void(std::size_t, unsigned)>& work);

// Runs jobs that share nothing but what they read.
void in_parallel(unsigned threads, const std::vector<std::function<void()>>& jobs);

// `threads`, or one a core when that is 0.
unsigned worker_count(unsigned threads);

}  // namespace sandcast
