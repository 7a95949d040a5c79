"""Verifies many converted programs, and reports the verdicts and their cost.

    python benchmarks/verify_programs.py LIST.json [--only REGEX] [--tf1-python PYTHON]

Each row of the list has a `name`, the folders `original` and `converted`, an `entry`, and perhaps
`args` and `cwd`. All share two interpreters, so the times leave out the imports of TensorFlow,
which are given apart. Times are processor seconds, summed over all processes. Needs Linux.
"""

import argparse
import contextlib
import json
import os
import re
import statistics
import sys
from collections import Counter
from pathlib import Path

from tf2migrate.api.verifying import interpreters_at, verify_on


def processor_seconds(pid="self"):
    """Of a process, its living descendants, and those that they have waited for."""
    total = 0.0
    with contextlib.suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        total += sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(map(processor_seconds, children.read_text().split()))
    return total


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("programs", type=Path)
    parser.add_argument("--only", default="", help="a pattern for the names")
    parser.add_argument("--python")
    parser.add_argument("--tf1-python")
    parser.add_argument("--timeout", type=float, default=300)
    options = parser.parse_args()
    rows = json.loads(options.programs.read_text())
    rows = [row for row in rows if re.search(options.only, row["name"])]
    if not rows:
        parser.error("no program has such a name")

    verdicts, times, ends = Counter(), [], 0
    with interpreters_at(options.python, options.tf1_python) as interpreters:
        interpreters.for_port(), interpreters.for_original(as_tf1=True)
        interpreters.await_ready()
        print(f"both imports: {processor_seconds():.1f} s", flush=True)
        for row in rows:
            start = processor_seconds()
            trees = (options.programs.parent / row[side] for side in ("original", "converted"))
            request = (row["entry"], row.get("args"), row.get("cwd"))
            result = verify_on(interpreters, *trees, *request, timeout=options.timeout)
            times.append(processor_seconds() - start)
            verdicts[str(result.verdict)] += 1
            ends += result.reached_end
            reach = "to the end" if result.reached_end else "in part"
            print(f"{result.verdict:13}{reach:11}{times[-1]:6.1f} s  {row['name']}", flush=True)
            print(f"    {result.summary}", flush=True)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items()))
    print(f"{counts}; {ends} of {len(rows)} followed to their end")
    print(f"median {statistics.median(times):.1f} s, slowest {max(times):.1f} s")
    return int(verdicts["different"] > 0)


if __name__ == "__main__":
    sys.exit(main())
