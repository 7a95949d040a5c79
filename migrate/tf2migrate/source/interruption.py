"""Letting Ctrl-C and SIGTERM end a write only where it leaves nothing half done."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def signals_held() -> Iterator[Callable[[], None]]:
    """Hold both until the block ends. The function that it yields leaves the block if one waits."""
    waiting: list[int] = []

    def stop_if_asked() -> None:
        if waiting:
            raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()  # Only it may set handlers.
    handlers = {
        number: signal.signal(number, lambda number, _: waiting.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
        if is_main and signal.getsignal(number) not in (signal.SIG_IGN, None)
    }
    try:
        yield stop_if_asked
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if waiting:
            signal.raise_signal(waiting[0])
