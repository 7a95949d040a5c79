"""Converts random TF1 programs and compares what each prints before and after.

    python benchmarks/fuzz.py --count 2000 --out build/fuzz [--shrink]

Originals run on the TF 1.15 that TF1_PYTHON names, or else on `compat.v1`. Programs that do not
come out the same are saved under --out, each with its verdict.
"""

import argparse
import sys
from collections import Counter, defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from fuzz import FAMILIES
from fuzz.trials import judge, polished_up_to, shrink
from tf2migrate.plan.plan import Style


def save(folder, files, verdict):
    for path, text in (files | {"verdict.txt": f"{verdict.kind}\n{verdict.details}\n"}).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("seeds", type=int, nargs="*", help="these seeds instead of a range")
    parser.add_argument("--family", choices=FAMILIES, default="spellings")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--out", type=Path, default=Path("build/fuzz"))
    parser.add_argument("--shrink", action="store_true", help="the first failure of each cause")
    parser.add_argument("--no-run", action="store_true", help="only find crashes and refusals")
    parser.add_argument(
        "--style", choices=[style.name.lower() for style in Style], default="parameters"
    )
    options = parser.parse_args()
    polished_up_to(Style[options.style.upper()]).start()

    counts, seeds_of = Counter(), defaultdict(list)
    for seed in options.seeds or range(options.first, options.first + options.count):
        files = FAMILIES[options.family](seed)
        verdict = judge(files, run=not options.no_run)
        counts[verdict.kind] += 1
        if verdict.kind in ("same", "converted"):
            continue
        print(seed, verdict.kind, verdict.cause, file=sys.stderr, flush=True)
        is_new = verdict.kind == "wrong" or verdict not in seeds_of
        seeds_of[verdict].append(seed)
        if options.shrink and is_new and verdict.kind != "invalid":
            files = shrink(files, verdict)
            verdict = judge(files)
        save(options.out / str(seed), files, verdict)
    for verdict, seeds in sorted(seeds_of.items(), key=lambda item: (item[0].kind, -len(item[1]))):
        print(f"{verdict.kind} x{len(seeds)} {verdict.cause} (seeds {seeds[:8]})")
    print(", ".join(f"{count} {kind}" for kind, count in counts.most_common()))
    return any(counts[kind] for kind in ("wrong", "broken", "crash"))


if __name__ == "__main__":
    sys.exit(main())
