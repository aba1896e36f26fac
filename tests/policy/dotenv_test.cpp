#include <rapidcheck.h>

#include "policy/dotenv.hpp"

#include "model/enforced.hpp"
#include "policy/guards.hpp"
#include "policy/policy_file.hpp"
#include "support/test.hpp"

namespace sandcast::policy {
namespace {

TEST_CASE("keys are named for their name or their value, and no part of a value is taken for a key") {
  const std::vector<std::pair<std::string, Strings>> rows{
      {"PORT=3000\nAPI_KEY=a1\n# OLD_TOKEN=b2\n", {"API_KEY"}},
      {"\xEF\xBB\xBF"
       "export  DB_PASSWORD = 'a b' # mine\r\n\r\nURL=postgres://app:a1@db.example/app\r\n",
       {"DB_PASSWORD", "URL"}},
      {"API_KEY=\nA_TOKEN=changeme\nB_TOKEN=\"\"\nC_SECRET=<yours>\nURL=https://a.example\n", {}},
      {"PRIVATE_KEY=\"first\nsecretTOKEN=\nlast_token=x1\"\nNEXT_TOKEN=a1", {"PRIVATE_KEY", "NEXT_TOKEN"}},
      {"PRIVATE_KEY=-----BEGIN KEY-----\nbodyTOKEN==\n-----END KEY-----\n", {"PRIVATE_KEY"}},
      {"A_TOKEN=\"never closed\nB_TOKEN=b2\\", {"A_TOKEN", "B_TOKEN"}},
      {"A_SECRET=yourself99!\nB_SECRET=your-secret\nC_TOKEN=AbCd\nwrappedTOKEN==\n", {"A_SECRET", "C_TOKEN"}},
      {"not a setting\n=\nA_TOKEN", {}},
  };
  for (const auto& row : rows) CHECK_MESSAGE(credential_keys(row.first) == row.second, row.first);
}

TEST_CASE("whichever dot-env files are opened, the others stay hidden and none is writable") {
  const Strings all{"./.env",   "./.env.local",   "./.env.test.local", "./.env.prod.local", "./a/.env",
                    "./b/.env", "./a/.env.local", "./a/b/.env",        "./c/d/.env",        "./a/b/c/d/.env"};
  const Site site = test::example_site();
  MemoryDisk disk;
  for (const auto& file : all) disk.put_file(site.absolute(file), "A=1\n");
  CHECK(rc::check([&] {
    Policy policy;
    for (const auto& file : *rc::gen::container<Strings>(3, rc::gen::elementOf(all)))
      policy.add({RuleKind::dotenv, file});
    const Policy fitted = fitted_to(policy, site, disk);
    const PathGuards guards(fitted, site);
    for (const auto& file : all) {
      RC_ASSERT((guards.against(NeedKind::read, site.absolute(file)) == nullptr) ==
                policy.has({RuleKind::dotenv, file}));
      RC_ASSERT(guards.against(NeedKind::write, site.absolute(file)) != nullptr);
    }
    RC_ASSERT(fitted_beside(fitted.only(Effect::guard), policy, site, disk).portable_ids() == fitted.portable_ids());
  }));
}

TEST_CASE("a guard of the user's own outweighs an opened file") {
  const Site site = test::example_site();
  Policy policy;
  policy.add({RuleKind::dotenv, "./.env"});
  policy.add({RuleKind::deny_read, "./**/.env"});
  CHECK(PathGuards(fitted_to(policy, site, MemoryDisk()), site).against(NeedKind::read, site.absolute("./.env")));
}

TEST_CASE("the file keeps version 1 until it holds the new kind, as a rule or a decision") {
  PolicyFile file;
  CHECK(text::contains(format_policy_file(file), "version = 1\n"));
  CHECK_FALSE(text::contains(format_policy_file(file), "dotenv"));
  for (const auto list : {&PolicyFile::policy, &PolicyFile::accepted, &PolicyFile::refused}) {
    file = {};
    (file.*list).add({RuleKind::dotenv, "./.env"});
    const std::string content = format_policy_file(file);
    CHECK(text::contains(content, "version = 2\n"));
    CHECK((parse_policy_file(content, "f").*list).portable_ids() == Strings{"dotenv:./.env"});
  }
}

}  // namespace
}  // namespace sandcast::policy
