# Keras 2.2, 2.3, tf1: each optimizer's defaults and steps, with small gradients.
import keras
import numpy as np
from keras import backend as K
from keras.optimizers import SGD, Adadelta, Adagrad, Adam, Adamax, Nadam, RMSprop
from start import show

given = K.placeholder((None,))
for optimizer in (
    RMSprop(),
    Adagrad(),
    Adadelta(),
    Adamax(),
    Nadam(),
    SGD(lr=1, momentum=0.5, nesterov=True, clipnorm=0.001),
    Adam(0.01, epsilon=1e-4),
):
    layer = keras.layers.Dense(1, kernel_initializer="ones")
    inputs = keras.Input((1,))
    loss = 0.002 * K.mean(K.square(layer(inputs) - given))
    updates = optimizer.get_updates(loss=loss, params=layer.trainable_weights)
    step = K.function([inputs, given], [loss], updates=updates)
    for _ in range(3):
        step([np.full((1, 1), 2.0), np.ones(1)])
    kernel, bias = layer.get_weights()
    show("moved", 100 * (kernel - 1), 100 * bias)
