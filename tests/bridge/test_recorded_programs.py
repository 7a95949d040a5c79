"""The library rules, applied by names alone, against what TF 1.15 and its libraries printed."""

from pathlib import Path

import pytest

from rules.recorded import EXAMPLES, key_of, read_recording, skip_without_libraries
from running import assert_same_numbers, bridged, output_of
from tf2migrate.engine.bridging import library_rules

PRINTED = read_recording()
FAMILIES = Path(__file__).parents[1] / "families/programs"
ALSO = ["graph_matrices.py", "names_of_state.py"]
PROGRAMS = {
    name: (example.before, PRINTED[key_of(example.before)])
    for name, (rule, example) in EXAMPLES.items()
    if rule in library_rules() and example.after and PRINTED[key_of(example.before)]
} | {
    path.stem: (path.read_text(), path.with_suffix(".txt").read_text())
    for path in sorted([*FAMILIES.glob("old_*.py"), *(FAMILIES / name for name in ALSO)])
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_prints_the_same_and_is_bridged_once(name):
    program, expected = PROGRAMS[name]
    files, _ = bridged(program)
    assert bridged(files)[0] == files
    skip_without_libraries(program)
    assert_same_numbers(expected, output_of(files))
