"""CPU time of `check` and `convert` on some trees' Python files, beside `tf_upgrade_v2`.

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


def start_up(rounds):
    commands = [[*TF2MIGRATE, "check", SMALL_FILE], [sys.executable, "-c", "import tensorflow"]]
    costs = [[measure(command).cpu for command in commands] for _ in range(rounds + 1)]
    check, load = map(statistics.median, zip(*costs[1:], strict=True))  # The first warms up.
    print(f"One small file: {check:.2f} s, {check / load:.3f} of importing TensorFlow ({load:.2f})")


def costs_on(tree):
    with tempfile.TemporaryDirectory() as scratch:
        lines = copy_python_files(tree, Path(scratch, "old"))
        return lines, *(measure(command, scratch).cpu for command in (UPGRADE, CHECK, CONVERT))


def show(name, lines, upgrade, check, convert):
    print(
        f"{lines:7} {upgrade:8.1f} {check:7.1f} {check / upgrade:5.2f} "
        f"{convert:7.1f} {convert / upgrade:5.2f}  {name}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trees", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=5, help="for the small file")
    options = parser.parse_args()
    if options.rounds:
        start_up(options.rounds)
    print("  lines  upgrade   check ratio convert ratio")
    rows = []
    for tree in options.trees:
        rows.append(costs_on(tree))
        show(tree.name, *rows[-1])
    show("all", *map(sum, zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
