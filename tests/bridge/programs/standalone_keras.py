import keras
import numpy as np
import tensorflow as tf
from keras import backend as K
from keras.engine.topology import Layer
from keras.layers import LSTM, Dense, Dropout, Embedding, Input, Lambda, TimeDistributed
from keras.layers.convolutional import Convolution2D
from keras.layers.core import Flatten
from keras.layers.normalization import BatchNormalization
from keras.models import Model, Sequential, load_model
from keras.utils.np_utils import to_categorical

tf.enable_resource_variables()  # Else a gradient may read a weight that is already updated.
np.random.seed(0)


def show(title, *values):
    print(title, *np.concatenate([np.ravel(value) for value in values]))


def per_batch(y_true, y_pred):
    return K.max(y_pred)


pictures, classes = np.random.rand(7, 4, 4, 1), to_categorical(np.arange(7) % 3)
model = Sequential()
model.add(Convolution2D(2, 3, 3, border_mode="same", init="he_normal", input_shape=(4, 4, 1)))
model.add(BatchNormalization())
model.add(Flatten())
model.add(Dropout(0.3))
model.add(Dense(output_dim=4, activity_regularizer=keras.regularizers.l2(0.01)))
model.add(BatchNormalization())
model.add(Dense(3, activation="softmax"))
optimizer = keras.optimizers.SGD(0.1, 0.9, clipnorm=0.5)
model.compile(optimizer, "categorical_crossentropy", metrics=["accuracy", per_batch])
print(*(layer.name for layer in model.layers))
weights = np.arange(7) % 3
history = model.fit(pictures, classes, 4, nb_epoch=2, verbose=0, sample_weight=weights).history
for name in sorted(history):
    show(name, history[name])
show("evaluated", model.evaluate(pictures, classes, 4, verbose=0), model.predict_classes(pictures))
uneven = [(pictures[:5], classes[:5]), (pictures[5:], classes[5:])]
show("generated", model.evaluate_generator(iter(uneven), 2, workers=0))
model.save("saved")
show("loaded", load_model("saved", {"per_batch": per_batch}).evaluate(pictures, classes, verbose=0))


class Weighted(Layer):
    def build(self, input_shape):
        print(input_shape)
        self.gain = K.variable(np.ones(input_shape[-1]))
        self.fixed = K.variable(0.5)
        self.trainable_weights = [self.gain]

    def call(self, x):
        return K.reshape(x * self.gain * self.fixed, K.stack([-1, K.shape(x)[1] * K.shape(x)[2]]))

    def compute_output_shape(self, input_shape):
        return input_shape[0], input_shape[1] * input_shape[2]


np.random.seed(1)
words = Input((3,))
states = LSTM(2, return_sequences=True, dropout=0.2)(Embedding(5, 2, mask_zero=True)(words))
tags = TimeDistributed(Dense(1, activation="sigmoid"), name="tags")(states)
plain = Lambda(lambda x: K.batch_dot(x, x, axes=2), mask=lambda x, mask: None)(states)
tagger = Model(input=words, output=[tags, Dense(1, name="total")(Weighted()(plain))])
tagger.compile("adam", ["binary_crossentropy", "mse"], metrics={"tags": "acc"})
print(tagger.metrics_names, len(tagger.trainable_weights), states._keras_shape)
for _ in range(2):
    targets = [np.ones((2, 3, 1)), np.ones((2, 1))]
    show("tagged", tagger.train_on_batch(np.array([[1, 2, 0], [3, 0, 0]]), targets))

np.random.seed(2)
judge = Sequential(
    [Dense(2, input_dim=2, bias=False), BatchNormalization(), Dense(1, activation="sigmoid")]
)
judge.compile("rmsprop", "binary_crossentropy")
judge.trainable = False
both = Sequential([Dense(2, input_dim=1), judge])
both.compile(keras.optimizers.Nadam(), "binary_crossentropy")
for _ in range(2):
    real, noise, yes = np.random.rand(3, 2), np.random.rand(3, 1), np.ones(3)
    show("rivals", judge.train_on_batch(real, yes), both.train_on_batch(noise, yes))
show("judged", judge.predict(real), np.random.rand())
