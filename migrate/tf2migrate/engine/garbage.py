"""Keeps Python's cycle collector out of the way of the analysis."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from tf2migrate.analysis.trace import MADE_TRACES, Trace

_MOST_OBJECTS = 2_000_000  # About 250 MB. Most conversions end before they have made as many.
_finished: list[Trace] = []


@contextmanager
def collecting_afterwards() -> Iterator[None]:
    """A trace is one web of objects that dies at once, so collecting meanwhile only costs time.

    No trace that is made inside may be used afterwards.
    """
    traces: list[Trace] = []
    outer = MADE_TRACES.set(traces)
    was_enabled = gc.isenabled()
    gc.disable()
    if gc.get_count()[0] > _MOST_OBJECTS:  # Only now, so that a command's last trace is spared it.
        _collect()
    try:
        yield
        _finished.extend(traces)
    finally:
        MADE_TRACES.reset(outer)
        if was_enabled:
            _collect()
            gc.enable()


def _collect() -> None:
    while _finished:
        _finished.pop().dismantle()
    gc.collect(0)
