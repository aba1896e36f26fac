#include "cli/parser.hpp"

#ifdef __GLIBC__
#include <malloc.h>
#endif

int main(int argc, char** argv) {
#ifdef __GLIBC__
  // A run is short, so giving memory back and taking it again in small steps only costs page faults.
  constexpr int megabyte = 1 << 20;
  ::mallopt(M_TOP_PAD, 8 * megabyte);
  ::mallopt(M_TRIM_THRESHOLD, 128 * megabyte);
  ::mallopt(M_MMAP_THRESHOLD, 16 * megabyte);
  ::mallopt(M_MXFAST, 0);
#endif
  return sandcast::cli::run_command_line({argv + 1, argv + argc});
}
