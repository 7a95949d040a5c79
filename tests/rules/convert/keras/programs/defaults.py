# Keras 2.2, 2.3, tf1: the changed defaults of pools, cells, images and one-dimensional layers.
import keras
from keras import layers
from keras.preprocessing.image import apply_affine_transform
from start import data, show, started


def shown(title, layer, *shape):
    given = keras.Input(shape)
    result = started(keras.Model(given, layer(given))).predict(2 * data(1, *shape))
    show(title, result.shape, result)


shown("line", layers.AveragePooling1D(), 4, 1)
shown("plane", layers.AveragePooling2D(), 2, 4, 1)
shown("volume", layers.AveragePooling3D(), 2, 2, 4, 1)
shown("long cell", layers.RNN(layers.LSTMCell(2)), 3, 1)
shown("gated cell", layers.RNN(layers.GRUCell(2)), 3, 1)
show("moved", apply_affine_transform(data(2, 3, 1), tx=1))

keras.backend.set_image_data_format("channels_first")
shown("convolved", layers.Conv1D(1, 2), 4, 3)
shown("largest", layers.MaxPooling1D(), 4, 2)
shown("mean", layers.GlobalAveragePooling1D(), 4, 2)
