"""Several programs are verified at once, and reported as if one after the other."""

import threading

import pytest

from tf2migrate.api import lanes
from tf2migrate.verification import Verdict, Verification
from tf2migrate.verification.interpreters import Interpreters
from tf2migrate.verification.runner import Cancelled


@pytest.fixture(autouse=True)
def two_lanes(monkeypatch):
    monkeypatch.setattr(lanes, "_lanes_for", lambda programs: 2)


def test_programs_overlap_and_keep_their_order():
    first, meeting, seen = Interpreters(None, None), threading.Barrier(2, timeout=30), []

    def verify(interpreters, entry, say):
        seen.append(entry)
        if seen.count(entry) > 1:
            assert interpreters is first
            return Verification(Verdict.EQUIVALENT, entry, "alone")
        meeting.wait()
        return Verification(Verdict.INCONCLUSIVE, entry, "was killed" * (entry == "c"))

    results = lanes.verify_all("abcd", verify, first, None)
    assert [(r.entry, r.summary) for r in results] == [
        ("a", ""),
        ("b", ""),
        ("c", "alone"),
        ("d", ""),
    ]


def test_an_interrupt_ends_the_other_lanes():
    first, meeting, ended = Interpreters(None, None), threading.Barrier(2, timeout=30), []

    def verify(interpreters, entry, say):
        meeting.wait()
        if interpreters is first:
            raise KeyboardInterrupt
        ended.append(interpreters.cancelled.wait(30))
        raise Cancelled

    with pytest.raises(KeyboardInterrupt):
        lanes.verify_all("abcd", verify, first, None)
    assert ended == [True]
