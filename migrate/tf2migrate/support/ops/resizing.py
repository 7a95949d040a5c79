"""TF1's image resizing, which samples at the corners of pixels where TF2 uses their centres."""

from typing import Any

import tensorflow as tf


def resize_bilinear(
    images: Any,
    size: Any,
    align_corners: bool = False,
    name: str | None = None,
    half_pixel_centers: bool = False,
) -> Any:
    """Resize a batch of images by bilinear interpolation, on TF1's grid."""
    return tf.raw_ops.ResizeBilinear(
        images=images,
        size=size,
        align_corners=align_corners,
        half_pixel_centers=half_pixel_centers,
        name=name,
    )


def resize_nearest_neighbor(
    images: Any,
    size: Any,
    align_corners: bool = False,
    name: str | None = None,
    half_pixel_centers: bool = False,
) -> Any:
    """Resize a batch of images by taking the nearest pixel, on TF1's grid."""
    return tf.raw_ops.ResizeNearestNeighbor(
        images=images,
        size=size,
        align_corners=align_corners,
        half_pixel_centers=half_pixel_centers,
        name=name,
    )


def resize_bicubic(
    images: Any,
    size: Any,
    align_corners: bool = False,
    name: str | None = None,
    half_pixel_centers: bool = False,
) -> Any:
    """Resize a batch of images by bicubic interpolation, on TF1's grid."""
    return tf.raw_ops.ResizeBicubic(
        images=images,
        size=size,
        align_corners=align_corners,
        half_pixel_centers=half_pixel_centers,
        name=name,
    )


def resize_area(
    images: Any, size: Any, align_corners: bool = False, name: str | None = None
) -> Any:
    """Resize a batch of images by averaging over areas."""
    return tf.raw_ops.ResizeArea(images=images, size=size, align_corners=align_corners, name=name)


def resize_images(
    images: Any,
    size: Any,
    method: Any = 0,
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> Any:
    """Resize an image or a batch on TF1's grid. `method` is TF1's number or a ResizeMethod."""
    methods = {
        "bilinear": "Bilinear",
        "nearest": "NearestNeighbor",
        "bicubic": "Bicubic",
        "area": "Area",
    }
    kernel = (methods | dict(enumerate(methods.values()))).get(method)
    if kernel is None:
        raise ValueError(f"There is no resize method {method!r}")
    images, size = tf.convert_to_tensor(images), tf.convert_to_tensor(size, tf.int32)
    if preserve_aspect_ratio:
        known = images.shape[-3:-1]
        old = tf.cast(known if known.is_fully_defined() else tf.shape(images)[-3:-1], tf.float32)
        size = tf.cast(tf.round(old * tf.reduce_min(tf.cast(size, tf.float32) / old)), tf.int32)
    wanted = tf.get_static_value(size)
    if wanted is not None and images.shape[-3:-1].as_list() == list(wanted):
        return images  # TF1 did not even cast these to float.
    is_single = images.shape.rank == 3
    resize = getattr(tf.raw_ops, "Resize" + kernel)
    batch = resize(
        images=images[None] if is_single else images,
        size=size,
        align_corners=align_corners,
        name=name,
    )
    return batch[0] if is_single else batch
