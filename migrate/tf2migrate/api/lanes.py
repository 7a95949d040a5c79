"""Verifies several programs at once. Each lane has interpreters of its own."""

import os
import re
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tf2migrate.cores import usable_cores
from tf2migrate.progress import Listener, tell
from tf2migrate.verification import Verification
from tf2migrate.verification.interpreters import Interpreters
from tf2migrate.verification.runner import Cancelled

_BYTES_FOR_A_LANE = 4 << 30
# What a program may suffer from its neighbours: memory, time or a port that they took.
_CROWDED = re.compile(r"was killed|reach its end within|MemoryError|already in use|gRPC server")


def verify_all(
    entries: Sequence[str],
    verify: Callable[[Interpreters, str, Listener], Verification],
    first: Interpreters,
    progress: Listener | None,
) -> list[Verification]:
    """In the order of `entries`. The first lane never waits for another to load TensorFlow."""
    waiting, results = deque(entries), dict[str, Verification]()
    telling = threading.Lock()

    def run(interpreters: Interpreters, entry: str) -> None:
        def say(message: str) -> None:
            with telling:
                tell(progress, f"Verifying {entry}, {message}", len(results), len(entries))

        results[entry] = verify(interpreters, entry, say)

    def take_turns(interpreters: Interpreters) -> None:
        while entry := _take(waiting):
            run(interpreters, entry)

    def help_out(lane: Interpreters) -> None:
        with suppress(Cancelled), lane:
            lane.start_like(first)
            lane.await_ready()
            loading.discard(lane)
            take_turns(lane)

    count = _lanes_for(len(entries))
    if count > 1 and 2 * count > usable_cores():  # The others would slow its two imports.
        tell(progress, "Loading TensorFlow")
        first.await_ready()
    others = [Interpreters(first.python, first.tf1_python) for _ in range(count - 1)]
    loading = set(others)
    with ThreadPoolExecutor(count) as pool:
        try:
            helping = [pool.submit(help_out, lane) for lane in others]
            take_turns(first)
            for lane in loading.copy():
                lane.cancelled.set()
            for future in helping:
                future.result()
        finally:
            waiting.clear()
            for lane in others:
                lane.cancelled.set()
    for entry in entries:
        # A lane may have been cancelled just as it took its first program.
        if entry not in results or (others and _CROWDED.search(results[entry].summary)):
            run(first, entry)
    return [results[entry] for entry in entries]


def _take(waiting: deque[str]) -> str | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None


def _lanes_for(programs: int) -> int:
    limits = [programs, usable_cores()]
    if hasattr(os, "sysconf"):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // _BYTES_FOR_A_LANE)
    return max(1, min(limits))
