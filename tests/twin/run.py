"""The twin test: runs each command with no sandbox and under a real client after `sandcast apply`, and compares the
exit status, files and git state with each other and with the verdict of `sandcast inspect`. Linux only.

SANDCAST_BUILD names the build folder. The projects and the sets of commands are model-written; sets.py gives their
format. Exits 0 with no miss, 1 with one, and 2 when the test cannot run.
"""

import argparse
import contextlib
import http.server
import json
import re
import shlex
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))

import isolation
import sets
import summary
import tools
from clients import CLIENTS, MODEL_URL, Server6, serve, why_no_sandbox
from harness import BINARY
from registry import Registry
from session import SESSIONS, SetupError, WaitingModel
from state import CLIENTS_OWN, NORMALISED
from twin import PROJECTS, Twin

OUTPUT_TAIL = 1500
CONFIRMING = "allow --once companion:guarded-files"


def parse_options():
    projects = sorted(file.stem for file in PROJECTS.glob("*.history"))
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--client", action="append", choices=SESSIONS, help="repeatable; all by default")
    add("--project", action="append", choices=projects, help="repeatable; all by default")
    add("--set", default="everyday", help="a name under sets/, or a folder of PROJECT.txt files (default: everyday)")
    add("--seed", type=int, default=1, help="for the random git commands (default: 1)")
    add("--match", type=re.compile, default="", help="measure only commands with this pattern; the rest set the scene")
    add("--apply", type=shlex.split, default=[], metavar="OPTIONS", help="more options, as in --apply='--scope user'")
    add("--control", action="store_true", help="use no sandbox in either copy, to find commands that differ anyway")
    add("--json", type=lambda name: Path(name).resolve(), metavar="FILE", help="also write every result here")
    add("--verbose", action="store_true", help="print each result as it comes")
    return parser.parse_args()


def read_set(options):
    """{project: the lines of its file}, up to the last that can be measured."""
    folder = sets.SETS / options.set if (sets.SETS / options.set).is_dir() else Path(options.set)
    chosen = {}
    for file in sorted(folder.glob("*.txt")):
        if not (PROJECTS / f"{file.stem}.history").exists():
            raise SetupError(f"{file}: name it after a project in {PROJECTS}")
        lines = sets.read(file)
        while lines and not (lines[-1].startswith("@") or options.match.search(lines[-1])):
            lines.pop()
        if lines and file.stem in (options.project or [file.stem]):
            chosen[file.stem] = lines
    if not chosen:
        raise SetupError(f"{folder} has no command to run; check --set, --project and --match")
    return chosen


def measure_step(twin, client, run_sandboxed, step):
    by_user = step.startswith("!")
    command = step.removeprefix("!").strip()
    forecast = {} if by_user else twin.forecast(client, command)
    plain = twin.run_plain(command)
    before = twin.snapshot()
    sandboxed = twin.run_unsandboxed(command) if by_user else run_sandboxed(command)
    # The user agrees, and the agent tries again. The refusal must have left all as it was.
    confirmed = CONFIRMING in sandboxed.output and twin.snapshot() == before
    if confirmed:
        twin.sandcast(*CONFIRMING.split(), "--yes")
        sandboxed = run_sandboxed(command)
    changed = twin.snapshot() != before
    differences = twin.compare(plain, sandboxed)
    if by_user:
        result = "harm of apply" if differences else "same"
    else:
        result = summary.judge(forecast["verdict"], differences)
    return {
        "project": twin.name,
        "command": command,
        "by": "user" if by_user else "agent",
        **forecast,
        "result": result,
        "differences": differences,
        "confirmed": confirmed,
        "ending": summary.ending(forecast.get("verdict"), sandboxed, differences, changed),
        "plain": {"status": plain.status, "output": plain.output[-OUTPUT_TAIL:]},
        "sandboxed": {"status": sandboxed.status, "output": sandboxed.output[-OUTPUT_TAIL:]},
    }


def measure_steps(twin, client, session, lines, options):
    run_sandboxed = session.run if session else twin.run_unsandboxed
    for step in sets.steps(lines, options.seed, twin.run_plain):
        if step.startswith(("& ", "!& ")):
            mark, port, command = step.split(maxsplit=2)
            twin.start_server(port, command, session if mark == "&" else None)
            twin.note_session_start()
        elif options.match.search(step):
            record = measure_step(twin, client, run_sandboxed, step)
            if options.verbose:
                print(summary.printable(f"{client} {twin.name} {record['result']}: {step}"), file=sys.stderr)
            yield record
        elif step.startswith("!"):
            twin.compare(twin.run_plain(step[1:]), twin.run_unsandboxed(step[1:]))
        else:
            twin.run_plain(step)
            twin.bring_in_step()


def start_session(twin, client, restarts_left=2):
    with contextlib.ExitStack() as unless_kept:
        session = unless_kept.enter_context(contextlib.closing(SESSIONS[client](twin.cwd, twin.env)))
        # A config that the client discards fails open, and every command would then look harmless.
        probe = twin.user.scratch / "outside-the-home"
        session.run(f"touch {probe}")
        if probe.exists():
            raise SetupError(f"{client} runs {twin.name} with no sandbox")
        twin.note_session_start()
        # Codex's race at start-up leaves placeholders now and then. Those that a config causes come back, and count.
        if not (restarts_left and twin.has_placeholders_from_the_start()):
            unless_kept.pop_all()
            return session
    print("Codex lost its race at start-up; trying again", file=sys.stderr)
    twin.undo_session_start()
    return start_session(twin, client, restarts_left - 1)


def measure_session(twin, client, lines, options):
    with contextlib.closing(start_session(twin, client)) as session:
        records = list(measure_steps(twin, client, session, lines, options))
        twin.stop_servers()
    first = next((record for record in records if record["by"] == "agent"), None)
    if first:
        left = twin.left_by_session()
        first["made_by_client"] = [item["what"] for item in left if CLIENTS_OWN.fullmatch(item["what"])]
        first["differences"] += [item for item in left if item["what"] not in first["made_by_client"]]

        first["result"] = summary.judge(first["verdict"], first["differences"])
        if first["differences"] and first["ending"] == "same":
            first["ending"] = "otherwise"
    return records


def measure_project(client, project, lines, options, search_path):
    with contextlib.closing(Twin(project, search_path)) as twin:
        twin.set_up(client, options.apply, sets.values(lines, "@before"), sets.values(lines, "@allow"))
        if options.control:
            return list(measure_steps(twin, client, None, lines, options))
        return measure_session(twin, client, lines, options)


def measure(options, chosen):
    search_path = tools.search_path()
    skipped = {project: reason for project in chosen if (reason := tools.why_not(project, search_path))}
    results = {"set": options.set, "seed": options.seed, "normalised": NORMALISED, "skipped": skipped, "clients": {}}
    if len(skipped) == len(chosen):
        raise SetupError("; ".join(f"{project}: {reason}" for project, reason in skipped.items()))
    for client in options.client or SESSIONS:
        records, start = [], time.monotonic()
        for project in (name for name in chosen if name not in skipped):
            records += measure_project(client, project, chosen[project], options, search_path)
        seconds = round(time.monotonic() - start)
        results["clients"][client] = {"figures": summary.figures(records), "seconds": seconds, "records": records}
    return results


def main():
    options = parse_options()
    if reason := why_no_sandbox():
        raise SetupError(reason)
    for program in (BINARY, *(CLIENTS / name for name in options.client or SESSIONS)):
        if not program.exists():
            raise SetupError(f"{program} is missing; run ci/test, or set SANDCAST_BUILD")
    chosen = read_set(options)
    isolation.enter()
    serve(http.server.ThreadingHTTPServer, ("127.0.0.1", int(MODEL_URL.rsplit(":", 1)[1])), WaitingModel)
    serve(Server6, ("::", 80), Registry)
    with contextlib.ExitStack() as stack:
        json_file = options.json and stack.enter_context(options.json.open("w"))
        isolation.replace_tmp()
        results = measure(options, chosen)
        if json_file:
            json.dump(results, json_file, indent=1)
    print(summary.as_text(results))
    records = [record for result in results["clients"].values() for record in result["records"]]
    return int(any(record["result"] in summary.MISSES for record in records))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (SetupError, OSError) as error:
        print(f"twin: {error}", file=sys.stderr)
        sys.exit(2)
