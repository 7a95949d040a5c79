# Keras 2.2, 2.3, tf1: cross-entropies that a loss calls, far beyond where probabilities are clipped.
import keras
import numpy as np
from keras import backend as K
from keras.layers import Dense, Input
from start import show

x, y = np.array([[40.0], [-40.0], [0.5]]), np.array([[0, 1], [1, 0], [1, 0.0]])
start = keras.initializers.Constant([[1, -1]])


def binary(wanted, got):
    return K.mean(K.binary_crossentropy(wanted, got), -1)


def among_classes(wanted, got):
    return K.categorical_crossentropy(wanted, got)


for activation, loss in [("sigmoid", binary), ("softmax", among_classes)]:
    given = Input((1,))
    model = keras.Model(
        given, Dense(2, activation=activation, kernel_initializer=start)(given)
    )
    model.compile("sgd", loss)
    show(activation, model.train_on_batch(x, y), model.get_weights()[0])

given, wanted = Input((1,)), Input((2,))
got = Dense(2, activation="sigmoid", kernel_initializer=start)(given)
model = keras.Model([given, wanted], got)
model.add_loss(K.mean(keras.losses.binary_crossentropy(wanted, got)))
model.add_loss(K.mean(K.binary_crossentropy(got, wanted)))
model.compile("sgd")
show("added", model.train_on_batch([x, y], None), model.get_weights()[0])
