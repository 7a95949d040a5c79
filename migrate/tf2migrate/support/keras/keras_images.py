"""`ImageDataGenerator` as it was before TF 2.9."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf2migrate.support.keras.keras_affine import keras2_affine_transform


class Keras2ImageDataGenerator(tf.keras.preprocessing.image.ImageDataGenerator):
    """Keras 3's shifts the width for the height, and keeps the range when it sets brightness."""

    def apply_transform(self, x: Any, transform_parameters: dict[str, Any]) -> Any:
        rest = dict(transform_parameters)
        moves = {n: rest.pop(n) for n in ("theta", "tx", "ty", "shear", "zx", "zy") if n in rest}
        axes = {n: getattr(self, n) - 1 for n in ("row_axis", "col_axis", "channel_axis")}
        edges = {"fill_mode": self.fill_mode, "cval": self.cval, "order": self.interpolation_order}
        brightness = rest.pop("brightness", None)
        x = super().apply_transform(keras2_affine_transform(x, **moves, **axes, **edges), rest)
        return x if brightness is None else _brightened(x, brightness)


def _brightened(image: Any, factor: float) -> Any:
    """Stretched to whole numbers up to 255, then scaled and rounded down. Pillow now rounds."""
    levels = np.asarray(image, np.float32) - np.min(image)
    levels = (levels / (levels.max() or 1) * 255).astype(np.uint8).astype(np.float32)
    levels[..., :3] = np.clip(np.floor(levels[..., :3] * np.float32(factor)), 0, 255)
    return levels
