"""Converts programs, runs them and compares what they print.

A program is one text, or a dict from path to text. Texts are dedented.
`python tests/running.py FILE_OR_FOLDER...` converts, runs both sides and compares.
"""

import atexit
import functools
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

from tf2migrate.engine import convert_project
from tf2migrate.findings import Kind, Status
from tf2migrate.source import Project

NUMBER = re.compile(r"(?<![\w.])[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan\b|inf\b)")


class Refused(AssertionError):
    def __init__(self, findings):
        self.findings = findings
        super().__init__("\n".join(f"{f.span.path}:{f.span.line}: {f.message}" for f in findings))


class Failed(AssertionError):
    """A program ended with an error."""


def as_files(files):
    texts = {"main.py": files} if isinstance(files, str) else files
    return {
        path: textwrap.dedent(text).removeprefix("\n")
        if isinstance(text, str) and re.match(r"\n? ", text)
        else text
        for path, text in texts.items()
    }


def conversion_of(files, entries=(), **options):
    return convert_project(Project.from_texts(as_files(files)), entries, **options)


def convert(files, entries=(), **options):
    """All files after conversion, the support file included. Raises Refused."""
    conversion = conversion_of(files, entries, **options)
    if any(program.status is Status.REFUSED for program in conversion.programs):
        raise Refused([f for f in conversion.findings if f.kind is not Kind.REWRITE])
    edits = [edit for change in conversion.changes for edit in change.edits]
    return as_files(files) | {edit.path: edit.after.decode() for edit in edits}


def bridged(files, bridge="all", entries=()):
    """All files after bridging, and the programs by their entries."""
    conversion = conversion_of(files, entries, bridge=bridge)
    edits = {e.path: e.after.decode() for change in conversion.changes for e in change.edits}
    return as_files(files) | edits, {program.entry: program for program in conversion.programs}


@functools.cache
def _server(python, dialect):
    quiet_and_serial = {
        "TF_CPP_MIN_LOG_LEVEL": "3",
        "TF_NUM_INTEROP_THREADS": "1",
        "TF_NUM_INTRAOP_THREADS": "1",
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "PYTHONIOENCODING": "utf-8",
    }
    # Importing TF2 sets this one, which would switch TF 1.15 too.
    inherited = {name: value for name, value in os.environ.items() if name != "TF2_BEHAVIOR"}
    if dialect == "tf1" and python == sys.executable:
        inherited["TF_USE_LEGACY_KERAS"] = "1"  # `compat.v1.layers` needs it.
    server = subprocess.Popen(
        [python, Path(__file__).with_name("fork_server.py"), dialect],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=inherited | quiet_and_serial,
    )
    atexit.register(server.communicate)
    return server


def output_of(files, entry="main.py", *, tf1=False, arguments=()):
    """What the program prints. Raises Failed.

    With `tf1`, it runs on the real TF 1.15 that TF1_PYTHON names, or else on `compat.v1`.
    """
    python = (tf1 and os.environ.get("TF1_PYTHON")) or sys.executable
    server = _server(python, "tf1" if tf1 else "tf2")
    with tempfile.TemporaryDirectory() as scratch:
        folder, stdout, stderr = (Path(scratch, name) for name in ("program", "stdout", "stderr"))
        for path, text in as_files(files).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(text if isinstance(text, bytes) else text.encode())
        request = {"folder": folder, "entry": entry, "stdout": stdout, "stderr": stderr}
        line = json.dumps(request | {"arguments": list(arguments)}, default=str)
        print(line, file=server.stdin, flush=True)
        status = server.stdout.readline().strip()
        if not status:
            raise RuntimeError(f"{python} could not start TensorFlow.")
        if status != "0":
            raise Failed(f"{entry} ended with status {status}:\n{stderr.read_text()[-6000:]}")
        return stdout.read_text()


def assert_same_numbers(expected, actual, tolerance=2e-4):
    """The same numbers, up to rounding, between the same words. Spacing does not count."""
    assert NUMBER.search(expected), f"No number to compare in {expected!r}"
    both = f"\n--- expected\n{expected}--- actual\n{actual}"
    words = ["".join(NUMBER.sub("#", text).split()) for text in (expected, actual)]
    assert words[0] == words[1], f"The text differs.{both}"
    for old, new in zip(NUMBER.findall(expected), NUMBER.findall(actual), strict=True):
        close = math.isclose(float(old), float(new), rel_tol=tolerance, abs_tol=tolerance / 10)
        assert close or old == new, f"{old} became {new}.{both}"


def assert_converts(files, entry="main.py", *, arguments=(), tolerance=2e-4):
    """The converted program prints what the original does. Returns the converted files."""
    try:
        expected = output_of(files, entry, tf1=True, arguments=arguments)
    except Failed:
        if os.environ.get("TF1_PYTHON"):
            raise
        pytest.skip("the original only runs on real TF 1.15, and TF1_PYTHON is not set")
    converted = convert(files, [entry])
    assert_same_numbers(expected, output_of(converted, entry, arguments=arguments), tolerance)
    return converted


def files_at(path):
    if path.is_file():
        return {"main.py": path.read_text()}
    return {file.relative_to(path).as_posix(): file.read_text() for file in path.rglob("*.py")}


def main(paths):
    failures = 0
    for path in paths:
        try:
            assert_converts(files_at(Path(path)))
            print(f"{path}: same numbers")
        except AssertionError as error:
            failures += 1
            print(f"{path}: {type(error).__name__}: {error}")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
