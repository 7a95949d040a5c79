"""Runs a few steps of a TF2 program in isolation, and explains its bad gradients."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tf2migrate.findings import Finding, Kind, Span
from tf2migrate.progress import Listener, tell
from tf2migrate.verification.result import VerificationError
from tf2migrate.verification.runner import Runner, RunTimeout
from tf2migrate.verification.sandbox import RunStopped, Sandbox, last_line
from tf2migrate.verification.workspace import Tree

_WATCH = Path(__file__).with_name("gradient_watch.py")
_CAUSES = {
    "outside": "This line ran outside the tape that was asked. Run it inside the `with "
    "tf.GradientTape()` block, in every step.",
    "op": "Its path to the loss ends here, at the op {}, which passes no gradient. Leave it out of "
    "the loss, or use a smooth stand-in.",
    "assign": "Its path to the loss ends here, where a value is stored in a variable. Use the "
    "value itself in the forward pass.",
    "numpy": "Its path to the loss ends here, where a tensor becomes a numpy or Python value. Use "
    "TensorFlow ops from here to the loss.",
    "integer": "It holds integers. Start it from a float.",
    "unwatched": "The tape does not watch it. Make it trainable, or call `tape.watch` on it.",
    "dropped": "This is the last value that is computed from it, and the loss does not use it.",
    "unused": "Nothing reads it while the tape records.",
}
_STATES = {
    "zero": "is zero in every step. Look for a saturated or dead unit, a factor of zero, or "
    "weights that all start at zero.",
    "not finite": "is NaN or infinite in step {}. Look for a log, root or division at zero, also "
    "in the branch of `tf.where` that is not taken.",
}


@dataclass(frozen=True)
class Diagnosis:
    """What a few steps showed. `error` is what ended the program early, if anything did."""

    entry: str
    steps: int
    variables: int
    findings: tuple[Finding, ...]
    error: str | None = None

    @property
    def is_healthy(self) -> bool:
        return bool(self.variables) and not self.findings and not self.error


def diagnose_tree(
    tree: Tree,
    args: Sequence[str],
    cwd: str | None,
    steps: int,
    python: str | None,
    timeout: float,
    progress: Listener | None = None,
) -> Diagnosis:
    cwd = os.path.dirname(tree.entry) if cwd is None else cwd
    if not tree.has_folder(cwd):
        raise VerificationError(f"{cwd}: no such folder inside {tree.root}")

    def say(message: str) -> None:
        of_all = f" of {steps}" if message.startswith("step") else ""
        tell(progress, f"{tree.entry}: {message}{of_all}")

    with Runner(python) as runner:
        sandbox = Sandbox(runner, "diagnosed", tree, None, args)
        scratch = sandbox.clear()
        result, log = scratch / "result.json", scratch / "output.txt"
        files = {"script": _WATCH, "job_file": scratch / "job.json", "result": result, "log": log}
        job = {"entry": tree.entry, "cwd": cwd, "args": [*args], "steps": steps}
        job |= {name: str(path) for name, path in files.items()}
        try:
            status, _ = sandbox.run(job, timeout, say)
        except RunTimeout:
            error = f"It did not finish within {timeout:g} s. Allow more time, or fewer steps."
            return Diagnosis(tree.entry, 0, 0, (), error)
        except RunStopped as cause:
            return Diagnosis(tree.entry, 0, 0, (), f"It {cause}")
        if not result.exists():
            error = f"Its process ended with status {status}. {last_line(log)}"
            return Diagnosis(tree.entry, 0, 0, (), error.strip())
        seen = json.loads(result.read_text(encoding="utf-8"))
    count = len({variable["id"] for variable in seen["variables"]})
    findings = tuple(sorted(set(_findings(tree, seen["variables"]))))
    return Diagnosis(tree.entry, seen["steps"], count, findings, seen["error"])


def _findings(tree: Tree, variables: list[dict[str, Any]]) -> Iterator[Finding]:
    # With several losses, it is normal that each reaches only some of the variables.
    trained = {
        v["id"] for v in variables if set(v["states"]) <= {"fine", "zero"} and "fine" in v["states"]
    }
    for variable in variables:
        states, place = variable["states"], variable["place"]
        subject = f"The gradient of `{variable['name']}`"
        if "not finite" in states:
            rule, text = "not-finite", _STATES["not finite"].format(states.index("not finite") + 1)
        elif variable["id"] in trained:
            continue
        elif "none" in states:
            cause, _, op = variable["cause"].partition(" ")
            rule, place = "none", variable["break"] or place
            text = f"is None in {states.count('none')} of {len(states)} steps. "
            text += _CAUSES[cause].format(op)
        else:
            rule, text = "zero", _STATES["zero"]
        path, line = place or (tree.entry, 1)
        yield Finding(
            Span(path, line, 1, line, 1), f"gradient-{rule}", Kind.FAULT, f"{subject} {text}"
        )
