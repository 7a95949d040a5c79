"""Writes the table of Keras' names, from the signatures of the real releases.

    python tools/keras_tables/generate.py KERAS_2_2_4_PYTHON KERAS_2_3_1_PYTHON

Both have TF 1.15, which gives the third old release. This Python's tf-keras stands for the
`tf.keras` of TF 2.0 to 2.15, and its Keras 3 is the target.
"""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).parent
TABLE = HERE.parents[1] / "rules/tf2migrate_rules/data/keras.json"
INTERNAL = ("engine", "legacy", "saving", "metrics")


def survey(python, *packages):
    command = [python, HERE / "survey.py", *packages]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def aliases_in(names, today):
    """For each name, all the names of its object, with the best known first."""
    groups = defaultdict(list)
    for name, facts in names.items():
        groups[facts["id"]].append(name)

    def rank(name):
        is_own = name.rpartition(".")[2] == names[name]["name"]
        depth = 0 if names[name]["parameters"] is None else 1
        return (
            name not in today,
            name.startswith(INTERNAL),
            abs(name.count(".") - depth),
            not is_own,
            name,
        )

    return {name: sorted(groups[facts["id"]], key=rank) for name, facts in names.items()}


def table_of(old, keras, tf_keras):
    today = tf_keras["names"] | keras["names"]
    names, symbols = {}, {}
    for release, surveyed in old.items():
        for name, aliases in aliases_in(surveyed["names"], today).items():
            known = (names[alias][0] for alias in (name, *aliases) if alias in names)
            symbol = next(known, aliases[0])
            names.setdefault(name, [symbol]).append(release)
            entry = symbols.setdefault(symbol, {"old": {}})
            entry["old"].setdefault(release, surveyed["names"][name]["parameters"])
            last = aliases[0].rpartition(".")[2]
            homes = [*aliases, f"utils.{last}"] if entry["old"][release] is not None else aliases
            if "now" not in entry and (now := next((n for n in homes if n in today), None)):
                entry |= {"now": now, "new": today[now]["parameters"]}
    for symbol, entry in symbols.items():  # Most signatures are the same in several releases.
        grouped = defaultdict(list)
        for release, parameters in entry["old"].items():
            is_needed = "now" in entry or not symbol.startswith(INTERNAL[:3])
            parameters = parameters if is_needed else parameters and []
            grouped[json.dumps(parameters)].append(release)
        entry["old"] = {" ".join(each): json.loads(text) for text, each in grouped.items()}
    members = {}
    for owner, new in keras["members"].items():
        for release, surveyed in old.items():
            for member, parameters in surveyed["members"][owner].items():
                entry = members.setdefault(f"{owner}.{member}", {"old": {}})
                entry["old"][release] = parameters
                entry |= {"now": member, "new": new[member]} if member in new else {}
    roots = {"keras": keras["names"], "tf.keras": tf_keras["names"]}
    homes = {name: " ".join(root for root in roots if name in roots[root]) for name in today}
    names = {name: " ".join(words) for name, words in names.items()}
    return {"names": names, "symbols": symbols, "members": members, "today": homes}


def write(table):
    def section(entries):
        rows = (json.dumps({key: entries[key]}, separators=(",", ":")) for key in sorted(entries))
        return ",\n".join(row[1:-1] for row in rows)

    parts = (f'"{title}":{{\n{section(entries)}\n}}' for title, entries in table.items())
    TABLE.write_text("{" + ",\n".join(parts) + "}\n")


if __name__ == "__main__":
    keras_2_2, keras_2_3 = sys.argv[1:]
    releases = {
        "2.2": survey(keras_2_2, "keras"),
        "2.3": survey(keras_2_3, "keras"),
        "tf1": survey(keras_2_2, "tensorflow.keras", "tensorflow.python.keras"),
        "tf2": survey(sys.executable, "tf_keras"),
    }
    write(table_of(releases, *(survey(sys.executable, p) for p in ("keras", "tensorflow.keras"))))
