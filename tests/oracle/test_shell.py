"""Generated scripts give the same words here as in real bash and in shfmt.

The scripts use only builtins and `show`, a function that prints its folder and arguments, and run in a scratch folder.
"""

import random
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from compare_shfmt import EXPANSION, compare, dump

SETUP = "x='a b'; y=/d/e.tar.gz; z=; n=3; s='p:q::r'; arr=(one 'two 2' three); unset u; set -- p 'q r'\n"
SHOW = """exec 3>&1; show() { printf '%s\\0' "$PWD" "$@" $'\\n.' >&3; }\n"""
PARAMETERS = """
    ${x} ${y} ${z} ${u} ${n} $1 $2 $3 $# ${#x} ${u:-d} ${z-d} ${z:-$x} ${x:+"$y"} ${u+set} ${y%.*} ${y%%.*} ${y#*/}
    ${y##*/} ${y/e/E} ${y//./_} ${y/#\\/d/r} ${y/%gz/xz} ${y:1:3} ${y:(-2)} ${x//[[:space:]]/-} ${arr[1]} ${arr[n-1]}
    ${#arr[@]} $((n*2+1)) $((n>2?7:8)) $((n<<2|1)) $((-n%2)) $((n+=1)) $(echo\x02$x) `echo\x02k` $(pwd)
    $(printf\x02'%s-%03d'\x02w\x02$n) $(cd\x02/;pwd) ${y%"$z"z} ${s}
"""
WHOLE_WORDS = [
    '"$@"',
    "$@",
    '"$*"',
    '"${arr[@]}"',
    "${arr[*]}",
    '"${arr[@]:1}"',
    '"${@:2}"',
    '"<$@>"',
    "~",
    "~/h",
    "k=~/h",
]
TEXTS = ["w", "-", "a/b", "''", '""', "'q $x'", r"\ ", r"\$x", r'"\"\a"', r"$'\t\x41'", "{1..3}", "{a,b{c,d}}", "{,e}"]
TEXTS += ["*.txt", "sub/?", "'*'", "[ab].txt", "=", "\\\nw"]
TESTS = [
    '[ -n "$z" ]',
    '[ "$n" -ge 3 ]',
    "[[ $y == *.gz ]]",
    '[[ $x != "a b" || -d / ]]',
    "((n % 2))",
    "true",
    "! true",
]
TESTS += ["[ -f a.txt ]", "test -d sub"]


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def piece(self):
        parameter = self.random.choice(PARAMETERS.split()).replace("\x02", " ")
        return self.random.choice([parameter, f'"{parameter}"', self.random.choice(TEXTS)])

    def word(self):
        if self.random.random() < 0.15:
            return self.random.choice(WHOLE_WORDS)
        return "".join(self.piece() for _ in range(self.random.randint(1, 3)))

    def words(self):
        return " ".join(self.word() for _ in range(self.random.randint(1, 3)))

    def statement(self, depth=0):
        pick = self.random.choice
        if depth == 2 or self.random.random() < 0.3:
            return f"show {self.words()}"
        first, second = self.statement(depth + 1), self.statement(depth + 1)
        return pick([
            f"{first}; {second}",
            f"z={self.piece()}; {first}",
            f"arr+=({self.word()}); {first}",
            f"(cd sub 2>&- || :; {first}); {second}" if depth == 0 else f"( {first} )",
            f"( IFS=:; {first} )",
            f"{pick(TESTS)} {pick(['&&', '||'])} {{ {first}; }}; {second}",
            f"if {pick(TESTS)}; then {first}; elif {pick(TESTS)}; then :; else {second}; fi",
            f'for i in 1 {self.piece()}; do show "$i"; {pick(TESTS)} && {pick(["break", "continue"])}; {first}; done',
            f"for ((j{depth} = 0; j{depth} < 2; j{depth}++)); do {first}; done",
            f'case "$y" in *.zip | x) {first};; /d/*) {second};; esac',
            f"f{depth}() {{ local x=$1; shift; {first}; return; show never; }}; f{depth} l {self.word()}; {second}",
            f'while read -r a b; do show "$a" "$b"; done <<E\n 1 $x  2 \n$y\nE\n{first}',
            f"""IFS=: read -r a b c <<< "$s"; eval 'show "$a" "$b"' "'$c'"; {first}""",
        ])  # fmt: skip


SCRIPTS = [SETUP + Generator(seed).statement() for seed in range(400)]


class OtherImplementations(unittest.TestCase):
    def test_bash_runs_the_same_words_in_the_same_folders(self):
        version = subprocess.run(["bash", "-c", "echo $BASH_VERSINFO"], capture_output=True, text=True).stdout
        if int(version) < 5:
            self.skipTest("needs bash 5; older ones split some words differently")
        folder = Path(tempfile.mkdtemp()).resolve()
        self.addCleanup(shutil.rmtree, folder)
        (folder / "sub").mkdir()
        for name in ("a.txt", "b.txt", "sub/c"):
            (folder / name).touch()
        options = {"cwd": folder, "env": {"HOME": "/home/dev", "LC_ALL": "C"}}
        # As far as the shell layer knows, `show` could change any file, whereas `:` cannot.
        evaluations = dump("run", [script.replace("show", ": show") for script in SCRIPTS], **options)
        compared = 0
        for script, evaluation in zip(SCRIPTS, evaluations, strict=True):
            shown = [each for each in evaluation["invocations"] if each["argv"][:2] == [":", "show"]]
            ours = [[each["cwd"], *each["argv"][2:]] for each in shown]
            if any(each["conditional"] for each in shown) or any(EXPANSION in word for row in ours for word in row):
                continue
            compared += 1
            command = [shutil.which("bash"), "--norc", "-c", SHOW + script]
            output = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options).stdout
            with self.subTest(script=script.removeprefix(SETUP)):
                self.assertEqual(evaluation["unknowns"], [])
                self.assertEqual(ours, [row.split("\0") for row in output.split("\0\n.\0")[:-1]])
        self.assertGreater(compared, 0.85 * len(SCRIPTS))

    @unittest.skipUnless(shutil.which("shfmt"), "shfmt is not installed")
    def test_shfmt_reads_the_same_words(self):
        differing, refused, _ = compare(SCRIPTS[:150])
        self.assertEqual(differing, [])
        self.assertEqual(refused, [])
