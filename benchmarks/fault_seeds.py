"""Seeds faults into TF2 files, one at a time, and counts those that `check` finds at their line.

    python benchmarks/fault_seeds.py FOLDER...

Each kind goes into the first training step of each file that it fits. Nothing is run.
"""

import ast
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from fault_alarms import tape_files

from tf2migrate.engine import convert_project
from tf2migrate.findings import Kind
from tf2migrate.source import Project


@dataclass
class Step:
    """`with ... as tape:`, then `tape.gradient(loss, variables)`, then `apply_gradients`."""

    lines: list[str]
    block: ast.With
    gradient: ast.Assign
    update: ast.Expr
    is_compiled: bool

    @property
    def loss(self):
        return ast.unparse(self.gradient.value.args[0])

    @property
    def optimizer(self):
        return ast.unparse(self.update.value.func.value)

    @property
    def variables(self):
        return ast.unparse(self.gradient.value.args[1])

    def margin(self, statement):
        return self.lines[statement.lineno - 1][: statement.col_offset]

    def spliced(self, start, end, new, causes=None):
        """The text with `new` in place of some lines, and the lines that count as the cause."""
        text = "\n".join([*self.lines[:start], *new, *self.lines[end:]])
        return text, range(start + 1, start + 1 + (causes or len(new)))

    def after(self, statement, line):
        end = statement.end_lineno
        return self.spliced(end, end, [self.margin(statement) + line])

    def instead_of(self, statement, line):
        return self.spliced(
            statement.lineno - 1, statement.end_lineno, [self.margin(statement) + line]
        )

    def outside(self, statements):
        return [
            self.margin(self.block) + line
            for s in statements
            for line in ast.unparse(s).split("\n")
        ]


def first_step(text):
    tree = ast.parse(text)
    for owner in ast.walk(tree):
        body = getattr(owner, "body", None)
        for index, block in enumerate(body if isinstance(body, list) else ()):
            if not isinstance(block, ast.With) or "GradientTape" not in ast.unparse(block.items[0]):
                continue
            gradient = _call_of(body[index + 1 :], ast.Assign, "gradient")
            update = _call_of(body[index + 1 :], ast.Expr, "apply_gradients")
            if gradient and update and len(gradient.value.args) == 2:
                if isinstance(gradient.value.args[0], ast.Name):
                    compiled = "tf.function" in map(
                        ast.unparse, getattr(owner, "decorator_list", ())
                    )
                    return Step(text.split("\n"), block, gradient, update, compiled)
    return None


def _call_of(statements, kind, method):
    calls = (s for s in statements if isinstance(s, kind) and isinstance(s.value, ast.Call))
    return next((s for s in calls if getattr(s.value.func, "attr", "") == method), None)


def mutants(step):
    block, loss, last = step.block, step.loss, step.block.body[-1]
    moved = step.outside(block.body)
    header = step.lines[block.lineno - 1 : block.items[-1].optional_vars.end_lineno]
    rest = [*header, f"{step.margin(last)}{loss} = 1.0 * {loss}"]
    yield (
        "forward before the tape",
        step.spliced(block.lineno - 1, block.end_lineno, moved + rest, len(moved)),
    )
    yield "loss after the tape", step.after(block, f"{loss} = tf.reduce_mean({loss})")
    yield "rounding", step.after(last, f"{loss} = tf.round({loss})")
    yield (
        "cast to integers",
        step.after(last, f"{loss} = tf.cast(tf.cast({loss}, tf.int32), tf.float32)"),
    )
    yield (
        "numpy_function",
        step.after(last, f"{loss} = tf.numpy_function(abs, [{loss}], tf.float32)"),
    )
    yield "numpy", step.after(last, f"{loss} = tf.convert_to_tensor({loss}.numpy())")
    yield "overwritten", step.after(last, f"{loss} = tf.ones([])")
    yield (
        "minimize",
        step.instead_of(step.update, f"{step.optimizer}.minimize({loss}, {step.variables})"),
    )
    if "persistent" not in ast.unparse(block.items[0]):
        yield "tape used twice", step.after(step.gradient, ast.unparse(step.gradient))
    if "tf.function" not in "".join(step.lines):
        line = f"{ast.unparse(step.gradient.targets[0])} = tf.gradients({loss}, {step.variables})"
        yield "eager tf.gradients", step.instead_of(step.gradient, line)
    made = f"{step.optimizer} = tf.keras.optimizers.Adam()"
    yield "optimizer in the step", step.after(step.gradient, made)
    if step.is_compiled:
        yield "frozen print", step.after(step.update, f"print({loss})")


def faults_in(neighbours, name, text):
    conversion = convert_project(Project.from_texts(neighbours | {name: text}), [name], edits=False)
    faults = (f for f in conversion.findings if f.kind is Kind.FAULT and f.span.path == name)
    return [fault for fault in faults if fault.rule != "repair-optimizer-arguments"]


def main(folders):
    seeded, found, files = Counter(), Counter(), 0
    for path in (folder / entry for folder in folders for entry in tape_files(folder)):
        text = path.read_text(errors="replace")
        try:
            step = first_step(text) if "import tensorflow as tf" in text else None
        except SyntaxError:
            continue
        near = (
            p for p in path.parent.glob("*.py") if f"{p.stem} " in text or f"{p.stem}\n" in text
        )
        neighbours = {p.name: p.read_text(errors="replace") for p in near}
        if not step or faults_in(neighbours, path.name, text):
            continue
        files += 1
        for kind, (mutant, lines) in mutants(step):
            is_found = any(f.span.line in lines for f in faults_in(neighbours, path.name, mutant))
            seeded[kind] += 1
            found[kind] += is_found
            if not is_found:
                print(f"missed: {kind}, {path}:{lines[0]}", flush=True)
    for kind, count in seeded.items():
        print(f"{found[kind]:4} of {count:4}  {kind}")
    print(f"{found.total():4} of {seeded.total():4}  in {files} files")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
