"""Compares two model builders on chosen inputs, for programs whose data is out of reach."""

import inspect
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tf2migrate.verification.result import Verdict, Verification, VerificationError
from tf2migrate.verification.runner import Runner
from tf2migrate.verification.verifier import DEFAULT_TIMEOUT, check_numbers
from tf2migrate.verification.workspace import Tree

Builder = str | Callable[..., Any]


@dataclass(frozen=True)
class RandomInput:
    """An input drawn uniformly from [low, high): by default [-1, 1), or 0 and 1 for integers."""

    shape: Sequence[int]
    dtype: str = "float32"
    low: float | None = None
    high: float | None = None


def assert_gradients_match(
    original: Builder,
    ported: Builder,
    inputs: Sequence[Any],
    *,
    seed: int = 0,
    tf1_python: str | None = None,
    python: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    rtol: float | None = None,
    atol: float | None = None,
) -> Verification:
    """Raise AssertionError unless both builders give the same gradients on `inputs`.

    A builder takes one tensor for each input, makes its variables and returns the loss. Name it
    as "path/to/file.py:function", or pass a module-level function. An input is an array or a
    `RandomInput`. Each builder runs in a child process, the original in a TF1 graph.
    """
    import numpy as np

    from tf2migrate.verification.judge import judge
    from tf2migrate.verification.program import Program, Settings

    check_numbers(1, timeout, rtol, atol)
    (before, old_name), (after, new_name) = _locate(original), _locate(ported)
    generator = np.random.default_rng(seed)
    arrays = [_draw(i, generator) if isinstance(i, RandomInput) else np.asarray(i) for i in inputs]
    for position, array in enumerate(arrays):
        if array.dtype.kind not in "biufcSU":
            raise VerificationError(f"input {position} is neither an array nor a RandomInput")

    settings = Settings(steps=1, timeout=timeout, rtol=rtol, atol=atol)
    with (
        Runner(tf1_python, as_tf1=True) as old,
        Runner(python) as new,
        tempfile.TemporaryDirectory(prefix="tf2migrate-") as folder,
    ):
        file = str(Path(folder, "inputs.npz"))
        np.savez(file, *arrays)
        result = judge(
            Program("original", before, None, old, settings, {"name": old_name, "inputs": file}),
            Program("converted", after, None, new, settings, {"name": new_name, "inputs": file}),
        )
    if result.verdict is not Verdict.EQUIVALENT:
        sites = result.differences[0].sites if result.differences else ()
        lines = [f"  {site.label}: {site.code}" for site in sites]
        raise AssertionError("\n".join([f"{result.verdict}: {result.summary}", *lines]))
    return result


def _locate(builder: Builder) -> tuple[Tree, str]:
    if isinstance(builder, str):
        path, _, name = builder.rpartition(":")
    elif inspect.isfunction(builder):
        path, name = inspect.getsourcefile(builder) or "", builder.__qualname__
    else:
        path = name = ""
    if not path or not all(part.isidentifier() for part in name.split(".")):
        raise VerificationError(
            f'a builder is a module-level function or "file.py:function", not {builder!r}'
        )
    file = Path(path).resolve()
    if not file.is_file():
        raise VerificationError(f"{path}: no such file")
    root = file.parent
    while (root / "__init__.py").exists():
        root = root.parent
    return Tree(root, file.relative_to(root).as_posix(), single=root == file.parent), name


def _draw(spec: RandomInput, generator: Any) -> Any:
    import numpy as np

    whole = np.dtype(spec.dtype).kind in "biu"
    low = spec.low if spec.low is not None else 0 if whole else -1
    high = spec.high if spec.high is not None else 2 if whole else 1
    draw = generator.integers if whole else generator.uniform
    return np.asarray(draw(low, high, tuple(spec.shape)), spec.dtype)
