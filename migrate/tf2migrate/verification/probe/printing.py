"""Keeps what the program's own code prints or logs. What libraries print is theirs."""

from __future__ import annotations

import builtins
import contextlib
import functools
import linecache
import logging
import pprint
import re
import sys
from typing import Any

from .internals import hook
from .recorder import Recorder
from .sites import caller, is_support

_RELAYS = re.compile(r"[/\\](logging[/\\]__init__|tf_logging|pprint)\.py$")


def install(recorder: Recorder) -> None:
    busy: list[None] = []

    def keep(text: str, relays: Any = None) -> None:
        frame: Any = caller()
        while frame and (
            frame.f_code.co_name == "write" or (relays and relays.search(frame.f_code.co_filename))
        ):
            frame = frame.f_back
        path = frame.f_code.co_filename if frame else ""
        is_own = "__autograph_generated_file" in path or recorder.sources.owns(path)
        if is_own and not is_support(path) and not busy:
            statement = linecache.getline(path, frame.f_lineno).strip()
            recorder.observe_printed(text, recorder.sources.here(), statement)

    @hook(builtins, "print")
    def print_(original: Any, *values: Any, **options: Any) -> None:
        file, texts = options.get("file"), [str(value) for value in values]
        if file is None or file is sys.stdout or file is sys.stderr:
            keep((" " if options.get("sep") is None else options["sep"]).join(texts))
        busy.append(None)
        try:
            original(*texts, **options)
        finally:
            busy.pop()

    class Stream:
        def __init__(self, stream: Any) -> None:
            self._stream = stream

        def __getattr__(self, name: str) -> Any:
            return getattr(self._stream, name)

        def write(self, text: str) -> Any:
            keep(text)
            return self._stream.write(text)

    sys.stdout = Stream(sys.stdout)

    @hook(pprint.PrettyPrinter, "pprint")
    def pretty(original: Any, printer: Any, value: Any) -> None:
        keep(printer.pformat(value), _RELAYS)
        original(printer, value)

    def log(skipped: int, original: Any, logger: Any, *args: Any, **kwargs: Any) -> None:
        """Whatever the level: TensorFlow's versions set up logging differently."""
        with contextlib.suppress(TypeError, ValueError, IndexError):
            message, *values = args[skipped:]
            keep(str(message) % tuple(values) if values else str(message), _RELAYS)
        original(logger, *args, **kwargs)

    for name in ("info", "warning", "error", "log"):
        hook(logging.Logger, name)(functools.partial(log, int(name == "log")))
