"""Converted Keras 2 programs print what they printed on the real releases."""

import pytest

from rules.convert.keras.recorded import PROGRAMS, key_of, read_recording
from running import assert_same_numbers, conversion_of, convert, output_of
from sampling import sampled


@pytest.mark.parametrize("name", sampled(PROGRAMS, one_in=2))
def test_old_numbers(name):
    converted = convert(PROGRAMS[name], ["main.py"])
    assert_same_numbers(read_recording()[key_of(name)], output_of(converted), tolerance=5e-4)
    assert not conversion_of(converted, ["main.py"]).findings
