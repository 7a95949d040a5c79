"""The entry point: checks a request, and has both programs run."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tf2migrate.progress import Listener
from tf2migrate.verification.interpreters import Interpreters
from tf2migrate.verification.redaction import Secrets
from tf2migrate.verification.result import Verification, VerificationError
from tf2migrate.verification.workspace import Tree

DEFAULT_TIMEOUT = 300.0
_TF2_NAMES = re.compile(
    r"GradientTape|tf\.(function|Module|random\.set_seed)|\.numpy\(\)|keras\.(ops|saving)\b"
    r"|utils\.set_random_seed"
)


def verify(
    original: Path,
    converted: Path,
    entry: str,
    interpreters: Interpreters,
    *,
    args: Sequence[str] = (),
    steps: int = 10,
    timeout: float = DEFAULT_TIMEOUT,
    rtol: float | None = None,
    atol: float | None = None,
    cwd: str | None = None,
    repaired: bool = False,
    repaired_fault: Callable[[], str | None] = lambda: None,
    keep_recording: bool = False,
    progress: Listener | None = None,
    stand_ins: tuple[Mapping[str, bytes], Mapping[str, bytes]] = ({}, {}),
    mend: Callable[[], Mapping[str, bytes]] = dict,
) -> Verification:
    """Run both programs to their end and compare them. This runs their code.

    A long training loop is left after `steps` turns.
    `entry` and `cwd` are relative to each tree; `cwd` defaults to the entry's folder. `timeout`
    is in seconds for each run. With `repaired` the original is not run, and the port's gradients
    are checked against finite differences. So they are if the original fails and `repaired_fault`
    names a cause. `keep_recording` keeps what `emit_tests` needs. `stand_ins` are files
    that each side sees in place of its own. `mend` gives more for an original that fails on the
    embedded default.
    """
    check_numbers(steps, timeout, rtol, atol)
    before = Tree.locate(Path(original), entry, stand_ins[0])
    after = Tree.locate(Path(converted), entry, stand_ins[1])
    for tree in (before, after):
        if cwd is not None and not tree.has_folder(cwd):
            raise VerificationError(f"the working folder {cwd} is not a folder inside {tree.root}")

    new = interpreters.for_port()
    old = None if repaired else interpreters.for_original(is_tf1(before))
    # These import numpy, which now overlaps with the children's start.
    from tf2migrate.verification.finite_differences import check_repaired
    from tf2migrate.verification.judge import judge
    from tf2migrate.verification.program import Program, Settings

    settings = Settings(tuple(args), steps, timeout, rtol, atol, cwd, progress)
    port = Program("converted", after, before, new, settings)
    if old is None:
        return Secrets(args).hide_in(check_repaired(port))
    reference = Program("original", before, after, old, settings)

    def on_todays_libraries() -> Program:
        return replace(reference, runner=interpreters.embedded())

    modern, mend = (on_todays_libraries, dict) if interpreters.tf1_python else (None, mend)
    result = judge(reference, port, keep_recording, repaired_fault, modern, mend)
    return Secrets(args).hide_in(result)


def is_tf1(original: Tree) -> bool:
    """An old Keras program may name nothing of TF1's, so it takes a sign of TF2 to be none."""
    return original.uses_tf1 or not _TF2_NAMES.search(original.code)


def check_numbers(steps: int, timeout: float, rtol: float | None, atol: float | None) -> None:
    if steps < 1:
        raise VerificationError(f"steps must be at least 1, not {steps}")
    if not timeout > 0:
        raise VerificationError(f"the time limit must be above 0 seconds, not {timeout}")
    for name, value in (("rtol", rtol), ("atol", atol)):
        if value is not None and not 0 <= value < math.inf:
            raise VerificationError(f"{name} must be a finite number from 0 up, not {value}")
