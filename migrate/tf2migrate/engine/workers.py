"""Spreads work on programs over the machine's cores."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from tf2migrate.cores import usable_cores
from tf2migrate.engine.routing import Router

Work = Callable[[Router, Any], Any]
_FEWEST_PROGRAMS = 4  # Fewer are usually done before workers would pay.
_inherited: list[Router] = []


@contextmanager
def workers(
    router: Router, programs: int
) -> Iterator[Callable[[Work, Iterable[Any]], Iterable[Any]]]:
    """A `map` that also hands its function the router. Results come in order."""
    count = min(usable_cores(), programs)
    if count < 2 or programs < _FEWEST_PROGRAMS or not _can_fork():
        yield lambda work, jobs: map(partial(work, router), jobs)
        return
    from concurrent.futures import ProcessPoolExecutor  # Slow to import.
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(count, get_context("fork"), _start, (router,))
    try:
        yield lambda work, jobs: pool.map(partial(_do, work), jobs)
    finally:
        pool.shutdown(cancel_futures=True)


def _can_fork() -> bool:
    """A fork shares the loaded rules, but is not safe beside threads, nor allowed to daemons."""
    from multiprocessing import current_process

    busy = [each for each in threading.enumerate() if not hasattr(each, "rests_during_forks")]
    return hasattr(os, "fork") and len(busy) == 1 and not current_process().daemon


def _start(router: Router) -> None:
    _inherited.append(router)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """If the command is killed, its workers would wait for jobs for ever."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _do(work: Work, job: Any) -> Any:
    return work(_inherited[0], job)
