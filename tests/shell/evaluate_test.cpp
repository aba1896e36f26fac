#include "shell/support.hpp"

namespace sandcast::shell::test {
namespace {

Machine furnished() {
  Machine machine;
  machine.site.environment = {{"PATH", "/usr/bin:/bin"},
                              {"EDITOR", "vi"},
                              {"GH_TOKEN", "hunter2"},
                              {"DATABASE_URL", "postgres://dev:hunter2@db.example/app"}};
  for (const auto* name : {"src/a.txt", "src/b.txt", "src/.hidden.txt", "src/c d.js", "lib/x/m.h"}) {
    machine.disk.put_file(machine.site.workspace + "/" + name, "");
  }
  machine.disk.put_file("/bin/jq", "");
  machine.disk.put_file("/home/dev/project/.outdir", "/mnt/data\r\n");
  machine.disk.put_file("/home/dev/project/list", "a 1\nb 2 3\n");
  machine.disk.put_file("/home/dev/project/.env", "OUT=hunter2\n");
  machine.disk.put_file("/home/dev/project/api-token", "hunter2\n");
  machine.disk.put_file("/home/dev/project/lib.sh", "D=/opt/$1\nAPI_KEY=hunter2\nf() { g $D; }\nreturn\nh\n");
  machine.disk.put_file("/home/dev/.config/tool/hosts", "hunter2\n");
  machine.disk.put_symlink("/home/dev/project/settings", ".env");
  machine.disk.put_symlink("/home/dev/project/link", "/mnt/real");
  return machine;
}

// The invocations for which `flag` is set, by their first word.
std::string flagged(std::string_view command, bool Invocation::*flag) {
  std::string names;
  for (const auto& invocation : Machine().evaluate(command).invocations) {
    if (invocation.*flag) names += invocation.argv.at(0).text;
  }
  return names;
}

}  // namespace

TEST_CASE("words expand") {
  check_last(
      furnished(),
      {
          {R"(a 'b c' "d e" f\ g '' $'\x41\t\'')", "a,b c,d e,f g,,A\t'"},
          {"a ~ ~/b '~' \"~/c\" x~ P=~/d --p=~/e ~other", "a,/home/dev,/home/dev/b,~,~/c,x~,P=/home/dev/d,--p=~/e,?"},
          {"x='b  c'; a $x \"$x\" $EDITOR $nobody/d", "a,b,c,b  c,vi,?/d"},
          {"a $XDG_CACHE_HOME ${XDG_DATA_HOME:-/d} ${u:-$HOME} ${u:+x} $TMPDIR",
           "a,/home/dev/.cache,/d,/home/dev,?,/tmp/TMPDIR"},
          {"x=$(b); a ${x:-c} ${x%.txt} ${#x}", "a,?,?,?"},
          {": ${x:=b}; a $x", "a,b"},
          {"set -- $u; a $2/b $#", "a,?/b,?"},
          {"f=/d/in.tar.gz; a ${f%.*} ${f%%.*} ${f##*/} ${f/in/out} ${f:1:1} ${f^^}",
           "a,/d/in.tar,/d/in,in.tar.gz,/d/out.tar.gz,d,/D/IN.TAR.GZ"},
          {"x=(b 'c d'); x+=(e); a \"${x[@]}\" ${#x[@]} ${x[-1]} $x", "a,b,c d,e,3,e,b"},
          {"x=(b $(c)); a ${#x[@]} \"${x[@]}\"", "a,?,b,?"},
          {"declare -A m=([k]=v); m[j]=w; a ${m[k]} ${!m[@]}", "a,v,k,j"},
          {"n=3; a $((n * 2 + 1)) $((n++)) $n $((1 / 0)) $((u + 1)) $$", "a,7,3,4,?,?,?"},
          {"a {b,c}{1..2} {08..10} {x} '{y,z}' {}", "a,b1,b2,c1,c2,08,09,10,{x},{y,z},{}"},
          {"a src/*.txt src/*.js */ */x/*.h 'src/*'", "a,src/a.txt,src/b.txt,src/c d.js,lib/,src/,lib/x/m.h,src/*"},
          {"a no/*.txt src/**/*.txt [ x", "a,glob:no/*.txt,glob:src/**/*.txt,[,x"},
          {"for f in no/*.txt; do a \"${f%.txt}.bak\"; done", "a,glob:no/*.bak"},
          {"x=a; unset x; b $x \"$1\" \"$@\"", "b,"},
      });
}

TEST_CASE("the working folder follows cd, within its scope") {
  check_last(furnished(), {
                              {"cd; a", "a @/home/dev"},
                              {"cd ../lib && a > ../f", "a >/home/dev/f @/home/dev/lib"},
                              {"cd /x; cd -; a", "a"},
                              {"(cd /x); cd /y | b; z=$(cd /z); cd /w & a", "a"},
                              {"{ cd /x; }; a", "a @/x"},
                              {"pushd /x; pushd /y; popd; a", "a @/x"},
                              {"builtin cd /x || exit; a $PWD", "a,/x @/x"},
                              {"cd $u; a > f", "a >?/f @?"},
                              {"cd /x/$u; a > ../f", "a >? @/x/?"},
                              {"b || cd src; a", "a @./?"},
                              {"if b; then cd /x; else cd /x; fi; a", "a @/x"},
                          });
}

TEST_CASE("common substitutions have values") {
  Machine machine = furnished();
  check_last(machine,
             {
                 {"a $(pwd) $(dirname /b/c/) $(basename /b/c.d .d) $(whoami) $(uname -s)", "a,.,/b,c,dev,Linux"},
                 {"a $(realpath link/x) $(cd src && pwd) $(printf %s-%02d b 3) $(date)", "a,/mnt/real/x,./src,b-03,?"},
                 {"a $(cd src; git rev-parse --show-toplevel || pwd)", "a,."},
                 {"a $(cat .outdir) $(< .outdir) $(command -v jq)", "a,/mnt/data,/mnt/data,/bin/jq"},
                 {"a $(git rev-parse --git-dir)/hooks $(git rev-parse HEAD)", "a,./.git/hooks,?"},
                 {"printf 'b\\nc' > f; a $(head -1 f) $(head -n 1 f) $(head -2 f)", "a,b,b,?"},
                 {"b; a $(cat .outdir)", "a,?"},
                 {"a $(echo b >/dev/stdout; echo c >&2)", "a,b"},
                 {"echo b > f; echo c >> f; a $(cat f)", "a,b,c"},
                 {"a $(echo b > /dev/null) $(b || echo c)", "a,?"},
                 {"a $(mktemp) $(mktemp -d /tmp/b.XXXX) $(mktemp -p ~)",
                  "a,/tmp/TMPDIR/tmp.XXXXX1,/tmp/b.XXXXX2,/home/dev/tmp.?"},
             });
  machine.site.platform = Platform::macos;
  CHECK_EQ(machine.last("a $(mktemp -d) $(mktemp $TMPDIR/XXX)"),
           "a,/var/folders/user/T/tmp.XXXXX1,/var/folders/TMPDIR/XXXXX2");
}

TEST_CASE("no value comes from a secret") {
  check_last(furnished(), {
                              {"a $GH_TOKEN ${GH_TOKEN:-b} ${GH_TOKEN:0:3} $DATABASE_URL", "a,?,?,?,?"},
                              {"n=GH_TOKEN; a ${!n}", "a,?"},
                              {"a $(cat .env) $(cat api-token) $(< settings) $(cat ~/.config/tool/hosts)", "a,?,?,?,?"},
                              {"set -a; . ./.env; a $OUT", "a,?"},
                              {"source settings", "!script"},
                              {"source lib.sh; a $API_KEY", "a,?"},
                              {"while IFS== read k v; do a $v; done < .env", "maybe a,?"},
                          });
}

TEST_CASE("loops, functions and case run as far as they are known") {
  check_all(furnished(), {
                             {"for d in b ~/c; do a $d; done", "a,b; a,/home/dev/c"},
                             {"for d in $(b); do a $d; done", "b; a,?"},
                             {"for d in /x/{1..300}; do a $d; done", "a,/x/?"},
                             {"for ((i = 0; i < 2; i++)); do a $i; done", "a,0; a,1"},
                             {"for i in 1 2; do a && break; b; done", "a; break; b; a; break; b"},
                             {"for i in 1 2; do continue; a; done; b", "continue; continue; b"},
                             {"while read -r k v; do a \"$v\"; done < list",
                              " <./list; read,-r,k,v; a,1; read,-r,k,v; a,2 3; read,-r,k,v"},
                             {"b | while read l; do a $l; done", "b; read,l; maybe a,?"},
                             {"while true; do sleep 1; done", "true; sleep,1"},
                             {"d=/x; until b; do a $d; d=/y; done", "b; maybe a,/x; maybe b; maybe a,?"},
                             {"f() { local x=$1; shift; a $x \"$@\"; }; x=0; f 1 2 > o; a $x",
                              " >./o; local,x=1; shift; a,1,2; a,0"},
                             {"f() { a; }", ""},
                             {"f() { if b; then x=1; return; fi; x=2; }; f; a $x", "b; maybe return; a,?"},
                             {"case lint in build) a;; l*) b;& x) c;; *) d;; esac", "b; c"},
                             {"case $u in build) a;; *) b;; esac", "maybe a; maybe b"},
                             {"a; exit; b", "a; exit"},
                             {"(exit); exec a; b", "exit; exec,a"},
                             {"eval 'x=1; a' '$x'", "eval,x=1; a,$x; a,1"},
                             {"eval \"$(b)\"", "b; eval,?; !script"},
                             {"trap 'a $x' EXIT; trap b INT; x=1", "trap,a $x,EXIT; trap,b,INT; a,1; maybe b"},
                             {"source lib.sh x; f", "source,lib.sh,x; return; g,/opt/x"},
                             {"source gone.sh", "source,gone.sh; !script"},
                             {". .venv/bin/activate; a $VIRTUAL_ENV", ".,.venv/bin/activate; a,./.venv"},
                             {"echo a > s; . s", "echo,a >./s; .,s; a"},
                             {"{ a; b; } >> f 2>&1", " >>./f; a; b"},
                         });
}

TEST_CASE("tests on the disk are decided only while it is current") {
  Machine machine = furnished();
  check_last(machine, {
                          {"[ -f list ] || a", "[,-f,list,]"},
                          {"[[ ! -d src || -e gone ]] || a", "a"},
                          {"command -v jq >/dev/null || a", "command,-v,jq >/dev/null"},
                          {"command -v yq || a", "a"},
                          {"b; command -v yq || a", "maybe a"},
                          {"touch gone; [ -f gone ] && a", "maybe a"},
                          {"mkdir -p gone/x; [ -d gone ] && a", "maybe a"},
                          {"rm -r src; [ -f src/a.txt ] || a", "maybe a"},
                          {"touch link/x; [ -f /mnt/real/x ] && a", "maybe a"},
                          {"make; [ -f gone ] && a", "maybe a"},
                          {"touch other; [ -f gone ] || a", "a"},
                          {"[ -z \"${CI:-}\" ] && a", "a"},
                          {"[ \"$u\" = x ] && y=1 && a $y", "maybe a,1"},
                          {"echo x > /etc/f || a", "maybe a"},
                      });
  machine.current = false;
  check_last(machine, {
                          {"[ -f list ] || a", "maybe a"},
                          {"command -v jq || a", "maybe a"},
                          {"[ -z \"${CI:-}\" ] && a", "maybe a"},
                          {"a $(cat .outdir)", "a,?"},
                          {"[ 1 -lt 2 ] && a", "a"},
                      });
  machine.site.on_disk = false;
  CHECK_EQ(machine.last("a src/*.txt"), "a,glob:src/*.txt");
}

TEST_CASE("the environment holds what was exported or put in front") {
  const auto environment = [](std::string_view command) {
    const Evaluation evaluation = furnished().evaluate(command);
    std::string listed;
    for (const auto& [name, word] : evaluation.invocations.back().environment) listed += name + "=" + shown(word) + " ";
    return listed;
  };
  CHECK_EQ(environment("A=1; export B='x y'; C=~/c:~/d a"), "B=x y C=/home/dev/c:/home/dev/d ");
  CHECK_EQ(environment("A=1 b; (export B=1); a"), "");
  CHECK_EQ(environment("set -a; A=1; set +a; B=2; a"), "A=1 ");
  CHECK_EQ(environment("export A; A=1; export B=2; unset B EDITOR; a"), "A=1 EDITOR= ");
  CHECK_EQ(environment("PATH=/x:$PATH; a"), "PATH=/x:/usr/bin:/bin ");
  CHECK_EQ(environment("f() { a; }; A=1 f"), "A=1 ");
}

TEST_CASE("an enclosing command supplies arguments and variables") {
  const Machine machine;
  const Scope scope{.site = &machine.site,
                    .disk = &machine.disk,
                    .cwd = {"/w"},
                    .environment = {{"A", {"1"}}},
                    .arguments = {{"bin/run"}, {"x"}}};
  const auto last = evaluate("a $(dirname $0) $1 $# $A", scope).invocations.back();
  CHECK(last.argv == std::vector<Word>{{"a"}, {"bin"}, {"x"}, {"1"}, {"1"}});
  CHECK(last.environment == scope.environment);
}

TEST_CASE("invocations say how they are connected") {
  const auto all = Machine().evaluate("echo x | a $(b | c) <(d); e <<E\n$HOME\nE\nf <<< y").invocations;
  REQUIRE_EQ(all.size(), 7);
  CHECK_EQ(all[4].input->text, "x\n");
  CHECK_EQ(all[4].pipeline, all[0].pipeline);
  CHECK_EQ(all[4].stage, 1);
  CHECK_GT(all[1].pipeline, all[0].pipeline);
  CHECK_EQ(all[3].pipeline, 0);
  for (const int feeder : {1, 2, 3}) CHECK_EQ(all[feeder].substituted_into, 4);
  CHECK_EQ(all[4].substituted_into, -1);
  CHECK_EQ(all[5].input->text, "/home/dev\n");
  CHECK(all[5].here_document);
  CHECK_EQ(all[6].input->text, "y\n");

  CHECK_EQ(flagged("a && b & c", &Invocation::background), "ab");
  CHECK_EQ(flagged("a && b || c; ! d; if e; then f; fi; g", &Invocation::tolerated), "abde");
  CHECK_EQ(flagged("a || exit 1; b || { c; exit 2; }; if ! d; then exit 1; fi; e || exit 0", &Invocation::tolerated),
           "e");
  CHECK_EQ(flagged("a && b || c; grep x && d", &Invocation::conditional), "cd");
}

}  // namespace sandcast::shell::test
