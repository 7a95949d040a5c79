"""What layers and cells have in common: their scope, their weights and their base class."""

import dataclasses
import inspect
import re
import types
from typing import Any

import tensorflow as tf

from tf2migrate.support.runtime.memory import once
from tf2migrate.support.variables.initializers import (
    orthogonal_initializer,
    variance_scaling_initializer,
)
from tf2migrate.support.variables.store import store


def _layer_scope(name: Any, default_name: str, reuse: Any) -> Any:
    """A layer's scope. Unnamed layers are numbered, except that reuse means the first one."""
    return store.variable_scope(
        name or (default_name if reuse else None), default_name, reuse=reuse
    )


def _named_initializer(name: str) -> Any:
    """The initializer that TF1's layers understood by a string. Keras' own ignore the seed."""
    key = name.lower().replace("_", "").removesuffix("v2").removeprefix("random")
    scaling = {"glorot": (1.0, "fan_avg"), "he": (2.0, "fan_in"), "lecun": (1.0, "fan_in")}
    for family, options in scaling.items():
        if key.startswith(family):
            return variance_scaling_initializer(*options, key.removeprefix(family))
    known = {
        **dict.fromkeys(("zeros", "zero", "constant"), tf.zeros),
        **dict.fromkeys(("ones", "one"), tf.ones),
        "normal": lambda shape, dtype: tf.random.normal(shape, 0.0, 0.05, dtype),
        "truncatednormal": lambda shape, dtype: tf.random.truncated_normal(shape, 0.0, 0.05, dtype),
        "uniform": lambda shape, dtype: tf.random.uniform(shape, -0.05, 0.05, dtype),
        "identity": lambda shape, dtype: tf.eye(*shape, dtype=dtype),
        "orthogonal": orthogonal_initializer(),
        "variancescaling": variance_scaling_initializer(),
    }
    if key not in known:
        raise ValueError(f"Unknown initializer: {name}")
    return known[key]


def _weight(
    name: str,
    shape: Any,
    dtype: Any,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Any = None,
) -> Any:
    """A layer's variable. Its regularizer counts on top of the scope's, and only once."""
    if None in list(shape):
        raise ValueError(f"the input's width must be known to create {name}, of shape {shape}")
    # if-used: _named_initializer
    if isinstance(initializer, str):
        initializer = _named_initializer(initializer)
    known = once(lambda: len(store.global_variables())) if regularizer else 0
    variable = store.get_variable(name, shape, dtype, initializer, None, trainable, collections)
    if regularizer and once(lambda: len(store.global_variables()) > known):
        store.regularize(variable, regularizer, store.unique_name(f"{name}/Regularizer"))
    return variable


def _activated(outputs: Any, activation: Any) -> Any:
    """Apply an activation that is a function, a name or None."""
    if activation == "hard_sigmoid":  # Keras 3 has another slope.
        return tf.clip_by_value(0.2 * outputs + 0.5, 0.0, 1.0)
    if isinstance(activation, str):
        activation = tf.keras.activations.get(activation)
    return activation(outputs) if activation else outputs


def _when(condition: Any, if_true: Any, if_false: Any) -> Any:
    """`tf.cond`, for a condition that may also be a plain Python value."""
    if tf.is_tensor(condition):
        return tf.cond(tf.reshape(tf.cast(condition, tf.bool), []), if_true, if_false)
    return if_true() if condition else if_false()


def _next_layer_name(kind: str) -> str:
    """Layer objects are numbered from 1, apart from their scopes."""
    store.add_to_collection(f"layers/{kind}", kind)
    return f"{kind}_{len(store.get_collection(f'layers/{kind}'))}"


class Layer:
    """A layer object: its first call fixes its scope and runs `build`; later calls share."""

    def __init__(
        self,
        trainable: bool = True,
        name: str | None = None,
        dtype: Any = None,
        *,
        _reuse: Any = None,
        _scope: Any = None,
    ) -> None:
        words = re.sub(r"(?<=.)(?=[A-Z][a-z0-9])|(?<=[a-z])(?=[A-Z])", "_", type(self).__name__)
        self._base_name = name or ("private" if words[0] == "_" else "") + words.lower()
        self.trainable, self.dtype, self._reuse = trainable, dtype, _reuse
        # The same for every copy of this object that later steps construct.
        self._lasting = once(lambda: types.SimpleNamespace(scope=None, built={}))
        numbered = name or once(lambda: _next_layer_name(self._base_name))
        vars(self).setdefault("name", numbered)  # A subclass may have set it, or made a property.
        self.built, self._given_scope = False, None
        if _scope:
            with store.variable_scope(_scope) as self._given_scope:
                pass

    def build(self, input_shape: Any) -> None:
        """Create the variables, with `add_variable`."""

    def call(self, *args: Any, **kwargs: Any) -> Any:
        """Compute the outputs."""
        raise NotImplementedError(f"{type(self).__name__} must define call")

    def add_variable(
        self,
        name: str,
        shape: Any,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        trainable: bool = True,
    ) -> Any:
        """A variable in this layer's scope."""
        trainable = trainable and self.trainable
        return _weight(name, shape, dtype or self.dtype, initializer, regularizer, trainable)

    add_weight = add_variable

    def _prepare(self, inputs: Any, scope: Any) -> Any:
        """Build if that has not happened yet, and return the scope for this call."""
        lasting = self._lasting
        if lasting.scope:
            return lasting, dataclasses.replace(lasting.scope, reuse=True)
        before = dict(vars(self))
        self.dtype = self.dtype or tf.nest.flatten(inputs)[0].dtype
        with _layer_scope(self._given_scope or scope, self._base_name, self._reuse) as own:
            self.build(tf.nest.map_structure(lambda part: part.shape, inputs))
        lasting.scope, self.built = own, True
        lasting.built = {k: v for k, v in vars(self).items() if v is not before.get(k, before)}
        return lasting, own

    def __call__(self, inputs: Any, *args: Any, scope: Any = None, **kwargs: Any) -> Any:
        inputs = tf.nest.map_structure(tf.convert_to_tensor, inputs)
        self._lasting, own = once(lambda: self._prepare(inputs, scope))
        vars(self).update(self._lasting.built)
        with (
            store.variable_scope(own, auxiliary_name_scope=False) as inside,
            store.name_scope(own.original_name_scope),
        ):
            if any(isinstance(part, tf.Tensor) for part in tf.nest.flatten(self._lasting.built)):
                # What `build` computed from the variables must follow them, and pass gradients.
                with store.variable_scope(inside, reuse=True, auxiliary_name_scope=False):
                    self.build(tf.nest.map_structure(lambda part: part.shape, inputs))
            if "scope" in inspect.signature(self.call).parameters:
                kwargs["scope"] = inside
            return self.call(inputs, *args, **kwargs)

    apply = __call__

    def variable_named(self, name: str) -> Any:
        """One of this layer's variables, or None if it has none of that name."""
        return next((v for v in self.variables if v.name.endswith(f"/{name}:0")), None)

    @property
    def variables(self) -> Any:
        """The variables in this layer's scope."""
        scope = self._lasting.scope
        return store.global_variables(re.escape(scope.name + "/") if scope else "$^")

    @property
    def trainable_variables(self) -> Any:
        """Those of `variables` that are trained."""
        return [variable for variable in self.variables if variable.trainable]

    weights = property(lambda self: self.variables)
    trainable_weights = property(lambda self: self.trainable_variables)
