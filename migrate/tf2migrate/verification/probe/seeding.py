"""Makes `random` and numpy draw the same numbers on both sides, seeded by the program or not."""

from __future__ import annotations

import importlib
import importlib.machinery
import itertools
import random
import sys
from typing import Any

import numpy as np

from .sites import Sources

# Modules that take seeds from `random` for their own use, and what they call it.
_BORROWERS = {
    "keras.src.random.seed_generator": "python_random",
    "tf_keras.src.backend": "random",
}


def install(sources: Sources, seed: int) -> None:
    counter = itertools.count(1 + (seed << 20))

    def entropy(bits: int = 0) -> int:
        """Libraries differ between the sides, so only the program's requests are counted."""
        return next(counter) if sources.owns(sys._getframe(1).f_code.co_filename) else 0

    for module in (random, np.random):
        module.seed(seed)
        module.seed = _without_entropy(module.seed)  # type: ignore[attr-defined]
    for name in ("bit_generator", "_bit_generator"):
        try:
            vars(importlib.import_module("numpy.random." + name))["randbits"] = entropy
        except ImportError:
            continue

    construct = random.Random.__init__

    def seeded(self: random.Random, x: Any = None) -> None:
        if x is None and sources.owns(sys._getframe(1).f_code.co_filename):
            x = next(counter)
        construct(self, x)

    random.Random.__init__ = seeded  # type: ignore[method-assign]
    for name in _BORROWERS:
        _stop_borrowing(name)
    _keep_stream_across_imports(sources)


def _stop_borrowing(name: str) -> None:
    if vars(sys.modules.get(name, sys)).get(_BORROWERS[name]) is random:
        setattr(sys.modules[name], _BORROWERS[name], random.Random(0))


def _keep_stream_across_imports(sources: Sources) -> None:
    """Some libraries draw as they load, and the two sides load different ones."""
    loader = importlib.machinery.SourceFileLoader
    execute = loader.exec_module

    def exec_module(self: Any, module: Any) -> None:
        state = None if sources.owns(self.path) else random.getstate()
        execute(self, module)
        if state:
            random.setstate(state)
        if module.__name__ in _BORROWERS:
            _stop_borrowing(module.__name__)

    loader.exec_module = exec_module  # type: ignore[method-assign]


def _without_entropy(seed: Any) -> Any:
    """Ignore reseeding from the system, and by TF1's MNIST reader and its replacement."""

    def reseed(*args: Any, **kwargs: Any) -> None:
        value = args[0] if args else kwargs.get("seed", kwargs.get("a"))
        caller = sys._getframe(1).f_globals.get("__name__", "")
        is_reader = caller.startswith("tensorflow") or "tf2_support" in caller
        if value is not None and not is_reader:
            seed(*args, **kwargs)

    return reseed
