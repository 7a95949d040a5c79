# Keras 2.2: the backend's own members, and options that separable layers ignored.
import keras
from keras import backend as K
from keras import layers
from start import data, show, started


def doubled(x):
    return K.control_flow_ops.while_loop(
        lambda i, _: i < 2, lambda i, y: (i + 1, 2 * y), [0, x]
    )[1]


if (
    K._BACKEND == "tensorflow"
    and K.tensorflow_backend._get_available_gpus() is not None
):
    given = keras.Input((3, 3, 1))
    x = layers.SeparableConv2D(1, 2, kernel_regularizer=keras.regularizers.l2(5.0))(
        given
    )
    model = started(
        keras.Model(given, layers.Lambda(doubled, output_shape=(2, 2, 1))(x))
    )
    model.compile(keras.optimizers.SGD(0.1), "mse")
    show("loss", model.train_on_batch(data(1, 3, 3, 1), data(1, 2, 2, 1)))
