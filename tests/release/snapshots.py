"""Turns a home into JSON that is free of this machine's paths, and back."""

import hashlib
import os
import stat

# Claude Code names this folder's entries after paths, so a history is kept as its commands.
LOGS = ".claude/projects"
# `run` knows its placeholder files by a time of change in 1980. No other file's time matters.
YEAR_2000 = 946_684_800


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def snapshot(home):
    """Each path in the home with its mode and, for a file, its text."""
    entries = {}
    for path in sorted(home.rglob("*")):
        if path.is_relative_to(home / LOGS):
            continue
        status = path.lstat()
        entry = entries[str(path.relative_to(home))] = {"mode": f"{stat.S_IMODE(status.st_mode):o}"}
        if not path.is_dir():
            # An empty lock file may be unreadable.
            entry["text"] = path.read_bytes().decode() if status.st_size else ""
        if status.st_mtime < YEAR_2000:
            entry["mtime"] = int(status.st_mtime)
    return entries


def restore(home, entries):
    """Makes the home hold just these entries, and its history."""
    for name in reversed(snapshot(home)):
        path = home / name
        if not path.is_dir():
            path.unlink()
        elif not any(path.iterdir()):
            path.rmdir()
    for name, entry in sorted(entries.items()):
        path = home / name
        if "text" in entry:
            path.write_bytes(entry["text"].encode())
        else:
            path.mkdir(exist_ok=True)
        path.chmod(int(entry["mode"], 8))
        if "mtime" in entry:
            os.utime(path, (entry["mtime"], entry["mtime"]))


def pack(snapshots):
    """Keeps of each snapshot what differs from the one before, and each text once."""
    layers, previous, first_seen = [], {}, {}
    for number, entries in enumerate(snapshots):
        layer = dict.fromkeys(sorted(previous.keys() - entries.keys()))
        # A config should carry its text, and the backup refer to it.
        for name in sorted(entries, key=lambda name: "/backups/" in name):
            entry = dict(entries[name])
            if entry == previous.get(name):
                continue
            text = entry.pop("text", None)
            if text and text in first_seen:
                entry["same_as"] = first_seen[text]
            elif text is not None:
                entry["lines"] = text.splitlines(keepends=True)
                first_seen[text] = [number, name]
            layer[name] = entry
        layers.append(layer)
        previous = entries
    return layers


def unpack(layers):
    snapshots, entries = [], {}
    for layer in layers:
        entries = {name: entry for name, entry in entries.items() if name not in layer}
        for name, packed in layer.items():
            if packed is None:
                continue
            entries[name] = {key: packed[key] for key in ("mode", "mtime") if key in packed}
            source = layers[packed["same_as"][0]][packed["same_as"][1]] if "same_as" in packed else packed
            if "lines" in source:
                entries[name]["text"] = "".join(source["lines"])
        snapshots.append(entries)
    return snapshots


def hash_values(hashes, fill):
    """What each placeholder for a hash stands for in the home that `fill` puts in."""
    return {name: sha256(fill(recipe["of"]))[: recipe["digits"]] for name, recipe in hashes.items()}
