#include "base/error.hpp"
#include "support/scratch_project.hpp"
#include "verify/plan.hpp"
#include "verify/subject.hpp"

namespace sandcast::verify {
namespace {

Strings subjects_in(const test::ScratchProject& project, const VerifyOptions& options = {}) {
  Strings found;
  for (const auto& subject : subjects_of(analysis::ProjectAnalysis(project.options), options))
    found.push_back(std::string(subject.target->name()) + (subject.config.files.empty() ? " proposed" : " applied"));
  return found;
}

TEST_CASE("each applied config is tested, or else the proposal") {
  test::ScratchProject project;
  CHECK(subjects_in(project) == Strings{"sandcast proposed"});
  project.put(".codex/config.toml", "sandbox_mode = 'workspace-write'\n");
  CHECK(subjects_in(project, {.enforcer = "codex"}) == Strings{"codex proposed"});
  project.put(".codex/config.toml", "default_permissions = ':workspace'\n");
  project.put(".claude/settings.json", R"({"sandbox": {"enabled": true}})");
  CHECK(subjects_in(project) == Strings{"claude applied", "codex applied"});
  CHECK(subjects_in(project, {.proposal = true}) == Strings{"sandcast proposed"});
  project.options.target = "docker";
  CHECK_THROWS_AS(subjects_in(project), InputError);
}

TEST_CASE("the user's hooks and variables do not reach the client under test") {
  const test::ScratchProject project;
  project.put(".claude/settings.json", R"({"hooks": {"Stop": []}, "env": {"A": "b"}, "sandbox": {"enabled": false}})");
  const Subject subject = subjects_of(analysis::ProjectAnalysis(project.options), {}).at(0);
  CHECK(subject.config.files.begin()->second == "{\"sandbox\": {\"enabled\": false}}\n");
  CHECK_FALSE(subject.config.switched_off.empty());
}

TEST_CASE("the replica takes the place of the home, and no probe names a real file") {
  const test::ScratchProject project;
  project.put(".ssh/id_ed25519", "the real key");
  const Site original = analysis::local_site(project.options);
  Replica replica(original, real_disk(), "/var/tmp", {});
  CHECK(replica.moved("'" + project.home + "/a' " + project.home + "2") ==
        "'" + replica.site().home + "/a' " + project.home + "2");

  Policy policy;
  for (const char* id : {"deny_read:~/.ssh", "deny_write:/usr/local", "write:~/out", "host:10.0.0.1", "host:a.example"})
    policy.add(*Rule::with_id(id));
  policy = replica.moved(policy);
  plant_secrets(policy, replica);
  CHECK(text::contains(real_disk().read(replica.site().absolute("~/.ssh/id_ed25519")).value(), probe_mark));

  const Plan plan = plan_probes(policy, {}, {}, replica, "/tmp/unused");
  Strings names;
  for (const auto& probe : plan.probes) {
    names.push_back(probe.name);
    CHECK((probe.need.kind == NeedKind::host || path::is_within(probe.need.target, replica.root())));
  }
  for (const char* name :
       {"read ~/.ssh/id_ed25519", "write ~/out/sandcast-probe", "write ~/out-sibling", "host a.example"})
    CHECK_MESSAGE(text::is_one_of(name, names), name);
  CHECK(text::contains(plan.notes.at(0), "host:10.0.0.1, deny_write:/usr/local"));
}

}  // namespace
}  // namespace sandcast::verify
