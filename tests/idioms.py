"""The short, awkward TF1 programs in conversion/programs.

Each file there holds many, under `### name` lines. All of them start with HEAD.
"""

import re
from pathlib import Path

HEAD = """\
import numpy as np
import tensorflow as tf


def start():
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    return sess


data = np.array([[1.0, 2.0], [3.0, 4.0]])
x = tf.placeholder(tf.float32, [None, 2])
w = tf.Variable([1.0, 2.0])
"""
FOLDER = Path(__file__).parent / "conversion/programs"


def programs_in(*paths):
    found = {}
    for path in paths:
        _, *parts = re.split(r"^### (\w+)\n", path.read_text(), flags=re.MULTILINE)
        for name, code in zip(parts[::2], parts[1::2], strict=True):
            assert f"{path.stem}-{name}" not in found
            found[f"{path.stem}-{name}"] = HEAD + code
    return found


UNSUPPORTED = programs_in(FOLDER / "unsupported.txt")
SUPPORTED = programs_in(*sorted({*FOLDER.iterdir()} - {FOLDER / "unsupported.txt"}))


def _hard_shapes():
    """Each `@case` of hard_shapes.txt as a program, with the helpers that it calls."""
    head, *parts = re.split(r"\n\n\n(?=\S)", (FOLDER.parent / "hard_shapes.txt").read_text())
    named = {re.search(r"(?:def |class |^)(\w+)(?:\(| =|:)", p, re.MULTILINE)[1]: p for p in parts}
    for name, part in named.items():
        if part.startswith("@case"):
            used = [name]
            for user in used:
                used += (n for n in re.findall(r"\w+", named[user]) if n in named and n not in used)
            texts = (text.removeprefix("@case\n") for key, text in named.items() if key in used)
            yield name, "\n\n\n".join([head, *texts, f"print(np.ravel({name}()).tolist())\n"])


HARD_SHAPES = dict(_hard_shapes())
