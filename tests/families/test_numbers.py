"""Converted programs print what record.py saw on TF 1.15."""

from pathlib import Path

import pytest

from rules.recorded import skip_without_libraries
from running import assert_same_numbers, convert, output_of
from sampling import sampled

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.py"))


@pytest.mark.parametrize("name", sampled([path.stem for path in PROGRAMS], one_in=2))
def test_same_numbers_as_tf1(name):
    path = PROGRAMS[0].with_stem(name)
    skip_without_libraries(path.read_text())
    converted = convert(path.read_text(), ["main.py"])
    assert_same_numbers(path.with_suffix(".txt").read_text(), output_of(converted))
    assert convert(converted, ["main.py"]) == converted
