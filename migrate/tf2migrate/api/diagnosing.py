"""`diagnose`, which runs the user's code."""

import os
from collections.abc import Sequence
from pathlib import Path

from tf2migrate.api.job import PathLike
from tf2migrate.progress import Listener
from tf2migrate.source.configuration import load_configuration
from tf2migrate.source.errors import UsageError
from tf2migrate.verification.diagnosis import Diagnosis, diagnose_tree
from tf2migrate.verification.redaction import Secrets
from tf2migrate.verification.verifier import DEFAULT_TIMEOUT, check_numbers
from tf2migrate.verification.workspace import Tree


def diagnose(
    entry: PathLike,
    *,
    root: PathLike | None = None,
    args: Sequence[str] | None = None,
    cwd: str | None = None,
    steps: int = 3,
    python: PathLike | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Listener | None = None,
) -> Diagnosis:
    """Run `steps` steps of a TF2 script, and report gradients that are None, zero or not finite.

    `root` is the tree to put on the module path; by default, the script's folder.
    """
    check_numbers(steps, timeout, None, None)
    script = Path(os.path.abspath(entry))
    if not script.is_file() or script.suffix != ".py":
        raise UsageError(
            f"{os.fspath(entry)} is not a Python script. Name the program's main file."
        )
    folder = script.parent if root is None else Path(os.path.abspath(root))
    tree = Tree.locate(folder, os.path.relpath(script, folder))
    configured = load_configuration(folder).entry(tree.entry)
    args = configured.args if args is None else args
    diagnosis = diagnose_tree(
        tree,
        args,
        configured.cwd if cwd is None else cwd,
        steps,
        None if python is None else os.fspath(python),
        timeout,
        progress,
    )
    return Secrets(args).hide_in(diagnosis)
