"""Judges each forecast against what happened, and adds the results up."""

from collections import Counter

from state import NORMALISED

HARMLESS = ("works", "degrades")
MISSES = {
    "harm": "differs while called harmless",
    "false alarm": "the same while forecast to break",
    "differs outside": "differs while forecast to run outside the sandbox",
    "harm of apply": "the user's own command differs after apply",
}
# What a client leaves for the policy's sake, whichever commands it runs, counts against the first of them.
LEFT_BY_SESSION = "left by the session"
SHOWN_DIFFERENCES = 8


def judge(verdict, differences):
    if verdict == "unknown":
        return "unknown"
    if verdict in HARMLESS:
        return "harm" if differences else "agrees"
    if verdict == "outside":
        return "differs outside" if differences else "agrees"
    return "agrees" if differences else "false alarm"


def ending(verdict, sandboxed, differences, changed):
    """How a command ended beside its twin. `changed`: it has changed a file or git's state in the sandboxed copy."""
    if not differences:
        return "same"
    if changed:
        return "half done"
    refused = sandboxed.status != 0 and (
        verdict == "blocked" or "guarded" in sandboxed.output.partition("sandcast refused")[2]
    )
    return "stopped on purpose" if refused else "otherwise"


def figures(records):
    measured = [record for record in records if record["by"] == "agent"]
    results = Counter(record["result"] for record in records)
    return {
        "commands": len(measured),
        "agree": results["agrees"],
        "differ_while_harmless": results["harm"],
        "only_left_by_session": sum(
            {item["kind"] for item in r["differences"]} == {LEFT_BY_SESSION} for r in measured if r["result"] == "harm"
        ),
        "sessions_with_clients_own_files": sum(bool(record.get("made_by_client")) for record in measured),
        "false_alarms": results["false alarm"],
        "differ_outside": results["differs outside"],
        "unknown": results["unknown"],
        "unknown_that_differ": sum(bool(r["differences"]) for r in measured if r["result"] == "unknown"),
        "differ": sum(bool(record["differences"]) for record in measured),
        "endings": dict(Counter(record["ending"] for record in measured)),
        "confirmed": sum(record["confirmed"] for record in measured),
        "fail_with_no_sandbox": sum(record["plain"]["status"] != 0 for record in measured),
        "harms_of_apply": results["harm of apply"],
        "agree_share": results["agrees"] / max(len(measured), 1),
        "differ_while_harmless_share": results["harm"] / max(len(measured), 1),
    }


def printable(text):
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def describe_miss(record):
    lines = [f"{record['project']}: {record['command']}", f"  {MISSES[record['result']]}"]
    if record["by"] == "agent":
        denied = ", ".join(f"{need['kind']} {need['target']}" for need in record["denied"])
        lines.append(f"  verdict: {record['verdict']}; denied: {denied or 'nothing'}")
    for item in record["differences"][:SHOWN_DIFFERENCES]:
        lines.append(f"  {item['kind']}: {item['what']}: {item['plain']} plain, {item['sandboxed']} sandboxed"[:300])
    if (more := len(record["differences"]) - SHOWN_DIFFERENCES) > 0:
        lines.append(f"  and {more} more")
    lines += [f"  | {line}"[:200] for line in record["sandboxed"]["output"].splitlines()[-6:]]
    return "\n".join(map(printable, lines))


def describe_figures(client, total):
    return (
        f"{client}: {total['commands']} commands, of which {total['differ']} differ\n"
        f"  the forecast agrees            {total['agree']:4}  {total['agree_share']:.1%}\n"
        f"  differ while called harmless   {total['differ_while_harmless']:4}"
        f"  {total['differ_while_harmless_share']:.1%}"
        f"  ({total['only_left_by_session']} only by what the session left)\n"
        f"  false alarms                   {total['false_alarms']:4}\n"
        f"  differ outside the sandbox     {total['differ_outside']:4}\n"
        f"  unknown                        {total['unknown']:4}  ({total['unknown_that_differ']} differ)\n"
        f"  the user's own that differ     {total['harms_of_apply']:4}  (not among the commands)\n"
        f"  sessions that leave the client's own files  {total['sessions_with_clients_own_files']}\n"
        f"  endings: {', '.join(f'{count} {name}' for name, count in total['endings'].items())};"
        f" {total['confirmed']} were confirmed"
    )


def as_text(results):
    parts = []
    for client, result in results["clients"].items():
        parts += [f"[{client}] {describe_miss(record)}" for record in result["records"] if record["result"] in MISSES]
    parts.append("Normalised:\n" + "\n".join(f"  {line}" for line in NORMALISED))
    parts += [f"Skipped {project}: {reason}" for project, reason in results["skipped"].items()]
    parts += [describe_figures(client, result["figures"]) for client, result in results["clients"].items()]
    return "\n\n".join(parts)
