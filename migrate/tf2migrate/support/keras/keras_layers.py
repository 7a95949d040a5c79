"""Keras' layers as they were in a TF1 graph."""

import re
import types
from typing import Any

import numpy as np
import tensorflow as tf

from tf2migrate.support.layers.convolutions import Conv2D
from tf2migrate.support.layers.layer_parts import Layer, _named_initializer
from tf2migrate.support.layers.layers import Dense
from tf2migrate.support.runtime.memory import once
from tf2migrate.support.variables.initializers import random_uniform_initializer
from tf2migrate.support.variables.scopes import VariableScope
from tf2migrate.support.variables.store import _starting_value, store


class _KerasLayer(Layer):
    """Numbered across all scopes, and deaf to a variable scope's reuse and defaults."""

    kind: str

    def __init__(self, *args: Any, **options: Any) -> None:
        if not options.get("name"):
            options["name"] = once(lambda: store._claim(f":{self.kind}")[1:])
        super().__init__(*args, **options)

    def _prepare(self, inputs: Any, scope: Any) -> Any:
        if self._lasting.scope:
            return super()._prepare(inputs, scope)
        with store.name_scope(self._base_name) as prefix:
            return super()._prepare(inputs, VariableScope(prefix[:-1], original_name_scope=prefix))


class KerasDense(_KerasLayer, Dense):
    """`keras.layers.Dense`, with its variables in the store."""

    kind = "dense"


class KerasConv1D(_KerasLayer, Conv2D):
    """`keras.layers.Conv1D`, with its variables in the store."""

    kind = "conv1d"


class KerasConv2D(_KerasLayer, Conv2D):
    """`keras.layers.Conv2D`, with its variables in the store."""

    kind = "conv2d"


class KerasEmbedding(_KerasLayer):
    """`keras.layers.Embedding`, with its table in the store."""

    kind = "embedding"

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        embeddings_initializer: Any = "uniform",
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self._shape, self._initializer = [input_dim, output_dim], embeddings_initializer
        if embeddings_initializer == "uniform":
            self._initializer = random_uniform_initializer(-0.05, 0.05)

    def build(self, input_shape: Any) -> None:
        self.embeddings = self.add_variable(
            "embeddings", self._shape, tf.float32, self._initializer
        )

    def call(self, inputs: Any) -> Any:
        ids = inputs if inputs.dtype.is_integer else tf.cast(inputs, tf.int32)
        return tf.nn.embedding_lookup(self.embeddings, ids)


class KerasModule:
    """The base of the program's own Keras layers and models, with its variables in the store."""

    def __init__(self, trainable: bool = True, name: str | None = None, dtype: Any = None) -> None:
        words = re.sub(r"(?<=.)(?=[A-Z][a-z0-9])|(?<=[a-z])(?=[A-Z])", "_", type(self).__name__)
        self.name = name or once(lambda: store._claim(f":{words.lower()}")[1:])
        self.trainable, self.dtype, self.built = trainable, dtype, False
        # The same for every copy of this object that later steps construct.
        self._lasting = once(lambda: types.SimpleNamespace(built=None, weights={}))

    def build(self, input_shape: Any) -> None:
        """Create the variables that depend on the input's shape."""

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        """Compute the outputs."""
        return inputs

    def add_weight(
        self,
        name: str | None = None,
        shape: Any = None,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        trainable: bool | None = None,
    ) -> Any:
        """A new variable. Keras kept its penalty out of the graph's collection."""
        if isinstance(initializer, str):
            initializer = _named_initializer(initializer)
        dtype = tf.as_dtype(dtype or self.dtype or tf.float32)
        start = _starting_value(initializer, () if shape is None else shape, dtype)
        made = store.variable(start, trainable is not False and self.trainable, name=name)
        return self._lasting.weights.setdefault(made.ref(), made)

    add_variable = add_weight

    def _build_once(self, inputs: Any) -> None:
        if self._lasting.built is None:
            before = dict(vars(self))
            self.dtype = self.dtype or getattr(tf.nest.flatten(inputs)[0], "dtype", None)
            if not self.built:
                self.build(tf.nest.map_structure(lambda x: getattr(x, "shape", None), inputs))
            self.built = True
            changed = {k: v for k, v in vars(self).items() if v is not before.get(k, before)}
            self._lasting.built = changed

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        inputs = tf.nest.map_structure(
            lambda x: tf.convert_to_tensor(x) if isinstance(x, np.ndarray | float | int) else x,
            inputs,
        )
        with store.name_scope(self.name):
            once(lambda: self._build_once(inputs))
            vars(self).update(self._lasting.built)
            return self.call(inputs, *args, **kwargs)

    @property
    def variables(self) -> list[Any]:
        """Its own variables, and then those of the layers in its attributes."""
        parts = tf.nest.flatten(list(vars(self).values()))
        found = [*self._lasting.weights.values(), *(p for p in parts if isinstance(p, tf.Variable))]
        found += [v for p in parts if isinstance(p, KerasModule | Layer) for v in p.variables]
        return list({variable.ref(): variable for variable in found}.values())

    @property
    def trainable_variables(self) -> list[Any]:
        """Those of `variables` that are trained."""
        return [variable for variable in self.variables if variable.trainable]

    weights = property(lambda self: self.variables)
    trainable_weights = property(lambda self: self.trainable_variables)
