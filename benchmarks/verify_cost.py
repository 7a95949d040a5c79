"""Measures what `verify` costs.

    python benchmarks/verify_cost.py time ORIGINAL CONVERTED   against importing TensorFlow
    python benchmarks/verify_cost.py memory                    against training 50M parameters

Memory is the peak of the proportional set sizes summed over all child processes. Needs Linux.
"""

import argparse
import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

VERIFY = """
import sys
from tf2migrate import verify
result = verify(sys.argv[1], sys.argv[2], "main.py", tf1_python=sys.argv[3] or None)
sys.exit(None if result.verdict == "equivalent" else result.summary)
"""
SHARED = """
import numpy as np
import tensorflow as tf

rows = np.random.RandomState(0).randn(8, WIDTH).astype("float32")
weights = [tf.Variable(tf.random.normal([WIDTH, WIDTH], stddev=0.01)) for _ in range(2)]


def loss():
    return tf.reduce_mean(tf.square(tf.tanh(rows @ weights[0]) @ weights[1] - rows))

"""
ORIGINAL = """
train = tf.train.MomentumOptimizer(0.01, 0.9).minimize(loss())
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(10):
        session.run(train)
"""
CONVERTED = """
optimizer = tf.keras.optimizers.SGD(0.01, momentum=0.9)


@tf.function
def train():
    with tf.GradientTape() as tape:
        value = loss()
    optimizer.apply_gradients(zip(tape.gradient(value, weights), weights))


for _ in range(10):
    train()
"""


def seconds(command):
    started = time.monotonic()
    subprocess.run(command, check=True)
    return time.monotonic() - started


def megabytes(pid):
    """The memory of a process and its descendants now."""
    total = 0.0
    with contextlib.suppress(OSError):
        for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
            total += int(line.split()[1]) / 1024 if line.startswith("Pss:") else 0
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(map(megabytes, children.read_text().split()))
    return total


def peak_megabytes(command):
    peak = 0.0
    with subprocess.Popen(command) as process:
        while process.poll() is None:
            peak = max(peak, megabytes(process.pid))
            time.sleep(0.03)
    if process.returncode:
        raise SystemExit(f"{command[-1]} failed")
    return peak


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["time", "memory"])
    parser.add_argument("folders", nargs="*")
    parser.add_argument("--tf1-python", default="")
    parser.add_argument("--rounds", type=int, default=3, help="for time")
    parser.add_argument("--width", type=int, default=5000, help="of both layers, for memory")
    options = parser.parse_args()
    verify = [sys.executable, "-c", VERIFY]

    if options.what == "time":
        if len(options.folders) != 2:
            parser.error("time needs ORIGINAL and CONVERTED")
        commands = (
            [sys.executable, "-c", "import tensorflow"],
            [*verify, *options.folders, options.tf1_python],
        )
        rounds = [[seconds(command) for command in commands] for _ in range(options.rounds)]
        base, cost = map(statistics.median, zip(*rounds, strict=True))
        print(f"import {base:.1f} s, verify {cost:.1f} s: {cost / base:.2f} times")
        return
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, "original.py"), Path(scratch, "converted.py")]
        for path, text in zip(files, (ORIGINAL, CONVERTED), strict=True):
            path.write_text(SHARED.replace("WIDTH", str(options.width)) + text)
        base = peak_megabytes([sys.executable, files[1]])
        cost = peak_megabytes([*verify, *files, options.tf1_python])
    print(f"training {base:.0f} MB, verify {cost:.0f} MB: {cost / base:.2f} times")


if __name__ == "__main__":
    main()
