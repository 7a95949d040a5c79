"""The commonly used parts of `tf.contrib`, from tf-slim and `compat.v1` where they have them."""

from __future__ import annotations

import functools
import importlib
from typing import Any, Callable

import tensorflow as tf

from ..internals import internal
from . import mnist, sequences
from .namespace import Namespace


def _module(name: str) -> Callable[[], Any]:
    return functools.partial(importlib.import_module, name)


def build() -> Namespace:
    v1, slim = tf.compat.v1, _module("tf_slim")
    cells = (lambda: v1.nn.rnn_cell, lambda: v1.nn)
    datasets = Namespace("datasets", base=mnist, mnist=mnist)
    learn = Namespace("learn", datasets=datasets)
    parts = {
        "data": Namespace("tf.contrib.data", lambda: v1.data.experimental, lambda: v1.data),
        "distributions": Namespace("tf.contrib.distributions", lambda: v1.distributions),
        "framework": Namespace(
            "tf.contrib.framework", slim, lambda: v1.train, nest=internal("util.nest")
        ),
        "keras": Namespace("tf.contrib.keras", lambda: v1.keras),
        "layers": Namespace("tf.contrib.layers", _module("tf_slim.layers")),
        "learn": Namespace(
            "tf.contrib.learn", datasets=datasets, python=Namespace("python", learn=learn)
        ),
        "legacy_seq2seq": Namespace(
            "tf.contrib.legacy_seq2seq",
            rnn_decoder=sequences.rnn_decoder,
            sequence_loss=sequences.legacy_sequence_loss,
            sequence_loss_by_example=sequences.sequence_loss_by_example,
        ),
        "losses": Namespace("tf.contrib.losses", _module("tf_slim.losses")),
        "metrics": Namespace("tf.contrib.metrics", _module("tf_slim.metrics")),
        "rnn": Namespace("tf.contrib.rnn", *cells),
        "seq2seq": Namespace("tf.contrib.seq2seq", sequence_loss=sequences.sequence_loss),
        "slim": Namespace("tf.contrib.slim", slim),
        "tensorboard": Namespace(
            "tf.contrib.tensorboard", plugins=Namespace("plugins", projector=_projector())
        ),
    }
    return Namespace("tf.contrib", **parts)


def _projector() -> Namespace:
    """TensorBoard's projector settings, less the writing of them, which trains nothing."""
    real = _module("tensorboard.plugins.projector")
    return Namespace("projector", real, visualize_embeddings=lambda writer, config: None)
