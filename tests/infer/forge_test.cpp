#include <algorithm>

#include "infer/world.hpp"

namespace sandcast::test {
namespace {

TEST_CASE("gh and git ask the broker for a repository and a verb") {
  const World world({{".git/config", "[remote \"origin\"]\nurl = git@github.com:Acme/App.git\n"},
                     {".git/HEAD", "ref: refs/heads/main\n"},
                     {".git/refs/tags/stable", "0\n"},
                     {"node_modules/dep/install.sh", "git push origin fix\n"},
                     {"package.json", R"({"scripts": {"ship": "gh workflow run ci"}})"}});
  // The project's own repository is left out, and "-" is a call that the broker does not serve.
  const std::vector<std::pair<std::string, std::string>> rows{
      {"cd web && gh pr view 1 2>/dev/null | head", "read"},
      {"for n in 1 2; do gh pr close $n -c bye -d; done", "comment delete-ref pr read"},
      {"gh issue view https://github.com/open/lib/issues/2", "github.com/open/lib:read"},
      {"GH_REPO=git.corp.example/a/b gh pr review 1 --approve",
       "git.corp.example/a/b:approve git.corp.example/a/b:read"},
      {"gh pr view 1 -R \"$(cat name)\"", ":read"},
      {"gh api -X POST repos/{owner}/{repo}/pulls/$N/comments/$C/replies -f body=a", "comment"},
      {"gh api repos/$REPO/pulls/1/merge -X PUT", ":merge"},
      {"gh api graphql -f query='mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id } } }' "
       "-F id=$T",
       "comment read"},
      {"gh search issues crash", "github.com/*/*:read"},
      {"npm run ship", "dispatch read"},
      {"git push", "push-default"},
      {"git checkout -b fix && git push -u origin HEAD", "push"},
      {"git push origin +fix stable :old", "delete-ref force push tag"},
      {"git tag next && git push origin next", "tag"},
      {"git push -o merge_request.create origin fix", "pr push"},
      {"git clone https://code.example/a/lib", "code.example/a/lib:read"},
      {"git push http://code.example/a/lib", "-"},
      {"gh api -X DELETE repos/acme/app", "-"},
      {"gh pr create --project Plan", "-"},
      {"sh node_modules/dep/install.sh", "-"},
      {"gh secret set A", "-"}};
  for (const auto& row : rows) {
    const Inference inference = world.infer(row.first);
    Strings uses;
    for (const auto& use : inference.forge) {
      if (use.hard) uses.push_back(text::replace_all(use.target, "github.com/acme/app:", ""));
    }
    std::sort(uses.begin(), uses.end());
    const bool is_brokered =
        std::any_of(inference.needs.begin(), inference.needs.end(), [](const Need& need) { return need.brokered; });
    CHECK_MESSAGE((is_brokered ? text::join(uses, " ") : "-") == row.second, row.first);
  }
}

}  // namespace
}  // namespace sandcast::test
