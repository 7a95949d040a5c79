"""Whole projects, each of another structure, print what they printed on TF 1.15."""

from pathlib import Path

import pytest

from running import assert_same_numbers, convert, files_at, output_of

PROJECTS = sorted(Path(__file__).parent.glob("projects/*/expected.txt"))


@pytest.mark.parametrize("expected", PROJECTS, ids=lambda path: path.parent.name)
def test_prints_the_recorded_numbers_and_is_final(expected):
    converted = convert(files_at(expected.parent), ["main.py"])
    assert_same_numbers(expected.read_text(), output_of(converted))
    assert convert(converted, ["main.py"]) == converted
