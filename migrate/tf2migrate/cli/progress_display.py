"""Shows a long command's progress on standard error: a bar in a terminal, and else a rare line."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from tf2migrate.progress import Listener, Progress
from tf2migrate.report.text import printable

_QUIET_SECONDS = 2.0
_BAR_SECONDS = 0.2
_LINE_SECONDS = 15.0
_drawing = threading.Lock()
if hasattr(os, "register_at_fork"):  # A worker must not inherit a stream or an import half done.
    os.register_at_fork(
        before=_drawing.acquire, after_in_parent=_drawing.release, after_in_child=_drawing.release
    )


class _Display(threading.Thread):
    rests_during_forks = True

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.latest, self.ended = Progress("Starting"), threading.Event()
        self._began = time.monotonic()
        self._bar: Any = None

    def run(self) -> None:
        has_bar = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        pause = _QUIET_SECONDS
        with suppress(OSError):  # Nobody may be reading.
            while not self.ended.wait(pause):
                with _drawing:
                    (self._draw_bar if has_bar else self._write_line)(self.latest)
                pause = _BAR_SECONDS if has_bar else _LINE_SECONDS
            if self._bar:
                self._bar.stop()

    def _text(self, progress: Progress) -> str:
        return f"[{time.monotonic() - self._began:.0f} s] {printable(progress)}"

    def _write_line(self, progress: Progress) -> None:
        print(self._text(progress), file=sys.stderr, flush=True)

    def _draw_bar(self, progress: Progress) -> None:
        from rich.console import Console  # Slow to import.
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        if self._bar is None:
            plain: dict[str, Any] = {"redirect_stdout": False, "redirect_stderr": False}
            self._bar = Live(
                console=Console(stderr=True), auto_refresh=False, transient=True, **plain
            )
            self._bar.start()
        row = Table.grid(padding=(0, 1))
        row.add_column(min_width=20)
        bar = ProgressBar(progress.total or None, progress.done, width=20)
        row.add_row(bar, Text(self._text(progress)))
        self._bar.update(row, refresh=True)


@contextmanager
def shown_progress() -> Iterator[Listener]:
    display = _Display()
    display.start()
    try:
        yield lambda progress: setattr(display, "latest", progress)
    finally:
        display.ended.set()
        display.join()
