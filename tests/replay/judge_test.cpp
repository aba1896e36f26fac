#include "replay/judge.hpp"

#include "replay/approvals.hpp"
#include "replay/exclusion.hpp"
#include "support/test.hpp"

using namespace sandcast;
using namespace sandcast::replay;

namespace {

const PathGuards& guards() {
  static const PathGuards made = [] {
    Policy policy;
    policy.add({RuleKind::deny_write, "/p/.git/config"});
    for (const char* secret : {"/h/.ssh", "/h/.npmrc"}) policy.add({RuleKind::deny_read, secret});
    return PathGuards(policy, test::example_site());
  }();
  return made;
}

Enforced enforcer() {
  Enforced enforced{
      .files = {.writable = {{"/p"}, {"/tmp/agent"}}, .read_only = {{"/p/.git/config"}}, .hidden = {{"/h/.ssh"}}},
      .tmpdir = "/tmp/agent"};
  enforced.network = {.mode = NetworkRules::Mode::listed, .allowed = {{"ok.example"}}, .listen = {{"0"}}};
  enforced.escapes = {
      .dialect = Escapes::Dialect::claude, .excluded = {{"gh pr view *"}, {"head -5"}, {"cd *"}}, .retry = true};
  enforced.placeholders = {.paths = {"/p/.mcp.json"}, .seen_by_git = {"/p/.mcp.json"}};
  return enforced;
}

std::string outcome(const Inference& inference, const Enforced& enforced = enforcer()) {
  const Judgement judgement = judge(inference, enforced, guards());
  std::string text(name_of(judgement.verdict));
  if (judgement.verdict == Verdict::breaks)
    text.append(" ").append(name_of(judgement.cause)).append(" ").append(name_of(judgement.recovery));
  return text;
}

Form form_of(const std::vector<Form::Part>& parts) {
  return {.parts = parts};
}

}  // namespace

TEST_CASE("a grant of one file does not serve a tool that replaces it by a rename") {
  Enforced enforced = enforcer();
  enforced.files.writable.push_back({"/h/notes/a.txt"});
  CHECK(outcome({.needs = {{.target = "/h/notes/a.txt"}}}, enforced) == "works");
  CHECK(outcome({.needs = {{.target = "/h/notes/a.txt", .by_rename = true}}}, enforced) == "breaks ungranted approve");
  CHECK(outcome({.needs = {{.target = "/p/a.txt", .by_rename = true}}}, enforced) == "works");
}

TEST_CASE("macOS's own temp folder is writable only where it is still TMPDIR") {
  Enforced enforced = enforcer();
  enforced.platform = Platform::macos;
  const Inference mktemp{.needs = {{.target = "/var/folders/*/*/T/tmp.*"}}};
  CHECK(outcome(mktemp, enforced) == "breaks ungranted approve");
  enforced.tmpdir = "/var/folders/ab/cd/T";
  enforced.files.writable.push_back({enforced.tmpdir});
  CHECK(outcome(mktemp, enforced) == "works");
  CHECK(outcome({.needs = {{.target = "/var/folders/*/*/C/clang"}}}, enforced) == "breaks ungranted approve");
}

TEST_CASE("each need gets its verdict") {
  using Kind = NeedKind;
  const std::vector<std::pair<Need, std::string>> rows{
      {{Kind::write, "/p/a"}, "works"},
      {{Kind::write, "/tmp/TMPDIR/x"}, "works"},
      {{Kind::write, "/tmp/x"}, "breaks ungranted approve"},
      {{.kind = Kind::write, .target = "/h/.cache/x", .hard = false}, "degrades"},
      {{Kind::write, "/p/.git/config"}, "breaks guard approve"},
      {{.kind = Kind::read, .target = "/h/.ssh/id", .named = true}, "blocked"},
      {{.kind = Kind::read, .target = "/h/.npmrc", .named = true},
       "works"},  // guarded, but this enforcer lets it through
      {{.kind = Kind::read, .target = "/p", .reach = Reach::untracked}, "breaks guard rewrite"},
      {{Kind::host, "ok.example"}, "works"},
      {{Kind::host, "other.example"}, "breaks ungranted approve"},
      {{.kind = Kind::host, .target = "ok.example", .direct = true}, "breaks inexpressible approve"},
      {{.kind = Kind::host, .target = "other.example", .credential = true}, "breaks credentials approve"},
      {{.kind = Kind::connect, .target = "3000", .own_server = true}, "works"},
      {{Kind::connect, "3000"}, "breaks inexpressible approve"},
      {{Kind::socket, "/run/x"}, "breaks inexpressible approve"},
      {{Kind::system, "root"}, "breaks inexpressible approve"}};
  for (const auto& row : rows) CHECK_MESSAGE(outcome({.needs = {row.first}}) == row.second, row.first.target);
}

TEST_CASE("the first verdict and cause that fit win") {
  const Need soft{.kind = NeedKind::host, .target = "other.example", .hard = false};
  CHECK(outcome({.needs = {soft}, .unknowns = {{}}}) == "unknown");
  CHECK(outcome({.needs = {{NeedKind::write, "/x"}, {NeedKind::system, "root"}}, .unknowns = {{}}}) ==
        "breaks inexpressible approve");
}

TEST_CASE("recovery follows what a retry really lifts") {
  Inference gh{.needs = {{.kind = NeedKind::read, .target = "/h/.ssh", .credential = true}},
               .credentials = {{"gh pr view"}}};
  gh.form = form_of({{{"gh", "pr", "view"}}, {{"cat"}}});
  CHECK(outcome(gh) == "breaks credentials rewrite");
  Enforced keeps_hidden = enforcer();
  keeps_hidden.escapes = {.retry = true, .retry_keeps_hidden = true};
  CHECK(outcome(gh, keeps_hidden) == "breaks credentials none");
  CHECK(outcome({.needs = {{NeedKind::write, "/x"}}}, keeps_hidden) == "breaks ungranted approve");
  gh.form.parts.pop_back();
  CHECK(outcome(gh) == "outside");
}

TEST_CASE("exclusions match as each enforcer matches them") {
  const Strings gh{"gh", "pr", "view", "1"};
  struct Row {
    Form form;
    bool claude;
    bool codex;
  };
  const std::vector<Row> rows{{form_of({{gh}}), true, true},
                              {form_of({{{"gh", "pr", "view"}}}), true, true},
                              {form_of({{{"gh", "pr", "viewer"}}}), false, false},
                              {form_of({{gh}, {{"head", "-5"}}}), true, true},
                              {form_of({{gh}, {{"head", "-5", ".env"}}}), false, false},
                              {form_of({{{"timeout", "5", "gh", "pr", "view"}}}), true, false},
                              {form_of({{{"/usr/bin/gh", "pr", "view"}}}), false, true},
                              {form_of({{.words = gh, .fd_redirect = true}}), true, false},
                              {form_of({{.words = gh, .null_redirect = true}}), false, false},
                              {form_of({{.words = gh, .substitution = true}}), false, false},
                              {form_of({{gh, {"NODE_ENV"}}}), true, false},
                              {form_of({{gh, {"FOO"}}}), false, false},
                              {form_of({{{"cd", "d"}}, {gh}}), false, true},
                              {{.parts = {{gh}}, .compound = true}, false, false},
                              {{.parts = {{gh}}, .backtick = true}, false, true}};
  Escapes escapes = enforcer().escapes;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    escapes.dialect = Escapes::Dialect::claude;
    CHECK_MESSAGE(runs_outside(rows[i].form, escapes) == rows[i].claude, i);
    escapes.dialect = Escapes::Dialect::codex;
    CHECK_MESSAGE(runs_outside(rows[i].form, escapes) == rows[i].codex, i);
  }
}

TEST_CASE("approvals: the record comes first, then the estimate") {
  const Form make = form_of({{{"make"}}});
  Escapes escapes{.dialect = Escapes::Dialect::claude};
  CHECK(asked_before({}, make, escapes));
  CHECK_FALSE(asked_before({}, form_of({{{"git", "status"}}}), escapes));
  CHECK_FALSE(asked_before({.approval = Approval::automatic}, make, escapes));
  CHECK_FALSE(asked_before({.prompts_off = true}, make, escapes));
  CHECK_FALSE(asked_before({.agent = Agent::codex}, make, escapes));
  CHECK(asks_under({}, make, {}, escapes));
  escapes.auto_allow = true;
  CHECK_FALSE(asks_under({}, make, {}, escapes));
  CHECK(asks_under({}, form_of({{{"make"}, {"A"}}}), {}, escapes));
  CHECK(asks_under({}, make, {.verdict = Verdict::breaks, .recovery = Recovery::approve}, escapes));
}

TEST_CASE("an optional host is fatal where a refusal ends the command, unless it is switched off") {
  Need optional{.kind = NeedKind::host, .target = "updates.example", .hard = false};
  optional.details = NeedDetails{.off_switch = SetVariable{"NO_UPDATES", "1"}};
  Enforced enforced = enforcer();
  CHECK(outcome({.needs = {optional}}, enforced) == "degrades");
  enforced.network.refusal_ends_command = true;
  CHECK(outcome({.needs = {optional}}, enforced) == "breaks ungranted approve");
  optional.sometimes = true;
  CHECK(outcome({.needs = {optional}}, enforced) == "unknown");
  enforced.set_env = {{"NO_UPDATES", "1"}};
  CHECK(outcome({.needs = {optional}}, enforced) == "works");
}

TEST_CASE("of the files that git rewrites only the denied ones count") {
  const auto rewriting = [](Strings files, bool maybe) {
    Need need{.target = "/p", .hard = !maybe, .reach = Reach::listed, .maybe = maybe};
    need.details = NeedDetails{.files = std::make_shared<const Strings>(std::move(files))};
    Enforced enforced = enforcer();
    enforced.files.read_only = {{"/p/.vscode"}, {"/p/*/**/.idea"}};
    return outcome({.needs = {need}}, enforced);
  };
  CHECK(rewriting({".idea/a", ".vscode-test/a", "src/a.c"}, false) == "works");
  CHECK(rewriting({".vscode-test/a", ".vscode/settings.json"}, false) == "breaks guard approve");
  CHECK(rewriting({"web/.idea/a"}, false) == "breaks guard approve");
  CHECK(rewriting({".vscode/settings.json"}, true) == "unknown");
}

TEST_CASE("a tool that skips devices gets past a hidden file only where it becomes one") {
  const Need loading{.kind = NeedKind::read, .target = "/h/.ssh/env", .if_regular = true};
  Enforced enforced = enforcer();
  CHECK(outcome({.needs = {loading}}, enforced) == "breaks guard approve");
  enforced.files.hides_with_device = true;
  CHECK(outcome({.needs = {loading}}, enforced) == "degrades");
}

TEST_CASE("a forced rm waits for a person where the client says so, unless another program starts it") {
  Enforced enforced = enforcer();
  const auto of = [&](const Strings& words) { return outcome({.form = form_of({{.words = words}})}, enforced); };
  CHECK(of({"rm", "-rf", "x"}) == "works");
  enforced.escapes.asks_before_forced_rm = true;
  for (const auto& words : std::vector<Strings>{
           {"/bin/rm", "x", "--force"}, {"env", "A=1", "rm", "-fr", "x"}, {"sh", "-c", "cd a && rm -f x"}})
    CHECK(of(words) == "breaks inexpressible approve");
  for (const auto& words : std::vector<Strings>{
           {"rm", "-r", "x"}, {"rm", "--", "-f"}, {"xargs", "rm", "-f"}, {"git", "rm", "-f", "x"}, {"env"}})
    CHECK(of(words) == "works");
}

TEST_CASE("the companion changes a guarded file only to a version that one commit brings") {
  Enforced enforced = enforcer();
  enforced.files.read_only = {{"/p/.husky"}, {"/p/.editor.json"}, {"/p/.mcp.json"}};
  const auto checkout = [](const std::string& file, std::optional<Incoming> incoming) {
    NeedDetails details{.files = std::make_shared<const Strings>(Strings{file, "a.txt"})};
    if (incoming) details.incoming = std::make_shared<const Incoming>(*incoming);
    return Inference{.needs = {{.target = "/p", .reach = Reach::listed, .details = details}}};
  };
  const Inference plain = checkout(".editor.json", Incoming{"c"});
  CHECK(outcome(plain, enforced) == "breaks guard approve");
  enforced.companion = {.is_on = true, .services = {{"guarded-files"}}};
  CHECK(outcome(plain, enforced) == "works");
  CHECK(judge(plain, enforced, guards()).is_confirmed);
  CHECK(outcome(checkout(".husky/new", Incoming{.come_or_go = {".husky/new"}}), enforced) == "works");
  for (const auto& refused :
       {checkout(".editor.json", std::nullopt), checkout(".editor.json", Incoming{.contested = {".editor.json"}}),
        checkout(".mcp.json", Incoming{.come_or_go = {".mcp.json"}})})
    CHECK(outcome(refused, enforced) == "breaks guard approve");
}

TEST_CASE("the companion carries listed ports, and its mounts come before the enforcer's") {
  Enforced enforced = enforcer();
  enforced.files.read_only.push_back({"/p/.git/worktrees"});
  enforced.companion = {.is_on = true,
                        .services = {{"ports"}},
                        .published = {{"5173"}},
                        .connect = {{"5432"}},
                        .files = {.writable = {{"/p/.git/worktrees/w"}},
                                  .read_only = {{"/p/.git/worktrees/w/commondir"}},
                                  .hidden = {{"/p/w/.env"}}}};
  const std::vector<std::pair<Need, std::string>> rows{
      {{NeedKind::connect, "5173"}, "works"},
      {{NeedKind::connect, "5432"}, "works"},
      {{NeedKind::connect, "6379"}, "breaks ungranted approve"},
      {{NeedKind::connect, "0"}, "breaks inexpressible approve"},
      {{NeedKind::write, "/p/.git/worktrees/w/index"}, "works"},
      {{NeedKind::write, "/p/.git/worktrees/w/commondir"}, "breaks guard approve"},
      {{NeedKind::write, "/p/.git/worktrees/other/index"}, "breaks guard approve"},
      {{NeedKind::read, "/p/w/.env"}, "breaks guard approve"},
  };
  for (const auto& row : rows) {
    CAPTURE(row.first.target);
    CHECK(outcome({.needs = {row.first}}, enforced) == row.second);
  }
}
