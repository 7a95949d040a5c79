"""contrib's projective transforms of images."""

from typing import Any

import tensorflow as tf


def _as_images(images: Any) -> Any:
    """A batch of images with channels, and the function that takes the added axes away."""
    images = tf.convert_to_tensor(images)
    added = {2: (None, ..., None), 3: (None, ...), 4: (...,)}[images.shape.rank]
    return images[added], lambda batch: batch[tuple(0 if a is None else a for a in added)]


def transform_images(
    images: Any,
    transforms: Any,
    interpolation: str = "NEAREST",
    output_shape: Any = None,
    name: Any = None,
) -> Any:
    """Each transform has the first eight entries of a matrix from output to input points."""
    batch, restore = _as_images(images)
    result = tf.raw_ops.ImageProjectiveTransformV2(
        images=batch,
        transforms=tf.reshape(tf.cast(transforms, tf.float32), [-1, 8]),
        output_shape=tf.shape(batch)[1:3] if output_shape is None else output_shape,
        interpolation=interpolation.upper(),
    )
    return restore(tf.ensure_shape(result, batch.shape) if output_shape is None else result)


def angles_to_projective_transforms(
    angles: Any, image_height: Any, image_width: Any, name: Any = None
) -> Any:
    """Rotations about the middle of the image."""
    angles = tf.reshape(tf.cast(angles, tf.float32), [-1])
    right, bottom = (tf.cast(size, tf.float32) - 1 for size in (image_width, image_height))
    cos, sin, zero = tf.cos(angles), tf.sin(angles), tf.zeros_like(angles)
    across = (right - (cos * right - sin * bottom)) / 2
    down = (bottom - (sin * right + cos * bottom)) / 2
    return tf.stack([cos, -sin, across, sin, cos, down, zero, zero], 1)


def rotate_images(
    images: Any, angles: Any, interpolation: str = "NEAREST", name: Any = None
) -> Any:
    """Turn counterclockwise by radians. What comes from outside the image is zero."""
    _, height, width, _ = tf.unstack(tf.shape(_as_images(images)[0]))
    turns = angles_to_projective_transforms(angles, height, width)
    return transform_images(images, turns, interpolation)


def translate_images(
    images: Any, translations: Any, interpolation: str = "NEAREST", name: Any = None
) -> Any:
    """Shift to the right and down, by pixels."""
    across, down = tf.unstack(tf.reshape(tf.cast(translations, tf.float32), [-1, 2]), axis=1)
    zero, one = tf.zeros_like(across), tf.ones_like(across)
    shifts = tf.stack([one, zero, -across, zero, one, -down, zero, zero], 1)
    return transform_images(images, shifts, interpolation)
