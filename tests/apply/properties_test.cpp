#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <sstream>

#include "apply/line_diff.hpp"
#include "apply/plan.hpp"
#include "apply/transaction.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "base/rows.hpp"
#include "support/test.hpp"

namespace sandcast::apply {
namespace {

template <class Property>
void check_property(int runs, Property property) {
  rc::detail::TestParams params;
  params.seed = 1;
  params.maxSuccess = runs;
  rc::detail::TestListenerAdapter quiet;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, params, quiet);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  CHECK_MESSAGE(result.template is<rc::detail::SuccessResult>(), message.str());
}

std::size_t pick(std::size_t choices) {
  return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, choices));
}

std::string any_of(const Strings& choices) {
  return choices[pick(choices.size())];
}

std::string awkward_name() {
  const Strings pieces{"a",  " b",  "é",  "\"", "'", "%09", "\t", "\n", "#",
                       "$x", "(c)", "\\", "*",  ",", "-r",  ":",  "=",  "日本"};
  return "n" + any_of(pieces) + any_of(pieces) + "e";
}

// Every entry below a folder, with its mode and its content or link.
void list_tree(const std::string& path, std::map<std::string, std::string>& tree) {
  struct stat status {};
  ::lstat(path.c_str(), &status);
  const auto link = real_disk().link_target(path);
  tree[path] = std::to_string(status.st_mode) + " " + (link ? "-> " + *link : real_disk().read(path).value_or(""));
  for (const auto& name : link ? Strings{} : real_disk().list(path)) list_tree(path + "/" + name, tree);
}

std::map<std::string, std::string> tree_of(const std::string& root) {
  std::map<std::string, std::string> tree;
  list_tree(root, tree);
  return tree;
}

// A config as the user may have left it: missing, a plain file or a link, in one of several layouts.
void put_config(const std::string& path, const Strings& contents, const std::string& home) {
  if (pick(4) == 0) return;
  make_directories(path::parent(path));
  const std::string real = pick(3) == 0 ? home + "/" + awkward_name() + std::to_string(path.size()) : path;
  const std::string content = any_of(contents);
  write_atomically(real, pick(3) == 0 ? text::replace_all(content, "\n", "\r\n") : content, pick(2) == 0 ? 0640 : 0600);
  RC_ASSERT(real == path || ::symlink(real.c_str(), path.c_str()) == 0);
}

PlanInputs random_request(const Site& site) {
  PlanInputs request{.site = site, .project = site.project(), .prune = pick(2) == 0, .agent_note = pick(2) == 0};
  for (const char* name : {"claude", "codex", "srt"}) {
    if (pick(3) > 0) request.targets.push_back(&targets::target_named(name));
  }
  if (pick(2) == 0) request.rendering.scope = static_cast<targets::Scope>(pick(3));
  for (std::size_t count = pick(4); count > 0; --count) {
    const Rule rule = pick(2) == 0 ? Rule{RuleKind::write, "~/.cache/" + awkward_name()}
                                   : Rule{RuleKind::host, any_of({"a.example", "b.example"})};
    request.proposal.portable.add(rule);
    request.proposal.items.push_back({.rule = rule, .standing = policy::Item::Standing::granted});
  }
  return request;
}

Plan plan_for(PlanInputs& request) {
  request.policy_file = policy::load_project_policy(request.site, real_disk());
  if (request.policy_file) request.proposal.portable.add_all(request.policy_file->file.policy);
  return make_plan(request, real_disk());
}

TEST_CASE("applying again changes nothing, and undoing each apply restores every byte, mode and link") {
  check_property(25, [] {
    const TempDir scratch;
    const std::string home = scratch.path() + "/" + awkward_name();
    const std::string project = home + "/" + awkward_name();
    make_directories(project + "/.git/objects");
    write_atomically(project + "/.git/HEAD", "ref: refs/heads/main\n");
    const Strings json{"", "{}", "{\n\t\"model\": \"x\"\n}\n", "{\"env\":{\"A\":\"é\"},\"sandbox\":{}}"};
    for (const auto& path :
         {project + "/.claude/settings.local.json", home + "/.claude/settings.json", home + "/.srt-settings.json"})
      put_config(path, json, home);
    put_config(home + "/.codex/config.toml", {"# mine\nmodel = \"x\"\n", "[tui]\ntheme = 'y' # z"}, home);
    const Site site = site_at(real_disk(), pick(2) == 0 ? Platform::linux_os : Platform::macos, home, project, {});

    std::vector<std::map<std::string, std::string>> earlier;
    for (std::size_t applies = 1 + pick(2); applies > 0; --applies) {
      PlanInputs request = random_request(site);
      const Plan plan = plan_for(request);
      if (plan.changes.empty()) continue;
      earlier.push_back(tree_of(scratch.path()));
      commit(plan.changes, project, site.state_dir());
      check_written(plan, site, real_disk());
      request.proposal.portable = plan.portable;
      for (const auto& file : plan_for(request).changes.files) RC_FAIL("a second run changes " + file.path);
    }
    for (; !earlier.empty(); earlier.pop_back()) {
      undo(plan_undo(project, site.state_dir()).value(), site.state_dir());
      RC_ASSERT(tree_of(scratch.path()) == earlier.back());
    }
    RC_ASSERT(!plan_undo(project, site.state_dir()));
  });
}

TEST_CASE("a diff turns the old lines into the new ones with the fewest changes") {
  check_property(300, [] {
    using Lines = std::vector<std::string_view>;
    const auto random_lines = [] {
      Lines lines(pick(9));
      for (auto& line : lines) line = std::string_view("abc").substr(pick(3), 1);
      return lines;
    };
    const Lines before = random_lines();
    const Lines after = random_lines();
    Lines patched;
    std::size_t done = 0;
    std::size_t edits = 0;
    for (const auto& hunk : diff_lines(before, after)) {
      while (done < hunk.old_start) patched.push_back(before.at(done++));
      for (std::size_t at = 0; at < hunk.new_count; ++at) patched.push_back(after.at(hunk.new_start + at));
      done += hunk.old_count;
      edits += hunk.old_count + hunk.new_count;
    }
    while (done < before.size()) patched.push_back(before[done++]);
    RC_ASSERT(patched == after);

    std::vector<std::vector<std::size_t>> common(before.size() + 1, std::vector<std::size_t>(after.size() + 1));
    for (std::size_t i = 0; i < before.size(); ++i) {
      for (std::size_t j = 0; j < after.size(); ++j)
        common[i + 1][j + 1] = before[i] == after[j] ? common[i][j] + 1 : std::max(common[i][j + 1], common[i + 1][j]);
    }
    RC_ASSERT(edits == before.size() + after.size() - 2 * common.back().back());
  });
}

TEST_CASE("a record holds any path") {
  check_property(100, [] {
    const Rows rows{{"file", awkward_name() + "\xff\r", ""}, {"folder", awkward_name()}};
    RC_ASSERT(parse_rows("backup", format_rows("backup", rows), "index") == rows);
  });
}

}  // namespace
}  // namespace sandcast::apply
