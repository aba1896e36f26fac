#include "sandbox/environment.hpp"

#include "support/test.hpp"

namespace sandcast::sandbox {
namespace {

TEST_CASE("a command sees neither secret variables nor the user's own proxy") {
  const Enforced enforced{.unset_env = {{"GH_TOKEN"}, {"AWS_*"}}};
  const Environment seen = command_environment(
      enforced, {{"GH_TOKEN", "x"}, {"AWS_KEY", "x"}, {"ftp_proxy", "http://me:pw@p.example"}, {"EDITOR", "vi"}}, 7);
  for (const char* name : {"GH_TOKEN", "AWS_KEY", "ftp_proxy"}) CHECK(!seen.contains(name));
  CHECK(seen.at("EDITOR") == "vi");
  CHECK(seen.at("https_proxy") == "http://127.0.0.1:7");
}

TEST_CASE("git's numbered settings stay whole when a secret one is dropped") {
  const Environment seen = command_environment({.unset_env = {{"GIT_CONFIG_KEY_0"}}},
                                               {{"GIT_CONFIG_COUNT", "2"},
                                                {"GIT_CONFIG_KEY_0", "url.https://me:pw@a.example/.insteadOf"},
                                                {"GIT_CONFIG_VALUE_0", "a:"},
                                                {"GIT_CONFIG_KEY_1", "user.name"},
                                                {"GIT_CONFIG_VALUE_1", "Dev"}},
                                               7);
  CHECK(seen.at("GIT_CONFIG_COUNT") == "1");
  CHECK(seen.at("GIT_CONFIG_KEY_0") == "user.name");
  CHECK(seen.at("GIT_CONFIG_VALUE_0") == "Dev");
  CHECK(!seen.contains("GIT_CONFIG_KEY_1"));
}

}  // namespace
}  // namespace sandcast::sandbox
