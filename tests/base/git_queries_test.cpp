// Against the real git, in scratch repositories.
#include "base/git_queries.hpp"

#include "base/files.hpp"
#include "base/path.hpp"
#include "support/test.hpp"

namespace sandcast {
namespace {

struct ScratchRepository {
  TempDir scratch;
  std::string home = scratch.path();
  std::string root = home + "/work/app";
  Environment environment{{"GIT_CONFIG_NOSYSTEM", "1"}};

  explicit ScratchRepository(const std::string& format = "sha1") {
    make_directories(root);
    git({"init", "-q", "-b", "main", "--object-format=" + format});
  }
  void git(const Strings& words) const {
    const ProcessResult result = ask_git(words, root, root, {{"HOME", home}});
    REQUIRE_MESSAGE(result.status == 0, result.err);
  }
  void put(const std::string& name, std::string_view content) const {
    make_directories(path::parent(path::join(home, name)));
    write_atomically(path::join(home, name), content);
  }
  GitConfig config(const Disk& disk = real_disk()) const {
    return read_git_config(disk, home, environment, find_repository(disk, root));
  }
};

TEST_CASE("git's config is found wherever git finds it") {
  ScratchRepository made;
  const std::string hooks = "\xEF\xBB\xBF[core]\r\n\thooksPath = \"a;b\" # note\r\n";
  std::string file = "elsewhere/git/config";
  SUBCASE("includeIf") {
    made.put(".gitconfig", "[includeIf \"gitdir:~/work/\"]\npath = " + file + "\n");
  }
  SUBCASE("XDG_CONFIG_HOME") {
    made.environment["XDG_CONFIG_HOME"] = made.home + "/elsewhere";
  }
  SUBCASE("GIT_CONFIG_GLOBAL") {
    made.environment["GIT_CONFIG_GLOBAL"] = made.home + "/" + file;
  }
  CHECK_FALSE(made.config().get("core.hookspath"));
  CHECK(text::is_one_of(made.home + "/" + file, made.config().files));
  made.put(file, hooks);
  CHECK(made.config().get("core.hookspath") == "a;b");
}

TEST_CASE("an include for another folder does not count, and one for another branch is kept apart") {
  const ScratchRepository made;
  made.put(".gitconfig",
           "[includeIf \"gitdir:~/play/\"]\npath = ~/play.inc\n[includeIf \"onbranch:x\"]\npath = x.inc\n");
  made.put("play.inc", "[core]\nhooksPath = play\n");
  made.put("x.inc", "[core]\nhooksPath = x\n");
  const GitConfig config = made.config();
  CHECK_FALSE(config.get("core.hookspath"));
  REQUIRE(config.on_other_branches.size() == 1);
  CHECK(config.on_other_branches[0].value == "x");
}

TEST_CASE("a config that git rejects is a problem, and one held in memory is read") {
  const ScratchRepository made;
  MemoryDisk edited(&real_disk());
  edited.put_file(made.root + "/.git/config", "[remote \"Up\"]\nURL = there\n[commit] gpgSign\n");
  CHECK(made.config(edited).get("remote.Up.url") == "there");
  CHECK(made.config(edited).get("commit.gpgsign") == "true");
  CHECK(made.config().problem.empty());
  made.put(".gitconfig", "[core\n");
  CHECK(text::contains(made.config().problem, ".gitconfig"));
}

TEST_CASE("a repository's config counts while git does not recognise the repository") {
  const ScratchRepository made;
  made.git({"config", "core.hooksPath", "tools"});
  remove_tree(made.root + "/.git/HEAD");
  CHECK(made.config().get("core.hookspath") == "tools");
}

TEST_CASE("the index is read in each of its forms, and no monitor is started") {
  for (const char* format : {"sha1", "sha256"}) {
    const ScratchRepository made(format);
    const auto tracked = [&] { return *real_disk().tracked_files(made.root + "/.git"); };
    CHECK(tracked().empty());
    for (const char* name : {"b/.env", "a b", "b/\xC3\xA9"}) made.put(made.root + "/" + name, "");
    made.git({"add", "."});
    made.git({"update-index", "--index-version=4", "--split-index"});
    made.git({"config", "core.fsmonitor", "touch " + made.home + "/started #"});
    CHECK(tracked() == Strings{"a b", "b/.env", "b/\xC3\xA9"});
    CHECK_FALSE(real_disk().exists(made.home + "/started"));
  }
}

}  // namespace
}  // namespace sandcast
