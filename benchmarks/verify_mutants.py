"""Breaks correct ports at random, and counts how many of the breaks `verify` catches.

    python benchmarks/verify_mutants.py ORIGINAL CONVERTED [ORIGINAL CONVERTED ...]

Each folder holds a main.py that is short enough to run in full. What a mutant changes, if anything,
is decided apart from the verifier, by verify_truth.py. Needs Linux.
"""

import argparse
import ast
import copy
import functools
import itertools
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from tf2migrate.verification.judge import judge
from tf2migrate.verification.program import Program, Settings
from tf2migrate.verification.runner import Runner
from tf2migrate.verification.workspace import Tree

CHANGED = 1e-3  # Of an array's largest element. Below it, and above ROUNDING, is "slight".
ROUNDING = 1e-5
EARLY_STEPS = 10
UNCHANGED = ("same", "slight")
SAVES = re.compile(r"\b(save|savetxt|write|dump|restore|print)$")
MIX_UPS = {
    "argmax": "argmin",
    "reduce_mean": "reduce_sum",
    "reduce_sum": "reduce_mean",
    "reduce_max": "reduce_min",
    "abs": "square",
    "softmax": "sigmoid",
    "equal": "not_equal",
}
OPPOSITES = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.Eq: ast.Lt, ast.Add: ast.Sub, ast.Mult: ast.Div}
OTHER_DATA = (("test", "train"), ("XT", "X"), ("YT", "Y"))
UPDATES = re.compile(r"assign|apply|scatter_(add|sub|update)|minimize")
ORDERED = (ast.Sub, ast.Div, ast.MatMult, ast.Pow)


class RecordedOnce(Program):
    """The original is the same for every mutant."""

    def record(self, purpose="", **options):
        if options.get("steering"):
            return super().record(purpose, **options)
        known = vars(self).setdefault("known", {})
        if (key := json.dumps(options)) not in known:
            known[key] = super().record(purpose, **options)
        return known[key]


def replacements(module):
    """Yield (kind, node, what takes its place) for each possible mutation."""
    calls = [node for node in ast.walk(module) if isinstance(node, ast.Call)]
    # Another seed for TensorFlow gives other numbers from the same distribution: no fault.
    seeds = [call for call in calls if ast.unparse(call.func).endswith("set_seed")]
    seeds += [word for call in calls for word in call.keywords if word.arg == "seed"]
    skipped = {id(part) for node in seeds for part in ast.walk(node)}
    for node in ast.walk(module):
        name = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
        if id(node) in skipped:
            continue
        if isinstance(node, ast.Constant) and type(node.value) in (int, float):
            value = node.value + 1 if type(node.value) is int else node.value * 1.25 or 0.25
            yield "change a constant", node, ast.Constant(value)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ORDERED):
            yield "swap operands", node, ast.BinOp(node.right, node.op, node.left)
        if name.startswith("tf.") and len(node.args) > 1 and "Spec" not in name:
            swapped = [node.args[1], node.args[0], *node.args[2:]]
            yield "swap operands", node, ast.Call(node.func, swapped, node.keywords)
        if re.fullmatch(r"tf(\.nn|\.math)?\.(?!function|init_scope)[a-z_0-9]+", name):
            yield (
                "cut a gradient",
                node,
                ast.parse(f"tf.stop_gradient({ast.unparse(node)})").body[0].value,
            )
        if isinstance(node, ast.Expr) and UPDATES.search(ast.unparse(node).partition("(")[0]):
            yield "drop an update", node, ast.Pass()
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            if SAVES.search(ast.unparse(node.value.func)):
                yield "drop an output", node, ast.Pass()
        if isinstance(node, ast.Constant) and re.fullmatch(r"\./.*|\w+\.\w+", str(node.value)):
            if isinstance(node.value, str):
                yield (
                    "change a path",
                    node,
                    ast.Constant(re.sub(r"(?=\w)", "x", node.value, count=1)),
                )
        if isinstance(node, ast.Attribute) and node.attr in MIX_UPS:
            yield "mix up functions", node, ast.Attribute(node.value, MIX_UPS[node.attr])
        if isinstance(node, ast.BinOp) and (opposite := OPPOSITES.get(type(node.op))):
            yield "change an operator", node, ast.BinOp(node.left, opposite(), node.right)
        if isinstance(node, ast.Compare) and (opposite := OPPOSITES.get(type(node.ops[0]))):
            yield "change an operator", node, ast.Compare(node.left, [opposite()], node.comparators)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            text = ast.unparse(node)
            if (other := functools.reduce(lambda t, p: t.replace(*p), OTHER_DATA, text)) != text:
                yield "use the training data", node, ast.parse(other).body[0].value


def mutants(converted, rng):
    """Every mutant of a port in random order, the kinds taking turns."""
    kinds = {}
    for path in sorted(converted.rglob("*.py")):
        if path.name == "tf2_support.py":
            continue
        module = ast.parse(path.read_bytes())
        for kind, node, new in replacements(module):
            text = ast.unparse(copy.deepcopy(module, {id(node): new}))
            label = f"{path.name}:{node.lineno} {ast.unparse(node)[:50]} -> {ast.unparse(new)[:50]}"
            kinds.setdefault(kind, []).append((kind, label, path.relative_to(converted), text))
    for each in kinds.values():
        rng.shuffle(each)
    return [mutant for turn in itertools.zip_longest(*kinds.values()) for mutant in turn if mutant]


class Truth:
    def __init__(self):
        script = Path(__file__).with_name("verify_truth.py")
        threads = {"TF_NUM_INTEROP_THREADS": "1", "TF_NUM_INTRAOP_THREADS": "1"}
        self.process = subprocess.Popen(
            [sys.executable, script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env={**os.environ, **threads, "OPENBLAS_NUM_THREADS": "1"},
        )

    def arrays(self, folder):
        """What the program in `folder` computes; None if it fails."""
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch, "truth.npz")
            program = shutil.copytree(folder, Path(scratch, "program"))
            print(f"{program}\t{output}", file=self.process.stdin, flush=True)
            if int(self.process.stdout.readline()):
                return None
            with np.load(output) as file:
                return {name: file[name].astype(float) for name in file.files}


def change(before, after):
    """The largest relative change between two dicts of arrays."""
    if {n: a.shape for n, a in before.items()} != {n: a.shape for n, a in after.items()}:
        return 1.0
    gaps = [np.abs(a - after[n]).max() / (np.abs(a).max() + 1e-6) for n, a in before.items()]
    return np.nan_to_num(gaps, nan=1).max(initial=0)


def parts(arrays):
    def named(*words):
        return {name: array for name, array in arrays.items() if name.startswith(words)}

    return {
        "early training": {name: a[:EARLY_STEPS] for name, a in named("gradient 0").items()},
        "later training": named("gradient", "variable"),
        "printed results": named("printed"),
        "files": named("file"),
    }


def effect(before, after):
    """The first part of the run that changes."""
    if after is None:
        return "fails"
    changes = {name: change(part, parts(after)[name]) for name, part in parts(before).items()}
    slight = "slight" if max(changes.values()) > ROUNDING else "same"
    return next((name for name, size in changes.items() if size > CHANGED), slight)


def try_pair(original, converted, options, runners, truth, counts):
    settings = Settings(timeout=60)
    before = Tree.locate(original, "main.py")
    old = RecordedOnce("original", before, None, runners[0], settings)

    def verify(folder):
        return judge(
            old, Program("converted", Tree.locate(folder, "main.py"), before, runners[1], settings)
        )

    baseline, unbroken = truth.arrays(converted), verify(converted)
    if baseline is None or unbroken.verdict != "equivalent":
        print(f"skipped {converted}: {unbroken.summary}", flush=True)
        return
    running = 0
    for kind, label, path, text in mutants(converted, random.Random(options.seed)):
        if running == options.each:
            break
        with tempfile.TemporaryDirectory() as scratch:
            folder = shutil.copytree(converted, Path(scratch, "mutant"))
            (folder / path).write_text(text, encoding="utf-8")
            outcome = effect(baseline, truth.arrays(folder))
            if outcome == "fails" or outcome in options.skip:  # Failures are too easy to count.
                continue
            result = verify(folder)
        running += 1
        verdict = str(result.verdict)
        counts[outcome, verdict] += 1
        if verdict != ("equivalent" if outcome in UNCHANGED else "different"):
            print(
                f"{outcome}, {verdict}: {kind}, {converted} {label}\n    {result.summary}",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--each", type=int, default=20, help="running mutants for each pair")
    parser.add_argument("--skip", action="append", default=[], help="an effect, such as same")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tf1-python")
    options = parser.parse_args()
    if len(options.folders) % 2:
        parser.error("folders come in pairs")

    counts, truth = Counter(), Truth()
    with Runner(options.tf1_python, as_tf1=True) as old, Runner() as new, truth.process:
        for original, converted in zip(options.folders[::2], options.folders[1::2], strict=True):
            try_pair(original, converted, options, (old, new), truth, counts)
    changing = Counter()
    for (outcome, verdict), number in sorted(counts.items()):
        print(f"{number:5}  {outcome:16} {verdict}")
        changing[verdict == "different"] += number * (outcome not in UNCHANGED)
    print(
        f"{counts.total()} mutants ran; caught {changing[True]} of {changing.total()} that change"
    )
    return int(changing[False] > 0)


if __name__ == "__main__":
    sys.exit(main())
