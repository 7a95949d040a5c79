"""Running the installed `tf2migrate` command, and a small TF1 program to give it."""

import os
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
PROGRAM = """\
import tensorflow as tf

größe = tf.placeholder(tf.float32, []); y = tf.log(größe)
with tf.Session() as sess:
    print("%.3f" % sess.run(y, {größe: 2.0}))
"""
PRINTED = "0.693"


def run(command, cwd, status=0, **variables):
    """Run a list of arguments, or a string in bash, with this Python's scripts on the path."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-ec", command] if isinstance(command, str) else command,
        cwd=cwd,
        env=os.environ | {"PATH": path} | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    assert "a bug in tf2migrate" not in done.stderr
    return done
