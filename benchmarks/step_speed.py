"""CPU time of one converted training step, over that of a `compat.v1` Session.

    python benchmarks/step_speed.py [--shapes tiny dense conv sparse] [--rounds 5] [--steps 330]

The forms of programs/timed_steps.py take turns, each in a fresh process with one thread. The last
is left unpolished, as larger programs are, so that it goes through `run_step`. A ratio is the
median over the rounds.
"""

import argparse
import contextlib
import importlib
import io
import multiprocessing
import os
import runpy
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import tf2migrate
from tf2migrate.engine import attempt
from tf2migrate.plan.plan import Style

PROGRAM = Path(__file__).parent / "programs/timed_steps.py"
SHAPES = ["tiny", "dense", "conv", "sparse"]
THREADS = ("TF_NUM_INTEROP_THREADS", "TF_NUM_INTRAOP_THREADS", "OMP_NUM_THREADS")


def converted(folder, fast=False, best=Style.PARAMETERS):
    with mock.patch.object(attempt, "make_plan", partial(attempt.make_plan, best=best)):
        (program,) = tf2migrate.convert(PROGRAM, out=folder, fast=fast).programs
    if program.status is not tf2migrate.Status.CONVERTED:
        sys.exit(f"{PROGRAM} was not converted: {program.findings}")
    return folder / PROGRAM.name


def run_script(script, shape, steps):
    sys.path.insert(0, str(script.parent))
    sys.argv = [str(script), shape, str(steps)]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        runpy.run_path(str(script), run_name="__main__")
    return float(printed.getvalue())


def microseconds(script, shape, steps):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(run_script, (script, shape, steps))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=330)
    options = parser.parse_args()
    os.environ.update(dict.fromkeys(THREADS, "1"))
    with tempfile.TemporaryDirectory() as scratch:
        forms = [
            PROGRAM,
            converted(Path(scratch, "default")),
            converted(Path(scratch, "fast"), fast=True),
            converted(Path(scratch, "names"), best=Style.NAMES),
        ]
        tensorflow = importlib.import_module("tensorflow")  # Once, before it has threads to fork.
        tensorflow.get_logger().setLevel("ERROR")
        print("shape   Session µs   default (range)     --fast (range)     run_step (range)")
        for shape in options.shapes:
            rounds = [
                [microseconds(script, shape, options.steps) for script in forms]
                for _ in range(options.rounds)
            ]
            row = f"{shape:7} {statistics.median(times[0] for times in rounds):10.0f}"
            for form in (1, 2, 3):
                ratios = [times[form] / times[0] for times in rounds]
                row += f"   {statistics.median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f})"
            print(row, flush=True)


if __name__ == "__main__":
    main()
