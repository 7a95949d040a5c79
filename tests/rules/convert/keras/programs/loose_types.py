# Keras 2.2: initializers that take no dtype, and tables that hold numbers as objects or texts.
import numpy as np
import pandas as pd
from keras.initializers import Initializer
from keras.layers import LSTM, Dense, Reshape
from keras.models import Sequential
from start import data, show


def drawn(shape, name=None):
    return data(*shape).astype("float64")


class Filled(Initializer):
    def __call__(self, shape):
        return np.full(shape, 0.25)


model = Sequential()
model.add(Reshape((1, 2), input_shape=(2,)))
model.add(LSTM(2, kernel_initializer=Filled(), recurrent_initializer=Filled()))
model.add(Dense(2, init=drawn))
model.add(Dense(1, kernel_initializer=lambda shape: np.ones(shape, int)))
model.compile("sgd", "mse")
table = pd.DataFrame({"a": [0.5, 2.0], "b": [True, False], "c": ["1", "0"]})
rows = table.values
show("fitted", model.fit(rows[:, :2], rows[:, 2], epochs=2, verbose=0).history["loss"])
show("evaluated", model.evaluate(table[["a", "b"]], table["c"], verbose=0))
show("predicted", model.predict(rows[:, :2]))
