"""What the support parts stand on, taken from compat.v1: its scopes, variables and layers."""

from collections.abc import Callable
from typing import Any

from tf2migrate.bridge.parts.libraries import keras_source, slim_module
from tf2migrate.bridge.parts.namespaces import v1

store = v1


def once(make: Callable[[], Any]) -> Any:
    """Code that builds a graph runs once anyway."""
    return make()


def _WithMemory(function: Any) -> Any:
    return function


constant_initializer = v1.constant_initializer
random_uniform_initializer = v1.random_uniform_initializer

Layer: Any = keras_source("legacy_tf_layers.base").Layer
Dense: Any = keras_source("legacy_tf_layers.core").Dense
_look_up_rows = v1.nn.embedding_lookup
_cells = keras_source("layers.rnn.legacy_cells")
LSTMStateTuple = _cells.LSTMStateTuple
dynamic_rnn = v1.nn.dynamic_rnn
static_rnn = v1.nn.static_rnn
bidirectional_dynamic_rnn = v1.nn.bidirectional_dynamic_rnn
static_bidirectional_rnn = v1.nn.static_bidirectional_rnn


class RNNCell(_cells.RNNCell):
    """A cell whose sizes may be plain attributes."""

    state_size: Any = None
    output_size: Any = None


class LayerRNNCell(_cells.LayerRNNCell):
    """The same, for a cell that is numbered like a layer."""

    state_size: Any = None
    output_size: Any = None


def layer_norm(*args: Any, **kwargs: Any) -> Any:
    return slim_module("layers").layer_norm(*args, **kwargs)
