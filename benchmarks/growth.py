"""How the CPU time of `convert` grows with nested loops, lines, entries and flags.

    python benchmarks/growth.py [--only NAME...]

Each generated project is converted at a small and a large size, on one core, start-up included.
"""

import argparse
import tempfile
import textwrap
from functools import partial
from pathlib import Path

from measuring import TF2MIGRATE, measure

MODEL = """\
import numpy as np
import tensorflow as tf


class Model:
    def __init__(self):
        self.x = tf.placeholder(tf.float32, [None, 4])
        hidden = tf.layers.dense(self.x, 4, tf.tanh)
{layers}
        self.loss = tf.reduce_mean(tf.square(hidden - 0.5))
        self.train = tf.train.AdamOptimizer(0.1).minimize(self.loss)
"""
LAYER = "hidden = tf.layers.dense(hidden, 4, tf.tanh)\n"
TRAINING = """\
tf.reset_default_graph()
model = Model()
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for epoch in range(2):
        for batch in range(2):
            _, loss = sess.run([model.train, model.loss], {model.x: np.ones([2, 4])})
print(loss)
"""


def model(layers=LAYER * 10):
    return MODEL.format(layers=textwrap.indent(layers, " " * 8))


def loops(values, count):
    code = TRAINING
    for level in range(count):
        code = f"for setting{level} in {values}:\n{textwrap.indent(code, '    ')}"
    return {"main.py": model() + code}


def lines(count):
    return {"main.py": model(LAYER * count) + TRAINING}


def entries(count):
    script = f"import numpy as np\nimport tensorflow as tf\nfrom model import Model\n{TRAINING}"
    return {"model.py": model()} | {f"train{number}.py": script for number in range(count)}


def flags(count):
    names = [f"deeper{number}" for number in range(count)]
    layers = "".join(f"if tf.flags.FLAGS.{name}:\n    {LAYER}" for name in names)
    defined = "".join(f"tf.flags.DEFINE_bool({name!r}, False, '')\n" for name in names)
    return {"main.py": model(layers) + defined + TRAINING}


PROJECTS = {
    "loops-over-data": (partial(loops, "np.arange(2).tolist()"), 2, 10),
    "loops-over-numbers": (partial(loops, "[0.1, 0.01]"), 2, 10),
    "loops-over-words": (partial(loops, "['plain', 'scaled']"), 2, 10),
    "lines": (lines, 300, 3000),
    "entries": (entries, 20, 200),
    "flags": (flags, 20, 200),
}


def cost_of(files):
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "old").mkdir()
        for path, text in files.items():
            Path(scratch, "old", path).write_text(text)
        return measure([*TF2MIGRATE, "convert", "old", "--out", "new"], scratch, one_core=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PROJECTS, default=list(PROJECTS))
    for name in parser.parse_args().only:
        project, few, many = PROJECTS[name]
        small, large = cost_of(project(few)), cost_of(project(many))
        note = "  (not fully converted)" * bool(small.status or large.status)
        print(
            f"{name:18} {few:4}: {small.cpu:5.2f} s  {many:4}: {large.cpu:5.2f} s  "
            f"ratio {large.cpu / small.cpu:4.1f}{note}",
            flush=True,
        )


if __name__ == "__main__":
    main()
