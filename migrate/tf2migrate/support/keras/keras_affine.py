"""Turns, shifts and zooms of an image, as Keras made them before TF 2.9."""

import importlib
from typing import Any

import numpy as np


def keras2_affine_transform(
    x: Any,
    theta: float = 0,
    tx: float = 0,
    ty: float = 0,
    shear: float = 0,
    zx: float = 1,
    zy: float = 1,
    row_axis: int = 0,
    col_axis: int = 1,
    channel_axis: int = 2,
    fill_mode: str = "nearest",
    cval: float = 0.0,
    order: int = 1,
) -> Any:
    """`tx` and `zx` act on the rows. Keras 3 has them on the columns, and another centre."""
    if (theta, tx, ty, shear, zx, zy) == (0, 0, 0, 0, 1, 1):
        return x
    angle, slant = np.deg2rad([theta, shear])
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    matrix = turn @ [[1, -np.sin(slant)], [0, np.cos(slant)]] @ np.diag([zx, zy])
    centre = np.array([x.shape[row_axis], x.shape[col_axis]]) / 2 + 0.5
    offset = centre - matrix @ centre + turn @ [tx, ty]
    transform = importlib.import_module("scipy.ndimage").affine_transform  # Keras needs it too.
    options = {"order": order, "mode": fill_mode, "cval": cval}
    planes = [transform(p, matrix, offset, **options) for p in np.moveaxis(x, channel_axis, 0)]
    return np.stack(planes, channel_axis)
