"""Files that the real releases wrote load into converted programs."""

from pathlib import Path

import pytest

from running import assert_same_numbers, convert, output_of

SAVED = Path(__file__).with_name("saved")
PROGRAM = """
import numpy as np
from keras.engine.saving import load_model, model_from_json

x, y = np.linspace(-3, 3, 8).reshape(2, 2, 2), np.array([[0.0], [1.0]])
model = load_model("{release}.h5")
with open("{release}.json") as file:
    copy = model_from_json(file.read())
copy.load_weights("{weights}")
predicted = [float(value) for each in (model, copy) for value in each.predict_on_batch(x).ravel()]
print(predicted + [float(model.train_on_batch(x, y)[0]) for _ in range(2)])
"""


OWN_FILES = """
import numpy as np
from tensorflow.python import keras
from tensorflow.python.keras import backend as K


class Net(keras.Model):
    def __init__(self):
        super().__init__()
        self.dense = keras.layers.Dense(1)

    def call(self, x):
        return self.dense(x)


def halved(x):
    return x / 2


x, first, second = np.ones((1, 2), "float32"), Net(), Net()
first(x)
first.save_weights("net")
second.load_weights("net")
layers = [keras.layers.Lambda(lambda t: K.sum(t, 1), input_shape=(2,)), keras.layers.Lambda(halved)]
keras.Sequential(layers).save("sums.h5")
loaded = keras.models.load_model("sums.h5")
print(float(np.sum(second(x) - first(x))), loaded.predict_on_batch(x))
"""


def test_a_program_loads_what_it_saved():
    assert_same_numbers("0.0 [1.]", output_of(convert(OWN_FILES)))


@pytest.mark.parametrize("release, weights", [("2.2", "2.2.h5"), ("2.3", "2.3.h5"), ("tf1", "tf1")])
def test_an_old_model_predicts_and_trains_on(release, weights):
    stem = SAVED / release
    program = PROGRAM.format(release=stem.as_posix(), weights=(SAVED / weights).as_posix())
    expected = Path(f"{stem}.txt").read_text()
    assert_same_numbers(expected, output_of(convert(program)), tolerance=1e-3)
