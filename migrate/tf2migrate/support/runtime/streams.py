"""Makes seeded random numbers repeat where they did in TF1."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def _global_seed() -> Any:
    with tf.init_scope():
        return tf.function(lambda: None, autograph=False).get_concrete_function().graph.seed


def restart_random_streams() -> None:
    """Have every seeded op draw its first numbers again, as it did in a new session."""
    tf.random.set_seed(_global_seed())


def drawn_afresh(draw: Callable[[], Any], seed: Any) -> Any:
    """The first numbers of `seed`'s stream. Eager calls would each go on from the last."""
    if seed is None or not tf.executing_eagerly():
        return draw()
    return tf.function(draw, autograph=False).get_concrete_function()()
