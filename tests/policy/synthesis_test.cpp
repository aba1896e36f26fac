#include "policy/synthesis.hpp"

#include "support/test.hpp"

using namespace sandcast;
using namespace sandcast::policy;

namespace {

struct Learner {
  Site site = test::example_site();
  MemoryDisk disk;
  Synthesis synthesis;
  Decisions decisions;
  std::size_t calls = 0;

  void see(const Inference& inference, int sessions = 1) {
    for (int session = 0; session < sessions; ++session) {
      synthesis.observe(calls++, {.session = std::to_string(session)}, wishes_of(inference, site),
                        inference.new_worktrees);
    }
  }

  Proposal propose() const {
    return synthesis.propose(policy_in_force(decisions, site, disk), decisions.accept_recommended, site, disk);
  }

  // "id standing" for each item.
  Strings items() const {
    Strings lines;
    for (const auto& item : propose().items) {
      const bool is_recommended = item.standing == Item::Standing::pending && item.recommended;
      lines.push_back(item.rule.portable_id() + " " +
                      std::string(is_recommended ? "recommended" : name_of(item.standing)));
    }
    return lines;
  }
};

Need host(const char* name, Source source = Source::command_text) {
  return {.kind = NeedKind::host, .target = name, .source = source};
}

Need write_to(const char* path, Source source = Source::command_text) {
  return {.kind = NeedKind::write, .target = path, .source = source};
}

Need with(Need need, bool Need::*flag, bool value = true) {
  need.*flag = value;
  return need;
}

}  // namespace

TEST_CASE("each need gets its standing") {
  struct Row {
    Need need;
    int sessions;
    std::string item;
  };
  const std::vector<Row> rows{
      {host("dl.example", Source::tool_default), 1, "host:dl.example granted"},
      {with(write_to("/data/notes/a.txt"), &Need::by_rename), 1, "write:/data/notes pending"},
      {write_to("/var/folders/*/*/T/tmp.*", Source::tool_default), 1, "write:/var/folders granted"},
      {write_to("/var/folders/*/*/C/clang/T/x", Source::tool_default), 1, "write:/var/folders pending"},
      {with(write_to("/var/folders/*/*/T", Source::tool_default), &Need::hard, false), 2, "write:/var/folders pending"},
      {host("mirror.example", Source::user_config), 1, "host:mirror.example granted"},
      {with(host("stats.example", Source::tool_default), &Need::hard, false), 3, "host:stats.example pending"},
      {host("git.example", Source::project_origin), 1, "host:git.example recommended"},
      {host("api.example"), 1, "host:api.example pending"},
      {host("api.example"), 2, "host:api.example recommended"},
      {with(host("api.example"), &Need::upload), 2, "host:api.example pending"},
      {with(host("get.example"), &Need::to_shell), 2, "host:get.example pending"},
      {host("api.example", Source::output), 2, "host:api.example pending"},
      {host("x.ngrok.io"), 2, "host:x.ngrok.io pending"},
      {host("10.0.0.7"), 2, "host:10.0.0.7 pending"},
      {host("169.254.169.254"), 2, "host:169.254.169.254 never"},
      {write_to("/home/dev/.cache/uv", Source::tool_default), 1, "write:~/.cache/uv granted"},
      {write_to("/home/dev/.cargo/bin", Source::tool_default), 1, "write:~/.cargo/bin never"},
      {write_to("/tmp/x/y"), 1, "write:/tmp granted"},
      {write_to("/tmp/x/y", Source::output), 1, "write:/tmp pending"},
      {write_to("/home/dev/project/.git/index"), 1, "write:./.git granted"},
      {write_to("/home/dev/Downloads/build.zip"), 1, "write:~/Downloads/build.zip pending"},
      {write_to("/home/dev/Downloads/*"), 2, "write:~/Downloads never"},
      {write_to("/home/dev/out", Source::symlink), 2, "write:~/out pending"},
      {write_to("/home/dev/lib/.git/index"), 2, "write:~/lib/.git/index pending"},
      {write_to("/home/dev/project.worktrees/a/x"), 2, "write:~/project.worktrees recommended"},
      {{.kind = NeedKind::listen, .target = "3000"}, 1, "listen:3000 granted"},
      {{.kind = NeedKind::socket, .target = "/run/db/s", .source = Source::tool_default},
       2,
       "socket:/run/db/s pending"}};
  for (const auto& row : rows) {
    Learner learner;
    learner.see({.needs = {row.need}}, row.sessions);
    CHECK(text::join(learner.items(), ", ") == row.item);
  }
}

TEST_CASE("naming a tool's optional host does not get it granted") {
  Learner learner;
  learner.see(
      {.needs = {with(host("stats.example", Source::tool_default), &Need::hard, false), host("stats.example")}});
  CHECK(learner.items() == Strings{"host:stats.example pending"});
}

TEST_CASE("a credential tool gets an exclusion, its filter one too, and its host no grant") {
  Learner learner;
  Inference inference{.needs = {with(host("api.example", Source::tool_default), &Need::credential)},
                      .credentials = {{"gh pr view", false}}};
  inference.form.parts = {{{"gh", "pr", "view"}}, {{"head", "-5"}}};
  learner.see(inference);
  inference.form.parts = {{{"gh", "pr", "view"}}, {{"head", ".env"}}, {{"tail", "-3"}}};
  learner.see(inference);
  CHECK(learner.items() == Strings{"outside:gh pr view * recommended", "outside:head -5 recommended"});
}

TEST_CASE("printing a token, and git's work in an absent repository, are not recommended") {
  Learner learner;
  Need checkout = write_to("/home/dev/lib");
  checkout.entry = "git checkout";
  learner.see({.needs = {checkout}, .credentials = {{"gh auth token"}}}, 2);
  CHECK(learner.items() == Strings{"write:~/lib pending", "outside:gh auth token * pending"});
}

TEST_CASE("a worktree beside other repositories does not open their folder") {
  Learner learner;
  learner.see({.needs = {write_to("/home/dev/code/x/a")}, .new_worktrees = {"/home/dev/code/x"}}, 2);
  CHECK(learner.items() == Strings{"write:~/code/x recommended"});
}

TEST_CASE("decisions accept and refuse, and lift no limit") {
  Learner learner;
  learner.see({.needs = {host("a.example"), host("b.example"), write_to("/home/dev/out"), write_to("/home/dev/out/x"),
                         write_to("/home/dev/.ssh")}},
              2);
  learner.decisions = {.trusted = true, .accept_recommended = true};
  learner.decisions.accepted.add({RuleKind::write, "~/.ssh"});
  learner.decisions.refused.add({RuleKind::host, "b.example"});
  learner.decisions.file.policy.add({RuleKind::write, "~"});
  CHECK(learner.items() ==
        Strings{"host:a.example accepted", "host:b.example refused", "write:~/.ssh never", "write:~/out accepted"});
  CHECK(learner.propose().portable.rules().size() == 2);
}
