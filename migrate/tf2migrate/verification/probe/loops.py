"""Shortens long loops, so that a run of hours reaches its end in seconds.

Progress is counted in rounds. A round ends at the first turn of any loop after some training, so
it does not depend on how a side nests its loops or splits its steps. The original's first run
decides from which round on the program counts as long; every other run follows that course.
"""

from __future__ import annotations

import collections
import math
import threading
import time
from typing import Any, Callable, Iterator

from .sites import Site

# A program that trains within all of these is short, and runs in full.
_SHORT_ROUNDS = 1000
_SHORT_SECONDS = 3.0
_SHORT_BYTES = 32 << 20
_SHORT_OBSERVATIONS = 12000
_WAIT_FOR_TRAIN_OPS = 10  # Times the rounds asked for.
_PHASES = 4  # A loop over so few items lists phases or models, and none is left out.
_SLOW_SECONDS = 4.0  # For a loop that makes calls and trains nothing.
_WARM_UP_SECONDS = 30.0  # The same before training, which may wait for that loop.


def _seconds() -> float:
    """Processor time, so that a busy machine sees as much; waiting counts a little."""
    return time.process_time() + time.monotonic() / 20


class Loop:
    """One execution of a loop."""

    def __init__(self, loops: Loops, site: Site, header: str, length: float | None) -> None:
        self.loops, self.site, self.header, self.length = loops, site, header, length
        self.first_round = loops.close_round()
        self.first_call, self.started = loops.calls, _seconds()
        self.turns = 0
        self.key, self.count = f"{header} {length} {self.first_round}", 0
        if header:
            self.count = loops.entered[self.key] = loops.entered[self.key] + 1
        self.is_cut = False

    def __enter__(self) -> None:
        if threading.current_thread() is threading.main_thread():
            self.loops.open.append(self)

    def __exit__(self, *details: Any) -> None:
        if self in self.loops.open:
            self.loops.open.remove(self)

    def goes_on(self, can_skip: bool = False) -> bool:
        """Called before each turn."""
        loops = self.loops
        rounds = loops.close_round() - self.first_round
        if not self.is_cut and (self._has_trained(rounds) if rounds else self._is_slow()):
            self.is_cut = True
            details = {"turns": self.turns, "trains": rounds > 0, "skips": can_skip and rounds > 0}
            place = {"site": self.site, "round": loops.round, "step": loops.steps}
            loops.cuts.append({"length": self.length, **place, **details})
        self.turns += 1
        return not self.is_cut

    def _has_trained(self, rounds: int) -> bool:
        course = self.loops.course
        if rounds < course["rounds"] or (self.length or math.inf) <= max(_PHASES, self.turns + 1):
            return False
        if course["long_from"] is None and course["decides"] and self.loops.looks_long(self):
            course["long_from"] = self.loops.round
        return course["long_from"] is not None and self.loops.round >= course["long_from"]

    def _is_slow(self) -> bool:
        """A port makes other calls, so it knows such a loop by its header."""
        loops, slow = self.loops, self.loops.course["slow"]
        if self.key in slow:
            return bool(self.count >= slow[self.key][0] and self.turns >= slow[self.key][1])
        if loops.calls == self.first_call or not loops.course["decides"] or not self.header:
            return False
        spent = _seconds() - self.started
        limit = _WARM_UP_SECONDS if loops.awaits_train_op() and not loops.round else _SLOW_SECONDS
        ends_soon = self.length is not None and self.length <= max(_PHASES, 2 * self.turns)
        if spent < limit or ends_soon:
            return False
        slow[self.key] = [self.count, self.turns]
        return True


class Loops:
    def __init__(self, course: dict[str, Any] | None, awaits_train_op: Callable[[], bool]) -> None:
        self.course: Any = course
        self.awaits_train_op = awaits_train_op
        self.round = self.steps = self.calls = 0
        self.has_trained = False  # Since the last round ended.
        self.bytes = self.observations = 0
        self.open: list[Loop] = []
        self.cuts: list[dict[str, Any]] = []
        self.entered: dict[str, int] = collections.Counter()
        self._start = (0.0, 0, 0)  # What was spent up to the first round, which also traces.
        self._polled: tuple[Any, Loop] | None = None

    @property
    def now(self) -> int:
        """The rounds of training so far, counting one that has not ended."""
        return self.round + self.has_trained

    def close_round(self) -> int:
        if self.has_trained and threading.current_thread() is threading.main_thread():
            self.round, self.has_trained = self.round + 1, False
            if self.round == 1:
                self._start = (_seconds(), self.bytes, self.observations)
        return self.round

    def turns(self, iterable: Any, site: Site, header: str) -> Any:
        """What a marked `for` statement iterates over."""
        if threading.current_thread() is not threading.main_thread():
            return iterable
        return self._turns(iterable, site, header)

    def _turns(self, iterable: Any, site: Site, header: str) -> Iterator[Any]:
        is_progress_bar = type(iterable).__module__.startswith("tqdm")
        items = iterable.iterable if is_progress_bar else iterable
        is_sized = isinstance(items, (range, list, tuple, dict))
        loop = Loop(self, site, header, len(items) if is_sized else None)
        can_skip = isinstance(items, range) and self.course["skips"]
        with loop:
            loop.goes_on()
            for item in iterable:
                yield item
                if not loop.goes_on(can_skip):
                    if can_skip and self.round > loop.first_round:
                        yield items[-1]  # What is done every so often is often done then.
                    return

    def goes_on(self) -> bool:
        """The first test of a marked `while` statement."""
        is_main = threading.current_thread() is threading.main_thread()
        return not is_main or self.open[-1].goes_on()

    def poll(self, owner: Any, site: Site, length: float | None, after_turn: bool = False) -> bool:
        """Whether the loop that a library runs for `owner` goes on."""
        if threading.current_thread() is not threading.main_thread():
            return True
        if self._polled is None or self._polled[0] is not owner:
            self._polled = (owner, Loop(self, site, "", length))
            self._polled[1].first_round -= after_turn
            self._polled[1].turns += after_turn
        return self._polled[1].goes_on()

    def looks_long(self, loop: Loop) -> bool:
        if self.share_spent() >= 1:
            return True
        if self.awaits_train_op() and self.round < _WAIT_FOR_TRAIN_OPS * self.course["rounds"]:
            return False
        rounds = (self.round - loop.first_round) / max(loop.turns, 1) * (loop.length or 0)
        for outer in self.open[: self.open.index(loop)] if loop in self.open else self.open:
            rounds *= (outer.length or outer.turns) - outer.turns + 1
        return self.share_spent() * (loop.first_round + rounds) / self.round >= 1

    def share_spent(self, open_rounds: int = 0) -> float:
        """Of what a short program may take."""
        seconds, size, observations = self._start
        return max(
            (self.round + open_rounds) / _SHORT_ROUNDS,
            (_seconds() - seconds) / _SHORT_SECONDS if self.round else 0,
            (self.bytes - size) / _SHORT_BYTES,
            (self.observations - observations) / _SHORT_OBSERVATIONS,
        )
