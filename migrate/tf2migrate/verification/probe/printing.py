"""Keeps what the program's own code prints or logs. What libraries print is theirs."""

from __future__ import annotations

import argparse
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
from .sites import caller, is_probe, is_support

_RELAYS = re.compile(r"[/\\](logging[/\\](__init__|handlers)|tf_logging|pprint)\.py$")


def install(recorder: Recorder) -> None:
    busy: list[None] = []

    def speaker(relays: Any) -> Any:
        """The frame that prints or logs, if it is the program's own."""
        frame: Any = caller()
        while frame and (
            frame.f_code.co_name == "write"
            or is_probe(frame)
            or (relays and relays.search(frame.f_code.co_filename))
        ):
            frame = frame.f_back
        path = frame.f_code.co_filename if frame else ""
        is_own = "__autograph_generated_file" in path or recorder.sources.owns(path)
        return frame if is_own and not is_support(path) else None

    def keep(text: str, relays: Any = None) -> None:
        frame = None if busy else speaker(relays)
        if frame:
            statement = linecache.getline(frame.f_code.co_filename, frame.f_lineno).strip()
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

    @hook(argparse.Namespace, "_get_kwargs")
    def options(original: Any, namespace: Any) -> Any:
        """Up to Python 3.8 they were printed in sorted order."""
        return sorted(original(namespace), key=lambda item: item[0])

    def log(skipped: int, original: Any, logger: Any, *args: Any, **kwargs: Any) -> None:
        """Whatever the level: TensorFlow's versions set up logging differently."""
        with contextlib.suppress(TypeError, ValueError, IndexError):
            message, *values = args[skipped:]
            keep(str(message) % tuple(values) if values else str(message), _RELAYS)
        original(logger, *args, **kwargs)

    for name in ("info", "warning", "error", "log"):
        hook(logging.Logger, name)(functools.partial(log, int(name == "log")))

    @hook(logging.FileHandler, "emit")
    def to_file(original: Any, handler: Any, record: Any) -> None:
        """A handler of the root logger would also file TensorFlow's warnings."""
        if speaker(_RELAYS):
            original(handler, record)
