#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <stdexcept>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/git.hpp"
#include "base/parallel.hpp"
#include "base/process.hpp"
#include "support/test.hpp"

using namespace sandcast;

TEST_CASE("symlinks resolve along the way, and loops end") {
  MemoryDisk disk;
  disk.put_file("/real/a.txt", "x");
  disk.put_symlink("/p/link", "../real");
  disk.put_symlink("/p/loop", "loop");
  CHECK(disk.resolve("/p/link/new/file") == "/real/new/file");
  CHECK(disk.read("/p/link/a.txt") == "x");
  CHECK(disk.is_file("/p/link/a.txt"));
  CHECK_FALSE(disk.exists("/p/loop/x"));
  CHECK(disk.list("/p") == Strings{"link", "loop"});
}

TEST_CASE("an overlay changes nothing beneath it") {
  MemoryDisk beneath;
  beneath.put_file("/p/a", "old");
  beneath.put_file("/p/b", "old");
  MemoryDisk overlay(&beneath);
  overlay.put_file("/p/a", "new");
  overlay.remove("/p/b");
  CHECK(overlay.read("/p/a") == "new");
  CHECK(overlay.list("/p") == Strings{"a"});
  CHECK(beneath.read("/p/a") == "old");
}

TEST_CASE("a FIFO or an oversized file is not read") {
  const TempDir folder;
  REQUIRE(::mkfifo((folder.path() + "/fifo").c_str(), 0600) == 0);
  write_atomically(folder.path() + "/big", "12345");
  CHECK_FALSE(real_disk().read(folder.path() + "/fifo"));
  CHECK_FALSE(real_disk().read_up_to(folder.path() + "/big", 4));
  CHECK_THROWS_AS(real_disk().read_config(folder.path() + "/fifo"), InputError);
  CHECK_FALSE(real_disk().read_config(folder.path() + "/absent"));
}

TEST_CASE("an atomic write keeps the mode and the symlink, and leaves nothing behind") {
  const TempDir folder;
  const std::string real = folder.path() + "/real";
  write_atomically(real, "old");
  REQUIRE(::chmod(real.c_str(), 0640) == 0);
  REQUIRE(::symlink("real", (folder.path() + "/link").c_str()) == 0);
  write_atomically(folder.path() + "/link", "new");
  struct stat status {};
  REQUIRE(::lstat(real.c_str(), &status) == 0);
  CHECK((status.st_mode & 0777U) == 0640U);
  CHECK(real_disk().read(real) == "new");
  CHECK(real_disk().list(folder.path()) == Strings{"link", "real"});
}

TEST_CASE("a child gets only the given environment, and is stopped at its timeout") {
  const auto done =
      run_process({{"/bin/sh", "-c", "echo \"$A-$HOME\"; echo e >&2; exit 3"}, "/", {{"A", "1"}}, 60'000});
  CHECK(done.out == "1-\n");
  CHECK(done.err == "e\n");
  CHECK(done.status == 3);
  CHECK(run_process({{"/bin/sh", "-c", "while :; do :; done"}, "/", {}, 50}).timed_out);
  CHECK(run_process({{"/no/such/program"}}).status == 127);
}

TEST_CASE("a program is never taken from a relative or avoided folder") {
  CHECK(find_program("sh", ".:/bin") == "/bin/sh");
  CHECK_FALSE(find_program("sh", "/bin", {"/bin"}));
}

TEST_CASE("parallel work visits each index once and passes an exception on") {
  std::atomic<std::size_t> sum = 0;
  parallel_for(1000, 4, [&](std::size_t i, unsigned) { sum += i; });
  CHECK(sum == 499'500);
  CHECK_THROWS_AS(parallel_for(9, 4, [](std::size_t, unsigned) { throw std::runtime_error("x"); }), std::runtime_error);
}

TEST_CASE("a linked worktree leads to its main repository") {
  MemoryDisk disk;
  disk.put_file("/h/main/.git/worktrees/w/commondir", "../..\n");
  disk.put_file("/h/main/.git/worktrees/w/gitdir", "/h/w/.git\n");
  disk.put_file("/h/w/.git", "gitdir: ../main/.git/worktrees/w\n");
  const auto repository = find_repository(disk, "/h/w/src");
  REQUIRE(repository);
  CHECK(repository->common_dir == "/h/main/.git");
  CHECK(worktrees_of(disk, *repository) == Strings{"/h/main", "/h/w"});
}
