"""For use in a project's own tests. The tests from `--emit-tests` import this module."""

from collections.abc import Sequence
from pathlib import Path

from tf2migrate.verification import (
    RandomInput,
    Verification,
    VerificationError,
    assert_gradients_match,
)
from tf2migrate.verification.finite_differences import check_repaired
from tf2migrate.verification.judge import replay
from tf2migrate.verification.program import Program, Settings
from tf2migrate.verification.recording import Recording
from tf2migrate.verification.redaction import Secrets, reveal
from tf2migrate.verification.runner import Runner
from tf2migrate.verification.verifier import DEFAULT_TIMEOUT, check_numbers
from tf2migrate.verification.workspace import Tree

__all__ = ["RandomInput", "assert_gradients_match", "check_port"]


def check_port(
    converted: Path,
    entry: str,
    *,
    recording: Path | None,
    args: Sequence[str] = (),
    cwd: str | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Verification:
    """Run the port and judge it by a recording of the original, or else by finite differences.

    A `${TF2MIGRATE_SECRET_...}` in `args` is taken from the environment.
    """
    check_numbers(1, timeout, rtol, atol)
    tree = Tree.locate(converted, entry)
    settings = Settings(reveal(args), timeout=timeout, rtol=rtol, atol=atol, cwd=cwd)
    stored = None if recording is None else _read(recording)
    with Runner() as runner:
        port = Program("converted", tree, None, runner, settings)
        result = check_repaired(port) if stored is None else replay(stored, port)
    return Secrets(settings.args).hide_in(result)


def _read(path: Path) -> Recording:
    try:
        recording = Recording.from_bytes(path.read_bytes(), str(path))
    except OSError as error:
        raise VerificationError(f"cannot read {path}: {error.strerror}") from error
    if "port_options" not in recording.header:
        raise VerificationError(f"{path} was not written by --emit-tests")
    return recording
