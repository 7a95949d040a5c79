"""CPU time of `check`, `convert` and bridging on trees' Python files, beside `tf_upgrade_v2`.

    python benchmarks/speed.py TREE...

Each tool runs once for each tree, start-up included.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from measuring import TF2MIGRATE, copy_python_files, measure

SMALL_FILE = Path(__file__).parents[1] / "samples/regression/train.py"
UPGRADE = [Path(sys.executable).with_name("tf_upgrade_v2"), "--intree", "old", "--outtree", "v2"]
CHECK = [*TF2MIGRATE, "check", "old"]
CONVERT = [*TF2MIGRATE, "convert", "old", "--out", "new"]
BRIDGE = [*TF2MIGRATE, "convert", "old", "--out", "bridged", "--bridge", "all"]
COMMANDS = {"check": CHECK, "convert": CONVERT, "bridge": BRIDGE}


def start_up(rounds):
    commands = [[*TF2MIGRATE, "check", SMALL_FILE], [sys.executable, "-c", "import tensorflow"]]
    costs = [[measure(command).cpu for command in commands] for _ in range(rounds + 1)]
    check, load = map(statistics.median, zip(*costs[1:], strict=True))  # The first warms up.
    print(f"One small file: {check:.2f} s, {check / load:.3f} of importing TensorFlow ({load:.2f})")


def costs_on(tree, names):
    commands = [UPGRADE, *map(COMMANDS.get, names)]
    with tempfile.TemporaryDirectory() as scratch:
        lines = copy_python_files(tree, Path(scratch, "old"))
        return lines, *(measure(command, scratch).cpu for command in commands)


def show(name, lines, upgrade, *costs):
    ours = "".join(f" {cost:7.1f} {cost / upgrade:5.2f}" for cost in costs)
    print(f"{lines:7} {upgrade:8.1f}{ours}  {name}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trees", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=5, help="for the small file")
    parser.add_argument("--only", action="append", choices=COMMANDS)
    options = parser.parse_args()
    names = options.only or list(COMMANDS)
    if options.rounds:
        start_up(options.rounds)
    print("  lines  upgrade" + "".join(f" {name:>7} ratio" for name in names))
    rows = []
    for tree in options.trees:
        rows.append(costs_on(tree, names))
        show(tree.name, *rows[-1])
    show("all", *map(sum, zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
