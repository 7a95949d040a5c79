"""Breaks correct ports at random, and counts how many of the breaks `verify` catches.

    python benchmarks/verify_mutants.py ORIGINAL CONVERTED [ORIGINAL CONVERTED ...]

Each folder holds a main.py that ends within 100 steps. Whether a mutant changes a gradient or a
variable is decided apart from the verifier, by verify_truth.py. Needs Linux.
"""

import argparse
import ast
import copy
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
    printing = [call for call in calls if ast.unparse(call.func) == "print"]
    skipped = {id(part) for node in seeds + printing for part in ast.walk(node)}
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


def mutants(converted, rng):
    """Every mutant of a port in random order, the four kinds taking turns."""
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


def effect(before, after):
    if after is None:
        return "fails"
    if {n: a.shape for n, a in before.items()} != {n: a.shape for n, a in after.items()}:
        return "changes"
    gaps = [np.abs(a - after[n]).max() / (np.abs(a).max() + 1e-6) for n, a in before.items()]
    worst = np.nan_to_num(gaps, nan=1).max(initial=0)
    return "changes" if worst > CHANGED else "slight" if worst > ROUNDING else "same"


def try_pair(original, converted, options, runners, truth, counts):
    settings = Settings(steps=100, timeout=60)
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
            if outcome == "fails":  # Too easy to count.
                continue
            result = verify(folder)
        running += 1
        verdict = str(result.verdict)
        if result.differences and result.differences[0].kind == "result":
            verdict = "different result"
        counts[outcome, verdict, kind] += 1
        if (outcome, verdict) not in (("changes", "different"), ("same", "equivalent")):
            print(f"{outcome}, {verdict}: {converted} {label}\n    {result.summary}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--each", type=int, default=20, help="running mutants for each pair")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tf1-python")
    options = parser.parse_args()
    if len(options.folders) % 2:
        parser.error("folders come in pairs")

    counts, truth = Counter(), Truth()
    with Runner(options.tf1_python, as_tf1=True) as old, Runner() as new, truth.process:
        for original, converted in zip(options.folders[::2], options.folders[1::2], strict=True):
            try_pair(original, converted, options, (old, new), truth, counts)
    for (outcome, verdict, kind), number in sorted(counts.items()):
        print(f"{number:5}  {outcome:8} {verdict:17} {kind}")
    changing = Counter()
    for (outcome, verdict, _), number in counts.items():
        changing[verdict.startswith("different")] += number * (outcome == "changes")
    print(
        f"{counts.total()} mutants ran; caught {changing[True]} of {changing.total()} that change"
    )
    return int(changing[False] > 0)


if __name__ == "__main__":
    sys.exit(main())
