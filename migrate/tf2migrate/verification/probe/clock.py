"""Shows the program's own code a clock that leaps, to reveal which of its numbers are times."""

from __future__ import annotations

import datetime
import itertools
import time
import timeit
from typing import Any

from .internals import hook
from .sites import Sources, caller, is_support

# In seconds. Both change every field of a date or a duration.
_OFFSET = 35_000_000.0
_LEAP = 3_691.37
_COUNTERS = ("time", "perf_counter", "monotonic", "process_time", "clock")


def install(sources: Sources) -> None:
    leaps, real_time, localtime = itertools.count(), time.time, time.localtime

    def shift() -> float:
        path = caller().f_code.co_filename
        is_own = sources.owns(path) and not is_support(path)
        return _OFFSET + _LEAP * next(leaps) if is_own else 0.0

    def count(original: Any) -> Any:
        return original() + shift()

    def split(original: Any, seconds: float | None = None) -> Any:
        return original(real_time() + shift() if seconds is None else seconds)

    def spell(original: Any, *args: Any) -> Any:
        is_given = len(args) == 1 + (original.__name__ == "strftime")
        return original(*args) if is_given else original(*args, localtime(real_time() + shift()))

    for name in _COUNTERS:
        if hasattr(time, name):
            hook(time, name)(count)
    hook(timeit, "default_timer")(count)
    for name in ("localtime", "gmtime", "ctime"):
        hook(time, name)(split)
    for name in ("strftime", "asctime"):
        hook(time, name)(spell)

    class Leaping(datetime.datetime):
        @classmethod
        def now(cls, tz: Any = None) -> Any:
            return cls.fromtimestamp(real_time() + shift(), tz)

        utcnow = today = now

    datetime.datetime = Leaping  # type: ignore[misc]
