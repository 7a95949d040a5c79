"""The initializers of Keras 2.2.4, which drew from numpy's generator."""

import copy
from typing import Any

import numpy as np

from tf2migrate.bridge.parts.libraries import keras_api


def numpy_seed(seed: int | None) -> int:
    """So `np.random.seed` fixes Keras's random ops, and they shift what numpy draws next."""
    return int(np.random.randint(10**7)) if seed is None else seed


class _SeededByNumpy:
    seed: int | None

    def __call__(self, shape: Any, dtype: Any = None, **options: Any) -> Any:
        seeded = copy.copy(self)
        seeded.seed = numpy_seed(self.seed)
        return super(_SeededByNumpy, seeded).__call__(shape, dtype, **options)  # type: ignore[misc]


class RandomNormal(_SeededByNumpy, keras_api.initializers.RandomNormal):
    pass


class RandomUniform(_SeededByNumpy, keras_api.initializers.RandomUniform):
    pass


class TruncatedNormal(_SeededByNumpy, keras_api.initializers.TruncatedNormal):
    pass


class VarianceScaling(_SeededByNumpy, keras_api.initializers.VarianceScaling):
    pass


class Orthogonal(keras_api.initializers.Orthogonal):
    def __call__(self, shape: Any, dtype: Any = None, **options: Any) -> Any:
        if self.seed is not None:
            np.random.seed(self.seed)
        flat = int(np.prod(shape[:-1])), int(shape[-1])
        left, _, right = np.linalg.svd(np.random.normal(size=flat), full_matrices=False)
        return self.gain * (left if left.shape == flat else right).reshape(shape)


def _scaling(scale: float, mode: str, distribution: str) -> Any:
    return lambda seed=None: VarianceScaling(scale, mode, distribution, seed)


keras_glorot_normal = _scaling(1.0, "fan_avg", "truncated_normal")
keras_glorot_uniform = _scaling(1.0, "fan_avg", "uniform")
keras_he_normal = _scaling(2.0, "fan_in", "truncated_normal")
keras_he_uniform = _scaling(2.0, "fan_in", "uniform")
keras_lecun_normal = _scaling(1.0, "fan_in", "truncated_normal")
keras_lecun_uniform = _scaling(1.0, "fan_in", "uniform")

# By their names in lower case, without underscores.
KERAS_INITIALIZERS = {
    "glorotnormal": keras_glorot_normal,
    "glorotuniform": keras_glorot_uniform,
    "henormal": keras_he_normal,
    "heuniform": keras_he_uniform,
    "lecunnormal": keras_lecun_normal,
    "lecununiform": keras_lecun_uniform,
    "normal": RandomNormal,
    "orthogonal": Orthogonal,
    "randomnormal": RandomNormal,
    "randomuniform": RandomUniform,
    "truncatednormal": TruncatedNormal,
    "uniform": RandomUniform,
    "variancescaling": VarianceScaling,
}
