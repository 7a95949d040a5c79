# Keras tf2: the defaults that changed after TF 2.15.
import keras
import numpy as np
from keras import layers
from start import data, show, started

for kind, sizes in ((layers.ConvLSTM1D, [2]), (layers.ConvLSTM3D, [1, 1, 2])):
    model = started(keras.Sequential([keras.Input((2, *sizes, 1)), kind(1, 1)]))
    show("gates", model.predict(2 * data(1, 2, *sizes, 1), verbose=0))

model = keras.Sequential(
    [keras.Input((1,)), layers.Dense(1, kernel_initializer="zeros")]
)
model.compile(keras.optimizers.Lion(), "mse")
model.train_on_batch(np.ones((1, 1)), np.ones((1, 1)))
show("moved", 100 * model.get_weights()[0])
