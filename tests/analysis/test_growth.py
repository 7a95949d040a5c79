"""Buffers that are trimmed in a loop do not make the analysis grow out of bounds."""

import textwrap

import pytest

from idioms import SUPPORTED
from running import Refused, assert_converts, conversion_of, convert
from tf2migrate.analysis import machine, sharing
from tf2migrate.analysis.values import Entries
from tf2migrate.findings import Status
from tracing import trace_of

PROGRAM = """\
import copy
import numpy as np
import tensorflow as tf


def last(items):
    return items[-3:]


class Memory:
    def __init__(self):
        self.items = {empty}

    def add(self, item):
        {add}
        if np.random.rand() > 0.5:
            self.items = {trimmed}


np.random.seed(0)
x = tf.placeholder(tf.float32, [])
w = tf.Variable(1.0)
loss = tf.square(w - x)
train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
memory = Memory()
sess = tf.Session()
sess.run(tf.global_variables_initializer())
{loop}
"""
STEP = "print(sess.run([train, loss], {x: sum(memory.items)})[1])"
FILL = f"for turn in range(30):\n    memory.add(np.random.rand())\n{STEP}\n{STEP}"
LIST = {"empty": "[]", "add": "self.items.append(item)"}
DICT = {"empty": "{}", "add": "self.items[item] = 1"}


@pytest.fixture(autouse=True)
def few_alternatives(monkeypatch):
    """Fail at once where the analysis would otherwise go on for hours."""
    fork = machine.Machine.fork

    def counted(self, branches, *args, **kwargs):
        if len(branches) > 300:
            pytest.fail(f"{len(branches)} alternatives")
        return fork(self, branches, *args, **kwargs)

    monkeypatch.setattr(machine.Machine, "fork", counted)


@pytest.mark.parametrize(
    ("form", "trimmed"),
    [
        (LIST, "self.items[-3:]"),
        (LIST, "last(self.items)"),
        (LIST, "self.items * 1"),
        (LIST, "self.items.copy()"),
        (LIST, "copy.deepcopy(self.items)"),
        (DICT, "self.items.copy()"),
    ],
)
def test_a_buffer_that_is_sometimes_copied(form, trimmed):
    assert_converts(PROGRAM.format(**form, trimmed=trimmed, loop=FILL))


@pytest.mark.parametrize("inner", ["", f"    {STEP}"], ids=["filling", "training"])
def test_nested_epochs_convert_once(inner):
    loop = (
        "for epoch in range(60):\n    for episode in range(16):\n"
        f"        memory.add(np.random.rand())\n{inner}\n{STEP}"
    )
    files = convert(PROGRAM.format(**LIST, trimmed="self.items[-3:]", loop=loop))
    assert [program.status for program in conversion_of(files).programs] == [Status.UNCHANGED]


TENSORS = f"""\
for turn in range(12):
    memory.add(w * float(turn))
total = tf.add_n(memory.items) + x
print(sess.run(total, {{x: 1}}))
{STEP.replace("sum(memory.items)", "3")}
print(sess.run(total, {{x: 1}}))
"""


def test_tensors_in_merged_copies_are_followed():
    assert_converts(PROGRAM.format(**LIST, trimmed="self.items[-3:]", loop=TENSORS))


def test_tensors_in_too_many_deep_copies_are_refused():
    with pytest.raises(Refused, match="deepcopy"):
        convert(PROGRAM.format(**LIST, trimmed="copy.deepcopy(self.items)", loop=TENSORS))


def sweep(depth, values):
    """Each level counts and collects, so each has a reason of its own to be passed again."""
    code = f"train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)\n{STEP}\n"
    for level in range(depth):
        body = textwrap.indent(f"{code}n{level} += 1\nrows{level}.append((v{level}, 1))\n", "    ")
        code = f"n{level}, rows{level} = 0, []\nfor v{level} in {values}:\n{body}"
    return code


@pytest.mark.parametrize("values", ["np.load('v.npy')", "range(3)", "[0.1, 0.2]", "['a', 'b']"])
def test_each_further_loop_adds_a_like_number_of_runs(values):
    def runs(depth):
        return len(trace_of(PROGRAM.format(**LIST, trimmed="[]", loop=sweep(depth, values))).runs)

    assert runs(12) - runs(8) <= runs(8) - runs(4)


def test_a_counter_that_the_outer_loop_resets_is_not_taken_for_a_constant():
    loop = f"""\
for epoch in range(3):
    seen = 0
    for batch in range(3):
        memory.add(1.0)
        if epoch and seen > 1:
            print(sess.run(w * 2.0))
        seen += 1
        {STEP}
"""
    assert_converts(PROGRAM.format(**LIST, trimmed="self.items[-3:]", loop=loop))


def test_short_loops_over_plain_data_are_not_unrolled_without_end():
    loops = "".join(f"{'    ' * level}for v{level} in [1, 2, 3, 4]:\n" for level in range(12))
    program = PROGRAM.format(
        **LIST, trimmed="[]", loop=f"n = 0\n{loops}{'    ' * 12}n += 1\n{STEP}"
    )
    assert len(trace_of(program).actions) < 100_000


RECORDS = """\
import pickle
records = pickle.loads(pickle.dumps([{'box': np.ones(2)}]))
first = records[0]['box']
scaled = w * first
for epoch in range(2):
"""
PASS = """\
    for i in range(len(records)):
        records[i]['copy'] = records[i]['box']
        records[i] = records[-1]
        records = records[:] if np.random.rand() > 0.5 else records
"""
END = f"records[0]['copy'][0] = 5\nprint(sess.run(scaled + x, {{x: 1}}))\n{STEP}"


def test_a_change_to_opaque_data_costs_the_same_however_many_names_it_has_had():
    def writes(passes):
        loop = RECORDS + PASS * passes + END
        return len(trace_of(PROGRAM.format(**LIST, trimmed="[]", loop=loop)).writes)

    assert writes(40) - writes(20) < 2.5 * (writes(20) - writes(10))
    assert_converts(PROGRAM.format(**LIST, trimmed="[]", loop=RECORDS + PASS * 10 + END))


def test_pooled_values_keep_their_changes(monkeypatch):
    programs = [text for name, text in SUPPORTED.items() if name.startswith("shared_memory")]
    apart = list(map(convert, programs))
    monkeypatch.setattr(sharing, "MOST_APART", 1)
    assert list(map(convert, programs)) == apart  # The idioms' own tests run these.


def test_a_dict_has_one_entry_for_keys_that_may_be_the_same_objects():
    loop = "class Job: pass\nfirst, second, load = Job(), Job(), {}\n"
    loop += "load[first if np.random.rand() > 0.5 else second] = w * np.random.rand()\n" * 30
    loop += f"print(len(load), sess.run(sum(load.values()) + x, {{x: 1}}))\n{STEP}"
    program = PROGRAM.format(**LIST, trimmed="[]", loop=loop)
    tables = (write.value for write in trace_of(program).writes)
    assert max(len(table.known) for table in tables if isinstance(table, Entries)) == 1
    assert_converts(program)
