"""Imports TensorFlow once, then runs each program named on standard input in a fork of itself.

Also runs on Python 3.7 with TF 1.15, where tf2migrate is not installed.
"""

import gc
import importlib
import json
import os
import runpy
import signal
import sys
import threading
import traceback
import types
import warnings

SECONDS_PER_PROGRAM = 120


def load_tensorflow(as_tf1):
    """Import all that is slow to import. No op may run: TensorFlow's threads survive no fork."""
    import tensorflow as tf

    if tf.__version__.startswith("1."):
        tf.get_logger().setLevel("ERROR")
        return None
    importlib.import_module("keras")
    numpy = importlib.import_module("numpy")
    if not numpy.__version__.startswith("1."):
        numpy.set_printoptions(legacy="1.25")  # Scalars in lists print as on TF 1.15's numpy.
    if not as_tf1:
        return None
    from tf2migrate.verification.probe import embedded

    embedded.prepare()
    return embedded


def run(request, embedded):
    folder, script = request["folder"], os.path.join(request["folder"], request["entry"])
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(request["stdout"], os.O_WRONLY | os.O_CREAT), 1)
    os.dup2(os.open(request["stderr"], os.O_WRONLY | os.O_CREAT), 2)
    signal.alarm(SECONDS_PER_PROGRAM)
    os.chdir(os.path.dirname(script))
    sys.path[:1] = [os.path.dirname(script), folder]
    sys.argv = [script, *request["arguments"]]
    sys.dont_write_bytecode = True
    if embedded:
        embedded.install(types.SimpleNamespace(owns=lambda path: str(path).startswith(folder)))
    try:
        runpy.run_path(script, run_name="__main__")
    except SystemExit as stop:
        if stop.code:
            raise
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and not thread.daemon:
            thread.join()


def serve(as_tf1):
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    gc.disable()
    embedded = load_tensorflow(as_tf1)
    gc.freeze()
    gc.enable()
    for line in iter(sys.stdin.readline, ""):
        child = os.fork()
        if child == 0:
            status = 0
            try:
                run(json.loads(line), embedded)
            except BaseException:
                traceback.print_exc()
                status = 1
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)
        print(os.waitpid(child, 0)[1], file=replies, flush=True)
    os._exit(0)


if __name__ == "__main__":
    serve(as_tf1=sys.argv[1] == "tf1")
