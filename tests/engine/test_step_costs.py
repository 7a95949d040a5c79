"""Converted steps are traced once, and leave sparse gradients sparse."""

import pytest

from running import Failed, convert, output_of

MODEL = """\
import numpy as np
import tensorflow as tf


class Model:
    def __init__(self):
        self.inputs = {inputs}
        self.rate = tf.placeholder(tf.float32, [])
        self.table = tf.Variable(tf.ones([1013, 4]))
        rows = tf.nn.embedding_lookup(self.table, self.inputs{key})
        self.loss = tf.reduce_sum(tf.square(rows))
        self.train = tf.train.{optimizer}.minimize(self.loss)


model = Model()
sess = tf.Session()
sess.run(tf.global_variables_initializer())
for size in range(1, 9):
    ids = np.arange(size) if size % 2 else list(range(size))
    feed = {feed}
    feed[model.rate] = 0.1 / size if size % 3 else 1
    _, loss = sess.run([model.train, model.loss], feed)
    print("step")
"""
PARAMETERS = {
    "inputs": "tf.placeholder(tf.int32, [None])",
    "key": "",
    "feed": "{model.inputs: ids}",
}
INPUT_KEYS = {
    "inputs": "{name: tf.placeholder(tf.int32, [None]) for name in open('names').read().split()}",
    "key": "['ids']",
    "feed": "{model.inputs[name]: ids for name in model.inputs}",
}
# Reports each trace of the model, and then the ops in it that make a tensor of the table's size.
SPY = """\
import runpy
import tensorflow as tf

graphs, lookup = [], tf.nn.embedding_lookup


def spy(*args, **kwargs):
    print("traced")
    rows = lookup(*args, **kwargs)
    graphs.append(rows.graph)
    return rows


tf.nn.embedding_lookup = spy
runpy.run_path("main.py", run_name="__main__")
for op in graphs[-1].get_operations():
    is_dense = any(out.shape.rank == 2 and out.shape[0] == 1013 for out in op.outputs)
    if is_dense and op.type != "ReadVariableOp":
        print("dense", op.type)
"""


def spied(form, optimizer, fast=False):
    files = convert(MODEL.format(**form, optimizer=optimizer), fast=fast)
    assert ("Input(" in files["main.py"]) == (form is INPUT_KEYS)
    return output_of(files | {"spy.py": SPY, "names": "ids"}, "spy.py")


@pytest.mark.parametrize("fast", [False, True], ids=["default", "fast"])
@pytest.mark.parametrize("form", [PARAMETERS, INPUT_KEYS], ids=["parameters", "input keys"])
def test_new_batch_sizes_and_values_are_not_traced_again(form, fast):
    first, later = spied(form, "AdagradOptimizer(self.rate)", fast).split("step", 1)
    assert "traced" in first
    assert later.split() == ["step"] * 7


@pytest.mark.parametrize(
    "optimizer",
    [
        "GradientDescentOptimizer(0.1)",
        "MomentumOptimizer(0.1, 0.9)",
        "RMSPropOptimizer(0.1)",
        "AdadeltaOptimizer(0.1)",
        "FtrlOptimizer(0.1)",
    ],
)
def test_a_gradient_that_tf1_applied_by_rows_stays_sparse(optimizer):
    assert "dense" not in spied(PARAMETERS, optimizer)


@pytest.mark.parametrize("form", [PARAMETERS, INPUT_KEYS], ids=["parameters", "input keys"])
def test_fast_steps_give_the_same_numbers_and_still_check_shapes(form):
    program = MODEL.format(**form, optimizer="AdagradOptimizer(self.rate)")
    program = program.replace("np.arange(size) if size % 2 else list(range(size))", "[size // 2]")
    program = program.replace('"step"', "loss")
    plain, fast = (output_of(convert(program, fast=f) | {"names": "ids"}) for f in (False, True))
    assert plain == fast
    assert len(set(fast.split())) > 1
    misfed = program.replace("[size // 2]", "[[0]] if size > 3 else [0]")
    with pytest.raises(Failed, match="shape"):
        output_of(convert(misfed, fast=True) | {"names": "ids"})


def test_the_spy_sees_adam_touch_every_row():
    assert "dense" in spied(PARAMETERS, "AdamOptimizer(0.1)")
