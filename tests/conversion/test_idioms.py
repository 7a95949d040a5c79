"""Short, awkward TF1 programs print the same after conversion."""

import pytest

from idioms import FOLDER, SUPPORTED, UNSUPPORTED, programs_in
from running import Refused, assert_converts, assert_same_numbers, convert, output_of
from sampling import sampled


@pytest.mark.parametrize("name", sampled(SUPPORTED, one_in=3))
def test_prints_the_same_after_conversion(name):
    assert_converts(SUPPORTED[name])


@pytest.mark.parametrize("code", UNSUPPORTED.values(), ids=UNSUPPORTED)
def test_is_refused_or_right(code):
    """These have no rewrite today. Should one come, it must give the original's numbers."""
    try:
        convert(code)
    except Refused as refusal:
        reasons = [finding for finding in refusal.findings if finding.kind == "manual"]
        assert any(1 < reason.span.line <= code.count("\n") for reason in reasons)
    else:
        assert_converts(code)


@pytest.mark.parametrize("code", list(programs_in(FOLDER / "feeds.txt").values())[::2])
def test_fast_steps_print_the_same(code):
    fast = output_of(convert(code, ["main.py"], fast=True))
    assert_same_numbers(output_of(code, tf1=True), fast)
