"""Long commands say where they are, on standard error alone."""

import json
import os
import sys
import time

import pytest

import tf2migrate
from commands import PROGRAM
from repositories import commit, start_branch
from tf2migrate.cli import progress_display, run
from tf2migrate.engine.workers import _can_fork
from tf2migrate.progress import tell
from trees import write_tree


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(progress_display, "_QUIET_SECONDS", 0.01)
    monkeypatch.setattr(progress_display, "_LINE_SECONDS", 0.01)


@pytest.fixture
def two_programs(tmp_path):
    return write_tree(tmp_path, {"a.py": PROGRAM, "b.py": PROGRAM})


def test_the_library_counts_programs_and_prints_nothing(two_programs, capfd):
    heard = []
    tf2migrate.check(two_programs, progress=heard.append)
    second = heard[heard.index("Analysing b.py (1 of 2 done)")]
    assert (second.done, second.total) == (1, 2)
    assert capfd.readouterr() == ("", "")


def test_a_pipe_gets_lines_and_the_json_stays_whole(two_programs, impatient, capfd):
    assert run(["check", str(two_programs), "--format", "json"]) == 1
    output, errors = capfd.readouterr()
    assert json.loads(output)
    assert errors.startswith("[0 s] ") and "\x1b" not in errors


def test_a_quick_command_shows_nothing_and_may_still_fork(capfd):
    could_fork = _can_fork()
    with progress_display.shown_progress() as listener:
        tell(listener, "Working")
        assert _can_fork() == could_fork
    assert capfd.readouterr() == ("", "")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_bar(impatient, monkeypatch):
    screen, terminal = os.openpty()
    with open(terminal, "w", encoding="utf-8") as stream, open(screen, "rb", 0) as reader:
        monkeypatch.setattr(sys, "stderr", stream)
        monkeypatch.setenv("TERM", "xterm")
        shown, deadline = b"", time.monotonic() + 30
        with progress_display.shown_progress() as listener:
            tell(listener, "Analysing [a]\x1b.py", 1, 2)
            while b"2 done)" not in shown and time.monotonic() < deadline:
                shown += reader.read(4096)
    assert "━" in shown.decode() and b"Analysing [a]" in shown and b"\x1b.py" not in shown


def test_a_review_analyses_only_what_the_branch_touched(tmp_path):
    root = start_branch(tmp_path, {"a.py": PROGRAM, "b.py": PROGRAM})
    commit(root, {"b.py": PROGRAM + "z = tf.log(2.0)\n"})
    heard = []
    review = tf2migrate.suggest(root, "main", progress=heard.append)
    assert [line for line in heard if "Analysing" in line] == ["Analysing b.py (0 of 1 done)"]
    assert [comment.path for comment in review.comments] == ["b.py"]
