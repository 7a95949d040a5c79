"""CPU time of one converted training step, over that of a `compat.v1` Session.

    python benchmarks/step_speed.py [--shapes tiny dense conv sparse] [--rounds 5] [--steps 330]

The forms of programs/timed_steps.py take turns, each in a fresh process with one thread. Cut down
to one shape, it converts to a plain step, with and without `--fast`. Whole, it goes through
`run_step`, as larger programs do. Each form counts with its quickest round, since other
work on the machine only adds time.
"""

import argparse
import ast
import contextlib
import importlib
import io
import multiprocessing
import os
import runpy
import sys
import tempfile
from pathlib import Path

import tf2migrate

PROGRAM = Path(__file__).parent / "programs/timed_steps.py"
SHAPES = ["tiny", "dense", "conv", "sparse"]
THREADS = ("TF_NUM_INTEROP_THREADS", "TF_NUM_INTRAOP_THREADS", "OMP_NUM_THREADS")


def with_one_shape(shape, folder):
    """The program without the branches for the other shapes."""
    tree = ast.parse(PROGRAM.read_text())
    place, branch = next(pair for pair in enumerate(tree.body) if isinstance(pair[1], ast.If))
    body = [branch]
    while isinstance(body[0], ast.If):
        body = body[0].body if repr(shape) in ast.unparse(body[0].test) else body[0].orelse
    tree.body[place : place + 1] = body
    folder.mkdir()
    (folder / PROGRAM.name).write_text(ast.unparse(tree))
    return folder / PROGRAM.name


def converted(script, folder, fast=False):
    (program,) = tf2migrate.convert(script, out=folder, fast=fast).programs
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
        whole = converted(PROGRAM, Path(scratch, "whole"))
        forms = {}
        for shape in options.shapes:
            one = with_one_shape(shape, Path(scratch, shape))
            ports = (converted(one, Path(scratch, f"{shape}-{f}"), f) for f in (False, True))
            forms[shape] = [PROGRAM, *ports, whole]
        tensorflow = importlib.import_module("tensorflow")  # Once, before it has threads to fork.
        tensorflow.get_logger().setLevel("ERROR")
        print("shape   Session µs   default    --fast  run_step")
        for shape in options.shapes:
            rounds = [
                [microseconds(script, shape, options.steps) for script in forms[shape]]
                for _ in range(options.rounds)
            ]
            session, *ports = map(min, zip(*rounds, strict=True))
            ratios = "".join(f"{port / session:10.2f}" for port in ports)
            print(f"{shape:7} {session:10.0f}{ratios}", flush=True)


if __name__ == "__main__":
    main()
