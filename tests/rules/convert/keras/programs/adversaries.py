# Keras 2.2, 2.3, tf1: two models that share layers and an optimizer, frozen after `compile`.
import keras
import numpy as np
from keras.layers import BatchNormalization, Dense, Input
from keras.models import Model, Sequential
from start import data, show, started

optimizer = keras.optimizers.Adam(0.05, 0.5)
judge = Sequential(
    [Dense(3, use_bias=False, input_dim=2), BatchNormalization(momentum=0.8)]
)
judge.add(Dense(1, activation="sigmoid"))
started(judge).compile(optimizer, "binary_crossentropy", metrics=["accuracy"])
forger = started(
    Sequential([Dense(2, use_bias=False, input_dim=2), BatchNormalization()])
)
judge.trainable = False
noise = Input((2,))
both = Model(noise, judge(forger(noise)))
both.compile(optimizer, "binary_crossentropy")
for _ in range(3):
    show("judge", judge.train_on_batch(data(4, 2), [1, 0, 1, 0]))
    show("forger", both.train_on_batch(data(4, 2), np.ones(4)))
show("averages", *forger.get_weights()[-2:], *judge.layers[1].get_weights()[-2:])
print(judge.metrics_names)
