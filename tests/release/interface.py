"""Describes what a script can rely on (options, JSON keys, values), and finds what a later description has lost."""

import re

JSON_TYPES = {dict: "object", list: "list", str: "string", int: "number", float: "number", bool: "boolean"}
# The keys whose values are names that a script filters on, as opposed to prose or the user's own text.
NAMING_KEYS = {
    *("schema", "id", "portable_id", "ruleId", "code", "kind", "standing", "source", "agent", "action", "result"),
    *("today", "proposed", "verdict", "cause", "recovery", "predicted", "observed", "enforcer", "level", "severity"),
    *("topic", "platform", "platforms[]", "targets[]", "withheld[]", "stale[]", "pruned[]", "kept[]"),
}
NAMING_PATHS = {"targets[].name", "scenario.name", "scenario.requirements[].name", "checked[].target"}
# These ids are the log's own.
CALL_IDS = {"calls[].id", "rules[].examples[].id"}


def rows_under(heading, help_text):
    section = help_text.split(f"\n{heading}:\n")[1].split("\n\n")[0]
    return [" ".join(row.split()) for row in re.split(r"\n(?=  \S)", section)]


def offered_options(help_of):
    """Each command's options. `help_of(*words)` returns what `sandcast WORDS --help` prints."""
    commands = {}
    for command in (row.split()[0] for row in rows_under("Commands", help_of())):
        options = commands[command] = {}
        for row in rows_under("Options", help_of(command)):
            if option := re.match(r"(--[\w-]+)( [A-Z=]{2,} | N )?", row):
                choices = re.search(r"\(([a-z-]+(?:, [a-z-]+)+)\)$", row)
                options[option[1]] = choices[1].split(", ") if choices else "value" if option[2] else "flag"
    return commands


def lost_options(recorded, offered):
    lost = []
    for command, options in recorded.items():
        for option, takes in options.items():
            now = offered.get(command, {}).get(option)
            if isinstance(takes, list) and isinstance(now, list):
                lost += [f"{command} {option} {choice}" for choice in takes if choice not in now]
            elif now != takes and not (isinstance(takes, list) and now == "value"):
                lost.append(f"{command} {option}")
    return lost


def every_option(options):
    """The words that give a command each of its options, with each choice."""
    words = []
    for option, takes in options.items():
        if takes == "flag":
            words.append(option)
        else:
            words += [word for value in (["1"] if takes == "value" else takes) for word in (option, value)]
    return words


def walk(value, path=""):
    yield path, value
    if isinstance(value, dict):
        for key, member in value.items():
            yield from walk(member, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for member in value:
            yield from walk(member, path + "[]")


def describe(documents):
    """The key paths of one kind of output with their types, and the names that they held."""
    found = {}
    for document in documents:
        for path, value in walk(document):
            found.setdefault(path, []).append(value)
    keys, values = {}, {}
    for path in sorted(found.keys() - {""}):
        parent, _, key = path.rpartition(".")
        is_optional = not path.endswith("[]") and len(found[path]) < len(found[parent])
        types = sorted({JSON_TYPES.get(type(value), "null") for value in found[path]})
        keys[path] = ("optional " if is_optional else "") + " or ".join(types)
        is_name = (key in NAMING_KEYS or path in NAMING_PATHS) and path not in CALL_IDS
        if is_name and types in (["string"], ["number"]):
            values[path] = sorted(set(found[path]))
    return {"keys": keys, "values": values}


def lost_json(recorded, now, retired=()):
    """An optional key may become a constant one, but not the reverse."""
    lost = [
        f"{path} was {kind}, and is {now['keys'].get(path, 'missing')}"
        for path, kind in recorded["keys"].items()
        if now["keys"].get(path) not in (kind, kind.removeprefix("optional "))
    ]
    for path, values in recorded["values"].items():
        kept = [*now["values"].get(path, []), *retired]
        lost += [f"{path} is never {value}" for value in values if value not in kept]
    return lost
