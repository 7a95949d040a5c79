# Keras 2.2: losses that read the model's tensors and gradients, an own layer and optimizer.
from functools import partial

import keras.backend as K
import tensorflow as tf
from keras import losses
from keras.engine.topology import Layer
from keras.layers import *
from keras.legacy import interfaces
from keras.models import Model
from keras.optimizers import Optimizer
from start import data, show, started


class Scale(Layer):
    def build(self, input_shape):
        self.factor = K.variable(np.ones(input_shape[-1]))
        self.trainable_weights = [self.factor]

    def call(self, x, mask=None):
        return x * self.factor


class Heavy(Optimizer):
    def __init__(self, lr=0.1, **kwargs):
        super(Heavy, self).__init__(**kwargs)
        with K.name_scope("heavy"):
            self.lr = K.variable(lr)

    @interfaces.legacy_get_updates_support
    def get_updates(self, loss, params):
        self.updates = []
        for p, g in zip(params, self.get_gradients(loss, params)):
            speed = K.zeros(K.int_shape(p), dtype=K.dtype(p))
            faster = 0.5 * speed - self.lr * g
            self.updates.append(K.update(speed, faster))
            self.updates.append(K.update(p, p + faster))
        return self.updates


seen = Input((3,))
code = Scale()(Dense(output_dim=2, activation="tanh")(seen))
redrawn = Dense(3)(code)
verdict = Dense(1, activation="tanh")(code)


def misfit(wanted, got):
    pull = tf.reduce_sum(K.square(code), reduction_indices=1)
    return losses.mse(wanted, got) + 0.1 * K.sqrt(pull + 1)


def steepness(_, got, source):
    return K.mean(K.square(K.gradients(got, source)[0]))


penalty = partial(steepness, source=seen)
penalty.__name__ = "penalty"
model = started(Model(input=seen, output=[redrawn, verdict]))
model.compile(Heavy(clipnorm=1.0), [misfit, penalty])
for _ in range(3):
    x = data(4, 3)
    show("step", model.train_on_batch(x, [x, np.zeros(4)]))
    K.set_value(model.optimizer.lr, 0.5 * K.get_value(model.optimizer.lr))
probe = K.function(
    [model.input, K.learning_phase()], [model.get_layer("dense_1").output]
)
show("code", probe([x, 0])[0])
