"""Functions that compat.v1 still has, but that moved or no longer do what they did."""

from typing import Any

import tensorflow as tf

from tf2migrate.bridge.parts.namespaces import once_per_process, private, v1, wrap
from tf2migrate.support.layers.normalization import moments


def _moments_as_before(
    original: Any,
    x: Any,
    axes: Any,
    shift: Any = None,
    name: Any = None,
    keep_dims: Any = None,
    keepdims: Any = None,
) -> Any:
    known = tf.get_static_value(tf.convert_to_tensor(axes, dtype_hint=tf.int32))
    with v1.name_scope(name, "moments"):
        axes = axes if known is None else known.reshape(-1).tolist()
        return moments(x, axes, keepdims=bool(keep_dims or keepdims))


def _standardize_in_own_type(original: Any, image: Any) -> Any:
    image = tf.convert_to_tensor(image)
    standardized = original(tf.image.convert_image_dtype(image, tf.float32))
    return tf.image.convert_image_dtype(standardized, image.dtype, saturate=True)


@once_per_process
def _restore_ops() -> None:
    for module in (private("ops.nn_impl"), private("ops.nn"), v1.nn):
        wrap(module, "moments")(_moments_as_before)
    for module in (private("ops.image_ops_impl"), private("ops.image_ops"), v1.image):
        wrap(module, "per_image_standardization")(_standardize_in_own_type)

    @wrap(private("ops.nn_ops"), "_dropout")
    def read_rate(original: Any, x: Any, rate: Any, *args: Any, **kwargs: Any) -> Any:
        return original(x, tf.identity(rate) if tf.is_tensor(rate) else rate, *args, **kwargs)

    @wrap(v1.Dimension, "__init__")
    def take_whole_numbers(original: Any, self: Any, value: Any) -> None:
        """A size could be 3.0, from Python 2's division, or "3", from a file."""
        try:
            original(self, value)
        except TypeError:
            if not isinstance(value, str | bytes) and int(value) != value:
                raise
            original(self, int(value))


_restore_ops()


@once_per_process
def _restore_moved_ops() -> None:
    """Programs and tf-slim look for these in their old private modules."""
    moved = {
        "framework.ops": "IndexedSlices Tensor convert_to_tensor_or_indexed_slices",
        "ops.array_ops": "stack unstack",
        "ops.control_flow_ops": "Assert case cond switch_case while_loop",
    }
    for home, names in moved.items():
        for name in names.split():
            vars(private(home)).setdefault(name, getattr(v1, name))


_restore_moved_ops()
