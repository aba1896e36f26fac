// What is learned from a command's output.
#include "history/results.hpp"

#include "support/test.hpp"

namespace sandcast::history {
namespace {

Call learn(const char* command, const char* output, Sandboxed sandboxed, bool failed = true) {
  Log log;
  Call call{.command = command, .cwd = "/app", .failed = failed};
  learn_from_output(log, call, output, sandboxed);
  return call;
}

std::string denials_of(const Call& call) {
  Strings denials;
  for (const auto& denial : call.denials) denials.push_back(std::string(name_of(denial.kind)) + " " + denial.target);
  return text::join(denials, ", ");
}

TEST_CASE("denials of the known forms") {
  const std::pair<const char*, const char*> cases[] = {
      {"mkdir: cannot create directory ‘/h/.cache/x’: Read-only file system", "write /h/.cache/x"},
      {"/bin/bash: line 1: .git/hooks/x: Read-only file system", "write /app/.git/hooks/x"},
      {"zsh:1: operation not permitted: /h/out.txt", "write /h/out.txt"},
      {"/h/go/x.go:8:2: open /h/Library/Caches/go-build/93: operation not permitted",
       "write /h/Library/Caches/go-build/93"},
      {"Error: EROFS: read-only file system, mkdir '/h/.npm/_cacache'", "write /h/.npm/_cacache"},
      {"OSError: [Errno 30] Read-only file system: '/h/a b'", "write /h/a b"},
      {"mkdir: /h/Application Support/x: Operation not permitted", "write /h/Application Support/x"},
      {"warning: failed to write cache, path: /h/.cargo/x, error: Operation not permitted (os error 1)",
       "write /h/.cargo/x"},
      {"cat: .env: Permission denied", "read /app/.env"},
      {"panic: listen tcp6 [::1]:0: bind: operation not permitted", "listen 0"},
      {"Error: listen EPERM: operation not permitted 0.0.0.0:3000", "listen 3000"},
      {"dial unix /var/run/docker.sock: connect: operation not permitted", "socket /var/run/docker.sock"},
      {"deny network-outbound a.example:443 (user denied)", "host a.example"},
      {"curl: (6) Could not resolve host: a.example", "host a.example"},
      {"ssh: Could not resolve hostname a.example: -65563\r", "host a.example"},
      {"go: Get \"https://a.example/x\": dial tcp: lookup a.example: no such host", "host a.example"},
      {"reason: getaddrinfo ENOTFOUND a.example", "host a.example"},
      {"error connecting to a.example", "host a.example"},
      // Not denials.
      {"git@a.example: Permission denied (publickey).", ""},
      {"find: '/h/private': Permission denied", ""},
      {"    // touch: /etc/x: Operation not permitted", ""},
      {"+  touch: /etc/x: Operation not permitted", ""},
      {"  12\ttouch: /etc/x: Operation not permitted", ""},
      {"  want := \"open /etc/x: operation not permitted\"", ""},
      {"Could not resolve host: *.example", ""},
      {"touch: cannot touch '/h/\x1b[2Jx': Read-only file system", ""},
  };
  for (const auto& entry : cases) {
    CAPTURE(entry.first);
    CHECK(denials_of(learn("make", entry.first, Sandboxed::yes)) == entry.second);
  }
}

TEST_CASE("an error is a denial only where a sandbox can have caused it") {
  const auto* read_only = "touch: cannot touch '/h/x': Read-only file system";
  CHECK_FALSE(learn("make", read_only, Sandboxed::no).sandbox_denied);
  CHECK(learn("make", read_only, Sandboxed::unknown).sandbox_denied);
  CHECK_FALSE(learn("make", "touch: /h/x: Permission denied", Sandboxed::unknown).sandbox_denied);
  CHECK_FALSE(learn("make", "Could not resolve host: a.example", Sandboxed::unknown).sandbox_denied);
  CHECK_FALSE(learn("cd docs && cat errors.md | grep 'a|b'", read_only, Sandboxed::yes, false).sandbox_denied);
  CHECK(learn("make 2>&1 | tail", read_only, Sandboxed::yes, false).sandbox_denied);
  CHECK(denials_of(learn("cd /else && make", "touch: ./x: Read-only file system", Sandboxed::yes)).empty());
}

TEST_CASE("remotes come without credentials") {
  const auto remotes = [](const char* command, const char* output) {
    return text::join(learn(command, output, Sandboxed::no).remote_urls, " ");
  };
  CHECK(remotes("git push", "To https://me:secret@git.example/a/b.git?token=x\n") == "https://git.example/a/b.git");
  CHECK(remotes("git pull", "From git.example:a/b\n") == "git@git.example:a/b");
  CHECK(remotes("git remote -v", "origin\tssh://me@git.example:2222/a (fetch)\n") == "ssh://git.example:2222/a");
  CHECK(remotes("git remote get-url origin", "git@git.example:a/b.git\n") == "git@git.example:a/b.git");
  CHECK(remotes("git push", "To /srv/a.git\nTo push, use git.example:a\n").empty());
  CHECK(remotes("make", "To git.example:a/b\n").empty());
}

}  // namespace
}  // namespace sandcast::history
