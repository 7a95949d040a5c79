# Keras tf1: numbers for shapes, `set_shape`, and weights in one array.
import keras
import numpy as np
import tensorflow as tf
from start import data, show, started


def network(left, right):
    given = keras.Input(shape=(left + right))
    first, _ = tf.split(given, [left, right], -1)
    first.set_shape([None, left])
    return keras.Model(given, keras.layers.Dense(2)(tf.square(first)))


model = started(network(3, 1))
np.save("weights.npy", model.get_weights())
model.set_weights(2 * np.load("weights.npy", allow_pickle=True))
show("predicted", model.predict(data(1, 4)))
print(len(keras.Input(2).shape))
