// Stands in for libFuzzer in ordinary builds: runs every file of one folder through the fuzz target.
#include <cstdint>
#include <cstdio>
#include <vector>

#include "base/disk.hpp"
#include "base/path.hpp"
#include "base/process.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

int main(int argc, char** argv) {
  using namespace sandcast;
  const std::string folder = argc == 2 ? path::join(current_directory(), argv[1]) : "";
  const Strings names = real_disk().list(folder);
  if (names.empty()) {
    std::fprintf(stderr, "usage: %s FOLDER, which must hold at least one input\n", argv[0]);
    return 2;
  }
  for (const auto& name : names) {
    std::fprintf(stderr, "%s\n", name.c_str());
    const std::string content = real_disk().read(path::join(folder, name)).value();
    // A block of the exact size, so that a sanitizer sees a read past the end.
    const std::vector<std::uint8_t> bytes(content.begin(), content.end());
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
  }
  return 0;
}
