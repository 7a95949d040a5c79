"""Writes the symbol table from the signatures of real TF 1.15 and of the installed TF 2.

    TF1_PYTHON=/path/to/tf1/bin/python python tools/symbols/generate.py

The table maps each public TF1 name to:

    type         module, function, class or constant
    params       TF1's parameters
    canonical    the name that stands for all public aliases of the object, if it is another
    gone         TF2 has nothing under this name
    v2           the TF2 name; absent if none is sound
    same         the TF2 symbol is a drop-in; otherwise arguments move by the next four fields
    v2_params    TF2's parameters; a call that uses one with no place here has no conversion
    rename       old parameter to new parameter
    drop         parameters that can be left out
    defaults     source text to pass for new parameters that the call does not give
    single       parameters that must be one tensor, not a list of shards
    caveat       what else TF2 no longer accepts
    returns      tensor, tensors, sparse, op, python or unknown
    random, stateful, no_gradient

Two keys are not symbols: "format", and "aliases", from private spellings to public names.
"""

import collections
import functools
import inspect
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import survey
import tensorflow as tf
from behaviour import behaviour
from conversions import CONVERSIONS, UNSOUND

TABLE = Path(__file__).parents[2] / "rules/tf2migrate_rules/data/symbols.json"
MISSING = object()


def look_up(root, name):
    try:
        return functools.reduce(getattr, name.split(".")[1:], root)
    except (AttributeError, ImportError):
        return MISSING


def identity(value):
    """TensorFlow wraps some functions once for each export, so compare what is inside."""
    return id(inspect.unwrap(value) if inspect.isroutine(value) else value)


def preferred(names):
    return min(names, key=lambda name: ("experimental" in name, name.count("."), len(name), name))


def binds_alike(old, new):
    """Whether every call that fits the old parameters means the same under the new ones."""
    if old is None or new is None:
        return True
    old, new = ([p.partition("=") for p in side] for side in (old, new))
    added_are_optional = all(equals or name[0] == "*" for name, equals, _ in new[len(old) :])
    return added_are_optional and [p[0] for p in old] == [p[0] for p in new[: len(old)]]


def closest(name, candidates):
    """The same name, else the same last name, else the shortest."""
    if name in candidates:
        return name
    last = name.rpartition(".")[2]
    return preferred([c for c in candidates if c.endswith("." + last)] or candidates)


def counterpart(name, aliases, entry, exported):
    """The fields that say how TF2 spells the symbol."""
    if re.fullmatch(UNSOUND, name, re.VERBOSE) or (entry.get("op") or {}).get("references"):
        return {}
    old = look_up(tf.compat.v1, name)
    if entry["type"] in ("module", "constant"):
        if look_up(tf, name) is not MISSING:
            return {"v2": name, "same": True}
        last = "." + name.rpartition(".")[2]
        moved = [other for other in exported.get(id(old), []) if other.endswith(last)]
        return {"v2": preferred(moved), "same": True} if moved else {}
    reviewed = next((CONVERSIONS[alias] for alias in aliases if alias in CONVERSIONS), None)
    if reviewed:
        kept = [alias for alias in aliases if look_up(tf, alias) is not MISSING]
        v2 = reviewed["v2"] or closest(name, kept)
        moves = {key: value for key, value in reviewed.items() if value}
        return moves | {"v2": v2, "v2_params": survey.parameters(look_up(tf, v2))}
    if ".raw_ops." in name:
        candidates = [name] if look_up(tf, name) is not MISSING else []
    else:
        candidates = [other for other in exported.get(identity(old), []) if "raw_ops" not in other]
    if not candidates:
        return {}
    v2 = closest(name, candidates)
    new = survey.parameters(look_up(tf, v2))
    if ".raw_ops." in name or entry["type"] == "class" or binds_alike(entry["params"], new):
        return {"v2": v2, "same": True}
    return {"v2": v2, "v2_params": new}


def build(old):
    exported = collections.defaultdict(list)
    for name, value in survey.walk(tf):
        if ".experimental.numpy" not in name:
            exported[identity(value)].append(name)
    groups = collections.defaultdict(list)
    for name, entry in old["symbols"].items():
        groups[entry.get("identity", name)].append(name)
    table = {}
    for name, entry in sorted(old["symbols"].items()):
        aliases = groups[entry.get("identity", name)]
        row = {"type": entry["type"]}
        if "params" in entry:
            row["params"] = ["*args", "**kwargs"] if entry["params"] is None else entry["params"]
        own = [alias for alias in aliases if alias.endswith(f".{entry.get('defined_as')}")]
        if (canonical := preferred(own or aliases)) != name:
            row["canonical"] = canonical
        row |= counterpart(name, aliases, entry, exported)
        if look_up(tf, name) is MISSING:
            row["gone"] = True
        if entry["type"] == "function":
            row |= behaviour(aliases, entry)
        table[name] = row
    if unknown := CONVERSIONS.keys() - table.keys():
        raise SystemExit(f"Not in TF1: {sorted(unknown)}")
    return table


def lines(mapping):
    compact = functools.partial(json.dumps, separators=(",", ":"))
    return ",\n".join(f"{compact(key)}:{compact(value)}" for key, value in mapping.items())


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tf1.json")
        subprocess.run([os.environ["TF1_PYTHON"], survey.__file__, path], check=True)
        old = json.loads(path.read_text())
    header = {"format": {"version": 1, "tf1": old["version"], "tf2": tf.__version__}}
    aliases = lines(dict(sorted(old["aliases"].items())))
    TABLE.write_text(f'{{{lines(header | build(old))},\n"aliases":{{\n{aliases}\n}}}}\n')


if __name__ == "__main__":
    main()
