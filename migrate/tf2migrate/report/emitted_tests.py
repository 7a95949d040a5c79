"""Writes pytest files that hold a port to a recording of its original."""

import json
import os
import re
import zlib
from pathlib import Path

import jinja2

from tf2migrate.verification.result import Verification, VerificationError

_MARKER = '"""Tests written by tf2migrate. Emitting them again replaces this file.'


def emit_tests(verification: Verification, directory: Path) -> list[Path]:
    """Write a test file and its recording, and return their paths.

    `verification` must come from `verify(..., keep_recording=True)`. Only files from an earlier
    call are replaced.
    """
    if verification.recording is None and verification.method == "comparison":
        raise VerificationError(
            f"cannot emit tests for {verification.entry} without a recording of the original: "
            f"{verification.summary}"
        )
    stem = _stem(verification.entry)
    test, recording = directory / f"test_{stem}.py", directory / f"{stem}.recording.npz"
    try:
        ours = test.is_file() and test.read_bytes().startswith(_MARKER.encode())
        if taken := next((path for path in (test, recording) if path.exists() and not ours), None):
            raise VerificationError(f"{taken} exists and was not written by tf2migrate")
        directory.mkdir(parents=True, exist_ok=True)
        name = None if verification.recording is None else recording.name
        test.write_text(_render(verification, directory, name), encoding="utf-8")
        if verification.recording is None:
            return [test]
        recording.write_bytes(verification.recording)
    except OSError as error:
        raise VerificationError(f"cannot write {error.filename}: {error.strerror}") from error
    return [test, recording]


def _render(verification: Verification, directory: Path, recording: str | None) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tf2migrate.report"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["literal"] = _literal
    compared = [
        match.original
        for match in verification.variables
        if match.original and (match.value_errors or match.gradient_errors)
    ]
    return environment.get_template("test_port.py.j2").render(
        marker=_MARKER,
        verification=verification,
        converted=Path(os.path.relpath(verification.converted, directory.resolve())).as_posix(),
        recording=recording,
        variables=list(dict.fromkeys(compared)),
    )


def _stem(entry: str) -> str:
    """A module name for the entry. Entries that lose characters to it get a checksum."""
    plain = entry.removesuffix(".py")
    stem = re.sub(r"\W+", "_", plain, flags=re.ASCII).strip("_")
    suffix = "" if stem == plain else f"_{zlib.crc32(os.fsencode(entry)):08x}"
    return f"{stem}{suffix}_port"


def _literal(value: str | float | None) -> str:
    is_plain = isinstance(value, str) and value.isascii()
    return json.dumps(value) if is_plain else repr(value)
