"""CPU time of tf2migrate's commands on trees' Python files, beside `tf_upgrade_v2`.

    python benchmarks/speed.py TREE...
    python benchmarks/speed.py --list programs.json --checkouts FOLDER [--together | --entries]

Each tool runs once for each tree, start-up included. A list has objects with `repo` (OWNER/NAME),
`root`, `dir` and `entry`, and the repositories lie in FOLDER as OWNER+NAME.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import TF2MIGRATE, copy_python_files, measure

SMALL_FILE = Path(__file__).parents[1] / "samples/regression/train.py"
UPGRADE = [Path(sys.executable).with_name("tf_upgrade_v2"), "--intree", "old", "--outtree", "v2"]
COMMANDS = {
    "check": [*TF2MIGRATE, "check", "old"],
    "convert": [*TF2MIGRATE, "convert", "old", "--out", "new"],
    "bridge": [*TF2MIGRATE, "convert", "old", "--out", "bridged", "--bridge", "all"],
    "suggest": [*TF2MIGRATE, "suggest", "old", "--base", "HEAD~"],
}


def start_up(rounds):
    commands = [[*TF2MIGRATE, "check", SMALL_FILE], [sys.executable, "-c", "import tensorflow"]]
    costs = [[measure(command).cpu for command in commands] for _ in range(rounds + 1)]
    check, load = map(statistics.median, zip(*costs[1:], strict=True))  # The first warms up.
    print(f"One small file: {check:.2f} s, {check / load:.3f} of importing TensorFlow ({load:.2f})")


def commit_as_new(folder):
    """Make a branch that adds every file."""
    commit = "-c user.name=benchmark -c user.email=benchmark@localhost commit -qm ."
    for words in ("init -q", f"{commit} --allow-empty", "add .", commit):
        subprocess.run(["git", *words.split()], cwd=folder, check=True)


def costs_on(trees, names):
    with tempfile.TemporaryDirectory() as scratch:
        old = Path(scratch, "old")
        places = [old / f"tree{n}" for n in range(len(trees))] if len(trees) > 1 else [old]
        lines = sum(map(copy_python_files, trees, places))
        upgrade = measure(UPGRADE, scratch).cpu
        if "suggest" in names:
            commit_as_new(old)
        return lines, upgrade, *(measure(COMMANDS[name], scratch).cpu for name in names)


def show(name, lines, upgrade, *costs):
    ours = "".join(f" {cost:7.1f} {cost / upgrade:5.2f}" for cost in costs)
    print(f"{lines:7} {upgrade:8.1f}{ours}  {name}", flush=True)


def compare(groups, names):
    print("  lines  upgrade" + "".join(f" {name:>7} ratio" for name in names))
    rows = []
    for trees in groups:
        rows.append(costs_on(trees, names))
        show(trees[0].name if len(trees) == 1 else f"{len(trees)} trees", *rows[-1])
    show("all", *map(sum, zip(*rows, strict=True)))


def listed_programs(lists, checkouts):
    """Each program's tree, and its entry in that."""
    for program in (row for path in lists for row in json.loads(path.read_text())):
        top = checkouts / program["repo"].replace("/", "+")
        tree = (top / program["root"]).resolve()
        yield tree, os.path.relpath(top / program["dir"] / program["entry"], tree)


def time_entries(programs):
    costs = []
    for tree, entry in programs:
        cost = measure([*TF2MIGRATE, "check", tree, "--entry", entry]).cpu
        costs.append((cost, f"{tree.name}/{entry}"))
        print("{:7.1f} s  {}".format(*costs[-1]), flush=True)
    print("Slowest: {:.1f} s, {}".format(*max(costs)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trees", type=Path, nargs="*")
    parser.add_argument("--list", type=Path, action="append", default=[])
    parser.add_argument("--checkouts", type=Path, default=Path())
    parser.add_argument("--together", action="store_true", help="as one tree: one start-up each")
    parser.add_argument("--entries", action="store_true", help="`check` each listed program alone")
    parser.add_argument("--rounds", type=int, default=0, help="also time a small file, this often")
    parser.add_argument("--only", action="append", choices=COMMANDS)
    options = parser.parse_args()
    programs = list(listed_programs(options.list, options.checkouts))
    trees = list(dict.fromkeys([*options.trees, *(tree for tree, _ in programs)]))
    if not (programs if options.entries else trees):
        parser.error("Give a list, or without --entries a tree.")
    if options.rounds:
        start_up(options.rounds)
    if options.entries:
        time_entries(programs)
    else:
        groups = [trees] if options.together else [[tree] for tree in trees]
        compare(groups, options.only or ["check", "convert"])


if __name__ == "__main__":
    main()
