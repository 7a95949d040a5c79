"""Time and memory that `convert` takes to deal with programs built to be too much for it.

python benchmarks/limits.py [--only NAME...]
"""

import argparse
import tempfile
from pathlib import Path

from measuring import TF2MIGRATE, measure

PROGRAM = """\
import tensorflow as tf
x = tf.placeholder(tf.float32, [None])
w = tf.Variable(1.0)
{}
sess = tf.Session()
sess.run(tf.global_variables_initializer())
print(sess.run(out, {{x: [1.0]}}))
"""


def doubling(levels):
    calls = [f"def f{n + 1}(t): return f{n}(t) + f{n}(t)" for n in range(levels)]
    return "\n".join(["def f0(t): return t * w", *calls, f"out = f{levels}(x)"])


def nested_loops(levels):
    loops = [f"{' ' * n}for _ in range(64):" for n in range(levels)]
    return "\n".join(["out = x", *loops, f"{' ' * levels}out = out * w"])


BODIES = {
    "huge-file": lambda: "out = x\n" + "out = out * w\n" * (100_000_000 // 14),
    "long-expression": lambda: "out = x" + " + w" * 20_000,
    "endless-recursion": lambda: "def f(t): return f(t * w)\nout = f(x)",
    "billion-turns": lambda: "out = x\nfor _ in range(10**9):\n    out = out * w",
    "doubling-calls": lambda: doubling(40),
    "nested-loops": lambda: nested_loops(8),
    "doubling-list": lambda: "ts = [x]\n" + "ts = ts + ts\n" * 40 + "out = tf.add_n(ts)",
    "doubling-text": lambda: "s = 'a'\n" + "s = s + s\n" * 40 + "out = x * len(s)",
    "huge-number": lambda: "out = x * (9**9**9**9 + len([0] * 10**12) + (1 << 10**12))",
    "long-program": lambda: "out = x\n" + "out = out * w\n" * 20_000,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=BODIES, default=list(BODIES))
    for name in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "main.py").write_text(PROGRAM.format(BODIES[name]()))
            cost = measure([*TF2MIGRATE, "convert", "main.py", "--out", "new"], scratch)
        outcome = cost.output.splitlines()[-1]
        print(f"{name:18} {cost.cpu:5.1f} s {cost.mebibytes:5.0f} MiB  {outcome}", flush=True)


if __name__ == "__main__":
    main()
