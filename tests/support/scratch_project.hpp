// A home and a repository on this disk, with a Claude Code history that a test writes.
#pragma once

#include <fmt/format.h>

#include "analysis/options.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "base/time.hpp"
#include "document/node.hpp"
#include "support/test.hpp"

namespace sandcast::test {

struct ScratchProject {
  TempDir scratch{"/var/tmp"};  // not below /tmp, which policies leave writable
  std::string home = scratch.path() + "/home";
  std::string root = home + "/project";
  analysis::Options options{.cwd = root, .environment = {{"HOME", home}}, .home = home, .threads = 1};
  std::string log;
  int calls = 0;

  ScratchProject() { put("project/.git/HEAD", "ref: refs/heads/main\n"); }

  // `name` starts at the home.
  void put(const std::string& name, std::string_view content) const {
    make_directories(path::parent(path::join(home, name)));
    write_atomically(path::join(home, name), content);
  }

  // Appends a call, later than all before it.
  void ran(const std::string& command, const std::string& session = "one", const std::string& error = "") {
    const std::string common = fmt::format(R"("sessionId":"{}","cwd":{},"timestamp":"{}")", session,
                                           string_literal(root), format_time(1'772'359'200'000 + ++calls * 60'000));
    log += fmt::format(
        R"({{"type":"assistant",{},"message":{{"content":[{{"type":"tool_use","id":"t{}","name":"Bash","input":{{"command":{}}}}}]}}}})"
        "\n",
        common, calls, string_literal(command));
    log += fmt::format(
        R"({{"type":"user",{},"message":{{"content":[{{"type":"tool_result","tool_use_id":"t{}","content":{},"is_error":{}}}]}}}})"
        "\n",
        common, calls, string_literal(error), !error.empty());
    put(".claude/projects/p/log.jsonl", log);
  }
};

}  // namespace sandcast::test
