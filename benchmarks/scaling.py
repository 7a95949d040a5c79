"""Time and memory of `convert` on ever more copies of a tree's Python files.

    python benchmarks/scaling.py TREE --lines 10000 100000 1000000

All sizes run on one core, so that one process holds all the memory. The first runs on all cores
too, and must give the same bytes.
"""

import argparse
import re
import sys
import tempfile
from pathlib import Path

from measuring import TF2MIGRATE, copy_python_files, measure


def converted(scratch, out, one_core):
    cost = measure([*TF2MIGRATE, "convert", "old", "--out", out], scratch, one_core=one_core)
    said = re.sub(r"(?m)^\[\d+ s\] .*\n", "", cost.output)  # Without the lines of progress.
    digests = Path(scratch, out, ".tf2migrate-out.json").read_bytes()
    return cost, (said, digests)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--lines", type=int, nargs="+", default=[10_000, 100_000])
    options = parser.parse_args()
    for size in options.lines:
        with tempfile.TemporaryDirectory() as scratch:
            lines = copies = 0
            while lines < size:
                lines += copy_python_files(options.tree, Path(scratch, "old", f"copy{copies}"))
                copies += 1
            one, result = converted(scratch, "one", one_core=True)
            print(
                f"{lines:9} lines: {one.cpu:7.1f} s, {1e6 * one.cpu / lines:5.0f} µs a line, "
                f"{one.mebibytes:5.0f} MiB",
                flush=True,
            )
            if size == options.lines[0]:
                every, same = converted(scratch, "all", one_core=False)
                if same != result:
                    sys.exit("The output differs on all cores.")
                print(f"On all cores: the same, in {every.wall:.1f} s against {one.wall:.1f}")


if __name__ == "__main__":
    main()
