// A developer's machine in memory, and evaluations shown as short strings.
#pragma once

#include <string>
#include <string_view>

#include "shell/shell.hpp"
#include "support/test.hpp"

namespace sandcast::shell::test {

// An unresolved stretch shows as "?", and an unexpanded wildcard gets "glob:" in front.
inline std::string shown(const Word& word) {
  return (word.pattern ? "glob:" : "") + text::replace_all(word.text, "\x01", "?");
}

struct Machine {
  Site site = sandcast::test::example_site();
  MemoryDisk disk;
  bool current = true;

  Machine() { disk.put_directory(site.workspace); }

  Evaluation evaluate(std::string_view command) const {
    return shell::evaluate(command,
                           {.site = &site, .disk = &disk, .cwd = {site.workspace}, .disk_is_current = current});
  }

  // "a,b >/f @/dir; maybe c; !syntax": words, redirects and a changed folder for each invocation, then the unknowns.
  std::string run(std::string_view command) const {
    const Evaluation evaluation = evaluate(command);
    Strings lines;
    for (const auto& invocation : evaluation.invocations) {
      Strings words;
      for (const auto& word : invocation.argv) words.push_back(shown(word));
      std::string line = (invocation.conditional ? "maybe " : "") + text::join(words, ",");
      for (const auto& redirect : invocation.redirects) {
        line += redirect.mode == Redirect::Mode::read ? " <" : redirect.mode == Redirect::Mode::write ? " >" : " >>";
        line += shown(redirect.path);
      }
      if (invocation.cwd.text != site.workspace) line += " @" + shown(invocation.cwd);
      lines.push_back(text::replace_all(line, site.workspace, "."));
    }
    for (const auto& unknown : evaluation.unknowns) lines.push_back("!" + std::string(name_of(unknown.kind)));
    return text::join(lines, "; ");
  }

  // Only the last of those.
  std::string last(std::string_view command) const {
    const std::string all = "; " + run(command);
    return all.substr(all.rfind("; ") + 2);
  }
};

using Table = std::initializer_list<std::pair<std::string_view, std::string_view>>;

inline void check_all(const Machine& machine, Table table) {
  for (const auto& row : table) {
    INFO(row.first);
    CHECK_EQ(machine.run(row.first), row.second);
  }
}

inline void check_last(const Machine& machine, Table table) {
  for (const auto& row : table) {
    INFO(row.first);
    CHECK_EQ(machine.last(row.first), row.second);
  }
}

}  // namespace sandcast::shell::test
