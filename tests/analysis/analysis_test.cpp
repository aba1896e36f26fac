#include "analysis/cost.hpp"
#include "analysis/explanation.hpp"
#include "analysis/forecast.hpp"
#include "analysis/inspection.hpp"
#include "analysis/run_policy.hpp"
#include "support/scratch_project.hpp"

namespace sandcast::analysis {
namespace {

// Eight training calls, then two that the holdout judges.
struct Week : test::ScratchProject {
  Week() {
    for (const char* session : {"one", "two"}) {
      for (const char* command : {"ls", "curl https://seen.example/", "cat ~/.ssh/id_rsa", "git commit -m x"})
        ran(command, session);
    }
    ran("curl https://seen.example/again", "three");
    ran("curl https://new.example/", "three");
  }
};

TEST_CASE("the holdout is judged under what the earlier calls taught, and nothing of its own") {
  const Week week;
  const ProjectAnalysis analysed(week.options);
  REQUIRE(analysed.train_size() == 8);
  const Forecast result = forecast(analysed);
  CHECK(result.today_holdout.of(Verdict::breaks) == 2);
  CHECK(result.proposed.verdicts == std::vector{Verdict::breaks, Verdict::breaks});
  Week reviewed;
  reviewed.options.accept = {"host:seen.example"};
  const Outlook accepted = forecast(ProjectAnalysis(reviewed.options)).proposed;
  CHECK(accepted.verdicts == std::vector{Verdict::works, Verdict::breaks});
  CHECK(accepted.breaks.at(0).subject == "host new.example");
}

TEST_CASE("a denial names the enforcer's entry and the policy's guard") {
  const Week week;
  const ProjectAnalysis analysed(week.options);
  const Judgement proposed = inspect(analysed, "cat ~/.netrc").targets.at(0).proposed;
  CHECK(proposed.verdict == Verdict::blocked);
  const DeniedNeed& denied = proposed.denied.at(0);
  CHECK(denied.barrier == Barrier::entry);
  CHECK(denied.entry.origin.file == week.root + "/.claude/settings.local.json");
  CHECK(denied.guard->portable_id() == "deny_read:~/.netrc");
}

TEST_CASE("a grant is explained by what breaks without it, and a guard by what it stops") {
  const Week week;
  const ProjectAnalysis analysed(week.options);
  CHECK(explain(analysed, "host:seen.example").at(0).breaks_without == 3);
  CHECK(explain(analysed, "deny_read:~/.ssh").at(0).calls.size() == 2);
  CHECK(explain(analysed, "host:unheard.example").empty());

  const Cost cost = cost_of(analysed, *analysed.targets().at(0), {&analysed.proposal().portable});
  CHECK(cost.breaks == 4);
  CHECK(cost.guards.at(0).guards == Strings{"~/.ssh"});
}

TEST_CASE("the forecast and run agree on a given file") {
  Week week;
  week.options.target = "sandcast";
  week.options.policy_file = week.home + "/given.toml";
  for (const bool is_refused : {false, true}) {
    week.put("given.toml", std::string("version = 1\n[policy]\nwrites = ['~/out']\n") +
                               (is_refused ? "[review]\nrefused = ['write:~/out']\n" : ""));
    const ProjectAnalysis analysed(week.options);
    CHECK(inspect(analysed, "touch ~/out/a").targets.at(0).proposed.verdict ==
          (is_refused ? Verdict::breaks : Verdict::works));
    CHECK(run_policy_for(week.options, false, "").enforced.files.write(week.home + "/out/a").allowed == !is_refused);
  }
}

TEST_CASE("run tells a grant that waits for acceptance from one that is missing or never made") {
  const test::ScratchProject project;
  project.put("project/sandcast.toml", "version = 1\n[policy]\nhosts = ['a.example:443']\n");
  const RunPolicy policy = run_policy_for(project.options, false, "");
  const auto seen = [](const char* host) {
    return DeniedNeed{{.kind = NeedKind::host, .target = host, .port = 443, .source = Source::observed}};
  };
  const auto obstacles =
      obstacles_of(policy, project.options, {"touch", "/usr/x"}, {seen("a.example"), seen("b.example")});
  REQUIRE(obstacles.size() == 3);
  CHECK(obstacles[0].is_withheld);
  CHECK_FALSE(obstacles[1].is_withheld);
  CHECK(obstacles[1].grant->portable_id() == "host:b.example");
  CHECK_FALSE(obstacles[2].never.empty());
}

TEST_CASE("Wilson's interval holds the share, and narrows with more calls") {
  const Interval few = interval_of(1, 10);
  CHECK(few.low == doctest::Approx(0.0179).epsilon(0.01));
  CHECK(few.high == doctest::Approx(0.4042).epsilon(0.01));
  CHECK(interval_of(100, 1000).high < 0.13);
}

TEST_CASE("a logged denial overrides a harmless verdict in inspect, and stays on its side of the split") {
  Week week;
  week.ran("ls -l", "three", "Exit code 1\ntouch: cannot touch '/srv/state': Read-only file system");
  const ProjectAnalysis analysed(week.options);
  CHECK(inspect(analysed, "ls -l").targets.at(0).today.verdict == Verdict::breaks);
  CHECK(forecast(analysed).today.back() == Verdict::works);
}

TEST_CASE("a command that only the proposal stops is told as newly broken") {
  Week week;
  week.put("project/.env", "API_KEY=a1\n");
  week.ran("node -r dotenv/config -p 1", "three");
  const ProjectAnalysis analysed(week.options);
  const Groups broken = forecast(analysed).proposed.newly_broken;
  REQUIRE(broken.size() == 1);
  CHECK(broken[0].subject == "read ./.env");
  CHECK(cost_of(analysed, *analysed.targets().at(0), {&analysed.proposal().portable}).newly_broken.count == 1);
  CHECK(inspect(analysed, "node -r dotenv/config -p 1").fixes.at(0).rule.portable_id() == "dotenv:./.env");
}

}  // namespace
}  // namespace sandcast::analysis
