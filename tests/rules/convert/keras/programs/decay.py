# Keras 2.2, 2.3, tf1: `decay`, clipped probabilities, image averages and per-batch logs.
import keras
import numpy as np
from keras.layers import BatchNormalization, Conv2D, Dense, Flatten
from start import data, show, started

model = keras.Sequential([Conv2D(2, (2, 2), use_bias=False, input_shape=(3, 3, 1))])
for layer in (
    BatchNormalization(momentum=0.5),
    Flatten(),
    Dense(2, activation="softmax"),
):
    model.add(layer)
started(model).layers[-1].set_weights([-9 * data(8, 2), np.zeros(2)])
model.compile(
    keras.optimizers.SGD(0.01, decay=0.5), keras.losses.categorical_crossentropy
)
report = keras.callbacks.LambdaCallback(
    on_batch_end=lambda _, logs: show("batch", logs["loss"])
)
x, y = data(6, 3, 3, 1), np.eye(2)[[0, 1, 1, 0, 1, 0]]
model.fit(
    x,
    y,
    batch_size=2,
    shuffle=False,
    verbose=0,
    callbacks=[report],
    class_weight={0: 1, 1: 2},
)
show("averages", *model.layers[1].get_weights()[2:])
