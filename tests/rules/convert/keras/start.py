"""Fixed data and starting weights for the programs, and a fixed form for what they print."""

import numpy as np

rng = np.random.RandomState(0)


def data(*shape):
    return rng.randn(*shape).astype("float32")


def started(model):
    for layer in model.layers:
        if hasattr(layer, "layers"):
            started(layer)
        elif "norm" not in layer.name:
            layer.set_weights([0.6 * data(*weight.shape) for weight in layer.get_weights()])
    return model


def show(title, *values):
    print(title, *(f"{x:.5f}" for value in values for x in np.ravel(value)[:6]))
