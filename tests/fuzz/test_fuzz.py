"""A quick seeded run of the fuzzer, and proof that it notices a bad conversion."""

import re
from collections import defaultdict
from pathlib import Path

import pytest

import idioms
from fuzz import FAMILIES, refactorings, trials
from running import convert

FAULT_FINDERS = [190, 271, 491, 572, 651, 747, 876, 944, 975, 1013, 1176, 1269, 1585]
FAULT_FINDERS += [1200863, 1500073, 1601782]
STATE_FAULT_FINDERS = [21, 59, 143, 229, 348, 475, 559, 712, 1173, 1511]
PLAIN = """\
import tensorflow as tf
x = tf.placeholder(tf.float32, [])
unused = 7
out = x * 2.0
print(tf.Session().run(out, {x: 3.0}))
"""


def finds():
    text = Path(__file__).with_name("finds.txt").read_text()
    _, *parts = re.split(r"^### (\w+)/(\S+)\n", text, flags=re.MULTILINE)
    found = defaultdict(dict)
    for name, path, code in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        found[name][path] = code
    return found


@pytest.mark.parametrize("family", ["spellings", "modes", "statements", "state"])
def test_random_programs_come_out_the_same_or_are_refused(family):
    verdicts = {seed: trials.judge(FAMILIES[family](seed)) for seed in range(10)}
    assert not {seed: v for seed, v in verdicts.items() if v.kind not in ("same", "refused")}
    assert sum(verdict.kind == "same" for verdict in verdicts.values()) >= 9


def test_refactored_programs_come_out_the_same_or_are_refused():
    text = idioms.SUPPORTED["variables-variables_chosen_by_name"]
    kinds = [trials.judge(refactorings.refactored(text, seed)).kind for seed in range(20)]
    assert set(kinds) <= {"same", "refused", "invalid"}
    assert kinds.count("same") >= 14


@pytest.mark.parametrize("name", finds())
def test_saved_programs_that_found_a_fault(name):
    assert trials.judge(finds()[name]).kind in ("same", "refused")


@pytest.mark.parametrize("seed", FAULT_FINDERS)
def test_programs_that_found_a_fault(seed):
    assert trials.judge(FAMILIES["spellings"](seed)).kind in ("same", "refused")


@pytest.mark.parametrize("seed", STATE_FAULT_FINDERS)
def test_programs_with_state_that_found_a_fault(seed):
    assert trials.judge(FAMILIES["state"](seed)).kind in ("same", "refused")


@pytest.mark.parametrize(("damage", "kind"), [("2.01", "wrong"), ("missing", "broken")])
def test_a_damaged_conversion_is_noticed_and_shrunk(monkeypatch, damage, kind):
    def damaged(files, entries):
        converted = convert(files, entries)
        return converted | {"main.py": converted["main.py"].replace("2.0", damage)}

    monkeypatch.setattr(trials, "convert", damaged)
    verdict = trials.judge({"main.py": PLAIN})
    assert verdict.kind == kind
    assert trials.shrink({"main.py": PLAIN}, verdict)["main.py"] == PLAIN.replace(
        "unused = 7\n", ""
    )
