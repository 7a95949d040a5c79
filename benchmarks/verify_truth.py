"""Ground truth for verify_mutants.py, sharing no code with the verifier.

Reads "FOLDER<tab>OUTPUT" lines. For each it runs FOLDER/main.py to its end with ordinary seeds
and TensorFlow's own random ops, saves every gradient and every final variable, and prints the
exit status.
"""

import os
import runpy
import signal
import sys

import keras
import numpy as np
import tensorflow as tf

TIME_LIMIT = 60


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
    with tf.variable_creator_scope(remember):
        try:
            runpy.run_path("main.py", run_name="__main__")
        except SystemExit as stop:
            if stop.code:
                raise
    arrays = {name: np.stack(seen) for name, seen in gradients.items() if seen}
    arrays |= {f"variable {index}": v.numpy() for index, v in enumerate(variables)}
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
