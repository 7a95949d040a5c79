"""Writes the files in saved/ with an old Keras, and what their models then compute.

PYTHON tests/rules/convert/keras/write_saved.py 2.2|2.3|tf1
"""

import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

release = sys.argv[1]
keras = tf.keras if release == "tf1" else __import__("keras")
tf.enable_resource_variables()
stem = str(Path(__file__).with_name("saved") / release)
x, y = np.linspace(-3, 3, 8).reshape(2, 2, 2), np.array([[0.0], [1.0]])
layers = keras.layers
model = keras.Sequential([layers.GRU(2, input_shape=(2, 2)), layers.BatchNormalization()])
model.add(layers.Dense(1))
model.compile("rmsprop", "mse", metrics=["mae"])
model.train_on_batch(x, y)
model.save(f"{stem}.h5")
Path(f"{stem}.json").write_text(model.to_json())
if release == "tf1":
    model.save_weights(stem)
    Path(stem).with_name("checkpoint").unlink()
predicted = model.predict(x).ravel().tolist()
trained = [float(model.train_on_batch(x, y)[0]) for _ in range(2)]
Path(f"{stem}.txt").write_text(json.dumps([*predicted, *predicted, *trained]) + "\n")
