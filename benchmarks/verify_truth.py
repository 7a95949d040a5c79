"""Ground truth for verify_mutants.py, sharing no code with the verifier.

Reads "FOLDER<tab>OUTPUT" lines. For each it runs FOLDER/main.py to its end with ordinary seeds
and TensorFlow's own random ops, saves every gradient, every final variable, the numbers printed and
those in each file written, and prints the exit status.
"""

import contextlib
import io
import os
import re
import runpy
import signal
import sys
import time
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

TIME_LIMIT = 60
NUMBER = re.compile(r"(?<![\w.])-?\d+\.?\d*(?:e[-+]?\d+)?")


def numbers(label, text):
    """Each apart, so that a small one is not measured by a large one."""
    return {f"{label} {i}": float(number) for i, number in enumerate(NUMBER.findall(text))}


def contents(path):
    if path.suffix == ".index":
        reader = tf.train.load_checkpoint(str(path.with_suffix("")))
        names = reader.get_variable_to_shape_map()
        return {f"file {path} {name}": reader.get_tensor(name) for name in names}
    if path.suffix == ".npy":
        return {f"file {path}": np.load(path)}
    is_text = path.suffix in (".csv", ".json", ".txt")
    return {f"file {path}": 1} | (numbers(f"file {path}", path.read_text()) if is_text else {})


def run(folder, output):
    variables, gradients = [], {}

    def remember(create, **options):
        variables.append(create(**options))
        return variables[-1]

    def keep(sources, slopes):
        for source, slope in zip(tf.nest.flatten(sources), tf.nest.flatten(slopes), strict=False):
            source = source.value if isinstance(source, keras.Variable) else source
            index = next((i for i, v in enumerate(variables) if v is source), None)
            if index is not None and slope is not None:
                seen = gradients.setdefault(f"gradient {index}", [])
                dense = tf.stop_gradient(tf.convert_to_tensor(slope))
                tf.numpy_function(
                    lambda g, seen=seen: seen.append(np.array(g)) or 0, [dense], "int64"
                )
        return slopes

    taped, symbolic = tf.GradientTape.gradient, tf.gradients
    plain = tf.autograph.experimental.do_not_convert
    tf.GradientTape.gradient = plain(
        lambda tape, y, sources, *a, **k: keep(sources, taped(tape, y, sources, *a, **k))
    )
    tf.gradients = plain(lambda ys, xs, *a, **k: keep(xs, symbolic(ys, xs, *a, **k)))
    keras.utils.set_random_seed(0)
    os.chdir(folder)
    sys.path.insert(0, folder)
    sys.argv, sys.dont_write_bytecode = ["main.py"], True
    time.time = lambda: 0.0
    before, printed = set(Path().rglob("*")), io.StringIO()
    with tf.variable_creator_scope(remember), contextlib.redirect_stdout(printed):
        try:
            runpy.run_path("main.py", run_name="__main__")
        except SystemExit as stop:
            if stop.code:
                raise
    arrays = {name: np.stack(seen) for name, seen in gradients.items() if seen}
    arrays |= {f"variable {index}": v.numpy() for index, v in enumerate(variables)}
    arrays |= numbers("printed", printed.getvalue())
    for path in set(Path().rglob("*")) - before:
        arrays |= contents(path) if path.is_file() else {}
    np.savez(
        output, **{name: a for name, a in arrays.items() if np.asarray(a).dtype.kind in "biuf"}
    )


def main():
    for line in sys.stdin:
        if (pid := os.fork()) == 0:
            status = 1
            try:
                signal.alarm(TIME_LIMIT)
                for stream in (0, 1, 2):
                    os.dup2(os.open(os.devnull, os.O_RDWR), stream)
                run(*line.rstrip("\n").split("\t"))
                status = 0
            finally:
                os._exit(status)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)


if __name__ == "__main__":
    main()
