"""Tell rising series from falling ones, as one wrote it for Keras 2.2."""

import numpy as np
from keras.layers.core import Dense
from keras.layers.recurrent import LSTM
from keras.models import Sequential
from keras.optimizers import RMSprop
from keras.utils import np_utils

rng = np.random.RandomState(0)
series = rng.randn(32, 5, 1).cumsum(axis=1)
is_rising = (series[:, -1, 0] > series[:, 0, 0]).astype(int)


def batches():
    while True:
        for start in range(0, 32, 8):
            rows = slice(start, start + 8)
            yield series[rows], np_utils.to_categorical(is_rising[rows], 2)


model = Sequential([LSTM(4, input_shape=(5, 1)), Dense(2, activation="softmax")])
model.set_weights([0.5 * rng.randn(*weight.shape) for weight in model.get_weights()])
model.compile(RMSprop(lr=0.02), "categorical_crossentropy", metrics=["accuracy"])
history = model.fit_generator(batches(), steps_per_epoch=4, epochs=3, verbose=0).history
for epoch, loss in enumerate(history["loss"]):
    print(f"loss {loss:.4f}, accuracy {history['acc'][epoch]:.3f}")
print(f"right on {np.mean(model.predict_classes(series) == is_rising):.3f} of all")
