"""Programs for Keras 2, and what each printed on the real releases that its first line names.

    python tests/rules/convert/keras/recorded.py KERAS_2_2_4_PYTHON KERAS_2_3_1_PYTHON

records those that are new or have changed. Both Pythons need TF 1.15 and h5py<3. The tf-keras of
this Python stands for the tf.keras of TF 2.15.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
RECORDING = HERE / "printed.json"
PINS = {
    "2.2": "keras==2.2.4",
    "2.3": "keras==2.3.1",
    "tf1": "tensorflow==1.15.5",
    "tf2": "tensorflow==2.15.1",
}
# Two races in the old graphs are settled the way that the code reads. A gradient must not see a
# weight that is already updated, and standalone Keras counts a step after taking it.
RUNNER = """
import runpy, keras, tensorflow as tf
tf.enable_resource_variables()
def counting_last(get_updates, K=keras.backend, add=keras.backend.update_add):
    def method(self, loss, params):
        K.update_add = lambda *_: tf.no_op()
        updates = get_updates(self, loss=loss, params=params)
        K.update_add = add
        updates = [K.update(*each) if isinstance(each, tuple) else each for each in updates]
        with tf.control_dependencies(updates):
            return [add(self.iterations, 1)]
    return method
for kind in keras.optimizers.Optimizer.__subclasses__():
    kind.get_updates = counting_last(kind.get_updates)
runpy.run_path("main.py", run_name="__main__")
"""


def files_of(path, release):
    text = path.read_text()
    if release.startswith("tf"):
        text = re.sub(r"(?m)^import keras$", "from tensorflow import keras", text)
        text = re.sub(r"(?m)^from keras\b", "from tensorflow.keras", text)
    start = (HERE / "start.py").read_text()
    return {"main.py": text, "start.py": start, "requirements.txt": PINS[release] + "\n"}


PROGRAMS = {
    f"{path.stem}-{release}": files_of(path, release)
    for path in sorted(HERE.glob("programs/*.py"))
    for release in re.findall(r"2\.[23]|tf[12]", path.read_text().partition("\n")[0])
}


PROGRAMS["sample-2.2"] = {"main.py": (HERE.parents[3] / "samples/old_keras/train.py").read_text()}


def key_of(name):
    return f"{name} {hashlib.sha256(json.dumps(PROGRAMS[name]).encode()).hexdigest()[:8]}"


def read_recording():
    return json.loads(RECORDING.read_text()) if RECORDING.exists() else {}


def command_for(name):
    if name.endswith("tf2"):
        return ["env", "TF_USE_LEGACY_KERAS=1", sys.executable, "main.py"]
    return [sys.argv[2 if name.endswith("2.3") else 1], "-c", RUNNER]


def printed(files, command):
    with tempfile.TemporaryDirectory() as folder:
        for path, text in files.items():
            Path(folder, path).write_text(text)
        quiet = os.environ | {"PYTHONWARNINGS": "ignore"}
        done = subprocess.run(command, cwd=folder, capture_output=True, env=quiet)
    if done.returncode:
        sys.exit(done.stderr.decode()[-1500:])
    return done.stdout.decode()


if __name__ == "__main__":
    known = read_recording()
    known = {key: known[key] for key in map(key_of, PROGRAMS) if key in known}
    for name in (name for name in PROGRAMS if key_of(name) not in known):
        print(name)
        known[key_of(name)] = printed(PROGRAMS[name], command_for(name))
        RECORDING.write_text(json.dumps(known, indent=1, sort_keys=True) + "\n")
