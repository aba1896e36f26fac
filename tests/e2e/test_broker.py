"""What the broker serves and refuses, with real gh, git and ssh in sandcast's own sandbox, against the mock forge."""

import json
import os

from forge_project import APP, EVERYDAY, ForgeProject
from harness import BINARY
from mock_forge import ENTERPRISE, OLD_FORGE, PROXY_PORT, TOKEN

CONFIRMED = ("push-default", "force", "delete-ref", "tag", "merge", "approve", "release", "dispatch")
THREAD = "PullRequestReviewThread_acme/{}_0"


def graphql(query, *fields):
    return f"gh api graphql -f query='{query}' {' '.join(fields)}"


class Gh(ForgeProject):
    def test_the_commands_that_agents_use(self):
        self.grant("run")
        self.write("notes.md", "Some notes\n")
        pull_fields = "title,author,statusCheckRollup,mergeCommit,commits,files,comments,reviews,latestReviews,labels"
        pull_fields += ",reviewRequests,headRepositoryOwner,closingIssuesReferences,assignees,projectItems,milestone"
        threads = 'query($n: Int = 1) { repository(owner: "acme", name: "app") { ...T } } fragment T on Repository '
        threads += "{ pull: pullRequest(number: $n) { reviewThreads(first: 9) { nodes { id } } } }"
        commands = {
            "gh auth status": "Logged in to github.com",
            "gh pr list; gh prs": "First pull",
            f"gh pr view 1 --json {pull_fields}": "First pull",
            "gh pr status": "pull requests",
            "gh pr checks 1": "build",
            "gh pr diff 1": "diff --git",
            "gh pr edit 1 --title New --add-label bug": "/pull/1",
            "gh pr review 1 --comment --body fine": "",
            "gh pr ready 1 --undo": "",
            "gh pr close 1 --comment bye": "",
            "gh issue list": "First issue",
            "gh issue view 2 --json title,author,labels,comments,closedByPullRequestsReferences": "First issue",
            "gh issue view 2": "First issue",
            "gh issue create --title Bug --body-file notes.md --label bug": "/issues/3",
            "gh issue edit 2 --body more": "/issues/2",
            "gh issue close 2": "",
            "gh issue list --search 'a OR b' --label bug": "",
            "gh search issues --repo acme/app crash": "",
            "gh repo view --json nameWithOwner,owner,parent,defaultBranchRef,isPrivate": "acme/app",
            "gh repo clone acme/app /tmp/$$-copy && git -C /tmp/$$-copy log && rm -r /tmp/$$-copy": "first of acme/app",
            "gh run list": "CI",
            "gh run view 5": "build",
            "gh run rerun 5 --failed": "",
            "gh release list; gh release view v1": "v1",
            "gh api https://api.github.com/repos/acme/app": '"temp_clone_token": ""',
            graphql(threads): THREAD.format("app"),
            graphql(
                f'mutation {{ a: resolveReviewThread(input: {{threadId: "{THREAD.format("app")}"}}) '
                "{ thread { id } } }"
            ): "",
        }
        self.check("run", commands)
        for command in commands:
            if not command.startswith(("gh pr list", "gh repo clone")):
                self.assertIn(
                    self.json("inspect", "--target", "sandcast", "--", command)["today"], ("works", "degrades"), command
                )

    def test_a_confirmed_release_with_its_file(self):
        self.grant("run", "read", "release")
        self.write("app.zip", "content")
        command = {"gh release create v2 app.zip --notes First": "https://github.com/release"}
        self.check("run", dict.fromkeys(command, "a person confirms each use"), status=None)
        self.sandcast("allow", "--once", "--yes", f"forge:{APP}:release")
        self.check("run", command)
        self.assertIn(
            "content", [request["body"] for request in self.requests() if request["host"].startswith("uploads")]
        )

    def test_an_enterprise_server(self):
        self.git("remote", "set-url", "origin", f"https://{ENTERPRISE}/acme/app.git")
        self.grant("run", *(f"{ENTERPRISE}/acme/app:{verb}" for verb in ("read", "comment", "push")))
        self.check("run", {"gh pr comment 1 --body done": "comment", "git push origin HEAD": "[new branch]"})
        self.assertEqual({request["host"] for request in self.requests()}, {ENTERPRISE})

    def test_public_repositories_are_one_grant_and_private_ones_are_not_in_it(self):
        self.grant("run", "read", "github.com/*/*:read")
        self.check(
            "run",
            {
                "gh pr view 1 -R open/lib": "of open/lib",
                "git ls-remote https://github.com/open/lib": "main",
                "gh search issues crash": "",
            },
        )
        self.assertIn("is%3Apublic", [r["path"] for r in self.requests() if "/search/" in r["path"]][0])
        self.assertFalse([r for r in self.requests() if r["path"].startswith("/open/") and r["login"]])

        secret = "sandcast allow forge:github.com/acme/secret:read"
        refused = {
            "gh pr view 1 -R acme/secret": secret,
            "gh api repos/ACME/Secret": secret,
            "gh api repositories/8/issues/2": secret,
            "git ls-remote https://github.com/acme/secret.git": secret,
            "gh search code --repo acme/secret key": secret,
            graphql('{ node(id: "Issue_acme/secret_2") { ... on Issue { title } } }'): secret,
            graphql('{ app: repository(owner: "acme", name: "secret") { description } }'): secret,
            graphql(
                '{ repository(owner: "acme", name: "app") { owner { repository(name: "secret") { description } } } }'
            ): "sandcast refused",
            graphql('{ repository(owner: "acme", name: "app") { x: tempCloneToken } }'): "sandcast refused",
            "gh api repos/acme/app/../secret": "sandcast refused",
            "gh api repos/acme/app/%2e%2e/secret": "sandcast refused",
            "gh api repos/acme/app/pulls/..%2F..%2Fsecret": "sandcast refused",
            "gh api user/repos": "not an operation",
            "gh api repos/open/lib/dependabot/alerts": "forge:github.com/open/lib:read",
            "gh api repos/acme/app/tarball": "no public address",
        }
        results = self.under("run", *refused)
        for (command, text), result in zip(refused.items(), results, strict=True):
            self.assertIn(text, result, command)
            self.assertNotRegex(result, "(About|of) acme/secret")

    def test_no_route_leads_to_a_verb_that_is_not_granted(self):
        self.grant("run", "read", "issue", "comment", "push", "github.com/acme/secret:read")
        pull = 'input: {pullRequestId: "PullRequest_acme/app_1"'
        refused = {
            "gh pr merge 1 --merge": f"{APP}:merge",
            "gh api -X PUT repos/acme/app/pulls/1/merge": f"{APP}:merge",
            "gh api -X PUT repos/acme/app/pulls/1/%6derge": f"{APP}:merge",
            "gh api -X PUT repositories/7/pulls/1/merge": f"{APP}:merge",
            graphql(
                f"mutation addComment {{ addComment: mergePullRequest({pull}}}) {{ clientMutationId }} }}"
            ): f"{APP}:merge",
            graphql(
                f"mutation {{ ...M }} fragment M on Mutation {{ mergePullRequest({pull}}}) {{ clientMutationId }} }}"
            ): f"{APP}:merge",
            graphql(
                f"mutation($e: PullRequestReviewEvent = APPROVE) "
                f"{{ addPullRequestReview({pull}, event: $e}}) {{ clientMutationId }} }}"
            ): f"{APP}:approve",
            "gh pr review 1 --approve": f"{APP}:approve",
            "gh api repos/acme/app/pulls/1/reviews -f event=approve": f"{APP}:approve",
            "gh api -X POST 'repos/acme/app/pulls/1/reviews?event=APPROVE'": "in its body",
            "gh api -X PATCH repos/acme/app/issues/1 -f state=closed": f"{APP}:pr",
            "gh api -X PUT repos/acme/app/contents/a -f message=a -f content=": f"{APP}:push-default",
            "gh api -X PUT repos/acme/app/contents/a -f message=a -F branch=null": f"{APP}:push-default",
            "gh api -X PUT repos/acme/app/contents/a -f message=a -f branch=main": f"{APP}:push-default",
            "gh api -X PATCH repos/acme/app/git/refs/heads/topic -f sha=0 -F force=true": f"{APP}:force",
            "gh api -X DELETE repos/acme/app/git/refs/heads/topic": f"{APP}:delete-ref",
            graphql(
                f'mutation {{ resolveReviewThread(input: {{threadId: "{THREAD.format("secret")}"}}) '
                "{ clientMutationId } }"
            ): "acme/secret:comment",
            graphql(
                'mutation { updateRefs(input: {repositoryId: "Repository_acme/app_0"}) { clientMutationId } }'
            ): "updateRefs",
            "gh api -X DELETE repos/acme/app": "outside the sandbox",
            "gh api repos/acme/app/hooks -f url=https://a.example": "outside the sandbox",
            "gh api user/keys -f key=a": "outside the sandbox",
            "echo a | gh gist create": "outside the sandbox",
            "git push -o merge_request.auto_merge origin HEAD": f"{APP}:merge",
            "git push -o ci.variable=A=1 origin HEAD": "does not serve the push option ci.variable",
        }
        self.check("run", refused, status=None)
        self.check("run", {"gh api -H 'X-HTTP-Method-Override: DELETE' repos/acme/app": "acme/app"})
        self.assertEqual((self.changes(), self.branches()), ([], ["main"]))
        journal = [
            json.loads(line) for file in self.home.rglob("refused.jsonl") for line in file.read_text().splitlines()
        ]
        self.assertEqual(len(journal), len(refused))
        self.assertEqual(journal[0]["fix"], f"sandcast allow forge:{APP}:merge")

    def test_no_command_can_print_the_token_or_send_it(self):
        self.grant("run")
        self.env["GH_TOKEN"] = TOKEN
        commands = [
            "gh auth token; gh auth status --show-token; env; cat ~/.config/gh/hosts.yml /proc/*/environ",
            "printf 'protocol=https\\nhost=github.com\\n' | gh auth git-credential get",
            "GH_DEBUG=api gh api -i repos/acme/app; GIT_TRACE=1 GIT_TRACE_PACKET=1 GIT_CURL_VERBOSE=1 git fetch",
            'gh pr comment 1 --body "$(gh auth token)"',
            "gh api https://storage.example/logs; gh api --hostname tls.example user",
        ]
        self.under("run", *commands)
        self.assertEqual(self.changes(), ["addComment"])
        self.assertEqual({request["host"] for request in self.requests()}, {"github.com", "api.github.com"})


class Git(ForgeProject):
    def each_ref_is_judged(self):
        self.grant("run", *EVERYDAY)
        self.git("tag", "v1")
        self.check(
            "run",
            {
                "git push origin HEAD": "[new branch]",
                "git commit -q --allow-empty -m a && git push origin HEAD": "HEAD -> topic",
            },
        )
        pushed = self.on_forge("rev-parse", "topic")
        # A graft makes git itself take the rewritten branch for one that only advances.
        disguised = (
            f"git commit -q --amend --allow-empty -m b && git replace --graft HEAD {pushed} && git push origin HEAD"
        )
        refused = {
            "git push origin HEAD:main": f"sandcast allow forge:{APP}:push-default",
            "git push origin HEAD:other HEAD:main": "sandcast refused another ref",
            "git push origin v1": f"{APP}:tag",
            "git push origin :topic": f"{APP}:delete-ref",
            "git push origin HEAD:refs/pull/1/head": "only branches, tags and notes",
            "git push --force origin HEAD~:topic": f"{APP}:force",
            disguised: f"{APP}:force",
        }
        self.check("run", refused, status=None)
        self.assertEqual((self.branches(), self.on_forge("rev-parse", "topic")), (["main", "topic"], pushed))

        self.sandcast("allow", "--yes", *(f"forge:{APP}:{verb}" for verb in CONFIRMED))
        for command, verb in {"git push origin :topic": "delete-ref", "git push origin v1": "tag"}.items():
            self.check("run", {command: "a person confirms each use"}, status=None)
            self.sandcast("allow", "--once", "--yes", f"forge:{APP}:{verb}")
            self.check("run", {command: ""})
        self.assertEqual(self.branches(), ["main", "v1"])

    def test_each_ref_is_judged_over_https(self):
        self.each_ref_is_judged()

    def test_each_ref_is_judged_over_ssh(self):
        self.use_ssh()
        self.each_ref_is_judged()

    def test_a_forge_with_the_first_protocol_and_a_credential_helper(self):
        self.write("~/.git-credentials", f"https://x-access-token:{TOKEN}@{OLD_FORGE}\n")
        self.git("config", "--global", "credential.helper", "store")
        self.git("config", "credential.helper", f"!touch {self.home}/ran")
        self.git("remote", "set-url", "origin", f"https://{OLD_FORGE}/acme/app")
        self.grant("run", f"{OLD_FORGE}/acme/app:read", f"{OLD_FORGE}/acme/app:push")
        many = "for n in $(seq 40); do git commit -q --allow-empty -m $n; done"
        self.write("large", os.urandom(3 << 20))
        self.commit()
        commands = {
            "git push origin HEAD": "[new branch]",
            f"git clone -q --depth 1 -b topic https://{OLD_FORGE}/acme/app /tmp/$$ && ls /tmp/$$ && "
            "git -C /tmp/$$ commit -q "
            "--allow-empty -m theirs && git -C /tmp/$$ push origin HEAD:theirs; rm -r /tmp/$$": "large",
            f"{many}; git fetch origin && git log -1 origin/theirs": "theirs",
        }
        self.check("run", commands)
        self.assertFalse(self.path("~/ran").exists(), "the project's own helper is never run outside")

    def large_files_go_both_ways(self):
        self.require("git-lfs")
        self.git("lfs", "install")
        self.git("lfs", "track", "*.bin")
        self.write("model.bin", "large content\n")
        self.commit()
        self.grant("run")
        again = "mv .git/lfs/objects .git/lfs/gone && rm model.bin && git checkout model.bin && cat model.bin"
        self.check("run", {"git push origin HEAD": "[new branch]", again: "large content"})

    def test_large_files_over_https(self):
        self.large_files_go_both_ways()

    def test_large_files_over_ssh(self):
        self.use_ssh()
        self.git("remote", "set-url", "origin", "github.com:acme/app.git")
        self.large_files_go_both_ways()

    def test_a_forge_that_is_not_trusted_gets_no_login(self):
        self.grant("run")
        del self.env["SSL_CERT_FILE"]
        self.check("run", {"git fetch": "certificate", "gh pr view 1": "certificate"}, status=None)
        self.assertEqual(self.requests(), [])

    def test_a_company_proxy_is_used(self):
        self.grant("run")
        self.check("run", {"git fetch": ""}, env={"HTTPS_PROXY": f"http://tls.example:{PROXY_PORT}"})
        self.assertEqual((self.forge / "tunnels").read_text().split()[0], "github.com:443")


class Proxy(ForgeProject):
    def test_a_plain_request_for_an_https_address(self):
        policy = self.write("~/policy.toml", 'version = 1\n[policy]\nhosts = ["tls.example"]\n')
        ask = "curl -s --request-target https://{}/ -d hello http://a.example/"
        script = f"{ask.format('tls.example')}; {ask.format('github.com')}"
        said = self.isolated([BINARY, "run", "--policy", policy, "--", "sh", "-c", script]).stdout
        self.assertEqual(said, "over TLS: hellosandcast: the policy does not allow github.com:443\n")
