"""Records what a release leaves with its users: `python tests/stored/record.py CHECKOUT OUT.json`.

Files are stored as Latin-1 text, so that no formatter or change of newlines touches their bytes.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from trees import read_tree, write_tree

TRAIN = """\
import tensorflow as tf

w = tf.get_variable("w", initializer=[1.0, -2.0])
train = tf.train.AdamOptimizer(0.25).minimize(tf.reduce_sum(w**4))
saver = tf.train.Saver(save_relative_paths=True)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    if tf.train.latest_checkpoint("runs"):
        saver.restore(sess, tf.train.latest_checkpoint("runs"))
    for _ in range(3):
        sess.run(train)
    print("%.6f %.6f" % tuple(sess.run(w)))
    saver.save(sess, "runs/model")
"""
CONFIGURATION = """\
[tool.tf2migrate]
version = 1
exclude = ["third_party/"]
select = ["repair-*"]
disable = ["requirements-pin"]
plugins = []
entries = [{ path = "train.py", args = ["--epochs", "1"], cwd = "." }]
"""
OLD = {
    "train.py": TRAIN,
    "other.py": TRAIN.replace("Adam", "Adagrad"),
    "pyproject.toml": CONFIGURATION,
    "requirements.txt": "tensorflow==1.15\n",
    "runs/.keep": "",
}
KILLED_AFTER_ONE_FILE = """\
import os, tf2migrate
def replace(source, target, real=os.replace):
    real(source, target)
    if str(target).endswith("train.py"):
        os._exit(0)
os.replace = replace
tf2migrate.convert("interrupted", in_place=True)
"""


def record(checkout, folder):
    def python(*arguments, cwd=folder):
        path = os.pathsep.join(str(checkout / name) for name in ("migrate", "rules"))
        environment = os.environ | {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=cwd, env=environment, text=True)

    write_tree(folder / "old", OLD)
    write_tree(folder / "interrupted", OLD)
    python("-m", "tf2migrate", "convert", "old", "--out", "new")
    python("-c", KILLED_AFTER_ONE_FILE)
    python("train.py", cwd=folder / "new")
    files = read_tree(folder)
    plugin = read_tree(checkout / "samples/plugin")
    files |= {f"plugin/{path}": plugin[path] for path in plugin if "__pycache__" not in path}
    files["resumed.txt"] = python("train.py", cwd=folder / "new").encode()
    return {path: content.decode("latin-1") for path, content in files.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        stored = record(Path(sys.argv[1]).absolute(), Path(scratch))
    Path(sys.argv[2]).write_text(json.dumps(stored, indent=1, sort_keys=True) + "\n")
