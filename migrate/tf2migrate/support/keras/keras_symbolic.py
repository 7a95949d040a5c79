"""Ops, losses, gradients and functions of the symbolic tensors between Keras layers."""

import dataclasses
import functools
import importlib
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf2migrate.support.keras.keras_optimizers import (
    Update,
    apply_step,
    optimizer_for_another_model,
)


def _is_symbolic(value: Any) -> bool:
    return isinstance(value, keras.KerasTensor)


@keras.saving.register_keras_serializable("tf2_support")
class _OpLayer(keras.layers.Layer):
    """Calls a function with its inputs in the places where `arguments` has "<tensor>"."""

    def __init__(self, function: Any, arguments: Any, **options: Any) -> None:
        super().__init__(**{"autocast": False, **options})
        self.__dict__.update(function=function, arguments=arguments)  # Keras must not track them.

    def call(self, tensors: Any) -> Any:
        given = iter(tensors)
        args, kwargs = keras.tree.map_structure(
            lambda part: next(given) if isinstance(part, str) and part == "<tensor>" else part,
            self.arguments,
        )
        return self.function(*args, **kwargs)

    def get_config(self) -> dict[str, Any]:
        place = f"{self.function.__module__} {self.function.__name__}"
        arguments = keras.saving.serialize_keras_object(list(self.arguments))
        return {**super().get_config(), "function": place, "arguments": arguments}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        module, name = config["function"].split()
        if not module.startswith(("keras.src.", "tensorflow.")):
            raise ValueError(f"A saved model cannot hold {name}. Put it in a layer of your own.")
        function = getattr(importlib.import_module(module), name)
        arguments = keras.saving.deserialize_keras_object(config["arguments"])
        return cls(**{**config, "function": function, "arguments": arguments})


def symbolic(function: Any) -> Any:
    """Lets a TensorFlow function take symbolic tensors too, by making it a layer."""

    def apply(*args: Any, **kwargs: Any) -> Any:
        tensors = list(filter(_is_symbolic, keras.tree.flatten((args, kwargs))))
        if not tensors:
            return function(*args, **kwargs)
        arguments = keras.tree.map_structure(
            lambda part: "<tensor>" if _is_symbolic(part) else part, (args, kwargs)
        )
        return _OpLayer(function, arguments)(tensors)

    return apply


def reads_model_tensors(function: Any) -> Any:
    """Marks a loss or metric that uses other tensors of the model than its two arguments."""
    function.reads_model_tensors = True
    return function


def _reads_model_tensors(function: Any) -> bool:
    inner = function.func if isinstance(function, functools.partial) else function
    return hasattr(inner, "reads_model_tensors")


def _in_input_order(model: Any, inputs: Any) -> list[Any]:
    if isinstance(inputs, dict):
        return [inputs[tensor.name] for tensor in model.inputs]
    return list(keras.tree.flatten(inputs))


def add_model_loss(model: Any, loss: Any) -> None:
    """`model.add_loss` for a symbolic tensor: each call of the model now computes it too."""
    if not any(map(_is_symbolic, keras.tree.flatten(loss))):
        model.add_loss(loss)
        return
    losses = vars(model).setdefault("added_losses", [])
    losses += keras.tree.flatten(loss)
    count, extended = len(model.outputs), keras.Model(model.inputs, [*model.outputs, *losses])

    def call(inputs: Any, training: Any = None, mask: Any = None) -> Any:
        values = extended(_in_input_order(model, inputs), training=training)
        for value in values[count:]:
            keras.Layer.add_loss(model, value)  # A functional model refuses it.
        return values[0] if count == 1 else values[:count]

    model.call = call


class _GradientLayer(keras.layers.Layer):
    """Runs the layers from the inputs to a loss under a tape."""

    def __init__(self, inputs: list[Any], loss: Any, sources: list[Any]) -> None:
        super().__init__(autocast=False)
        self.part = keras.Model(inputs, [loss, *filter(_is_symbolic, sources)])
        self.__dict__["sources"] = sources  # Keras must not track them.

    def compute_output_spec(self, inputs: Any, training: Any = None) -> Any:
        return [keras.KerasTensor(source.shape, source.dtype) for source in self.sources]

    def call(self, inputs: Any, training: Any = None) -> Any:
        with tf.GradientTape() as tape:
            tape.watch([tensor for tensor in inputs if tensor.dtype.is_floating])
            loss, *values = keras.tree.flatten(self.part(inputs, training=training))
        sources = [values.pop(0) if _is_symbolic(s) else s for s in self.sources]
        return [tf.convert_to_tensor(gradient) for gradient in tape.gradient(loss, sources)]


def symbolic_gradients(loss: Any, variables: Any) -> list[Any]:
    """The gradients of a symbolic tensor, with respect to others or to weights."""
    loss = functools.reduce(keras.ops.add, map(keras.ops.sum, keras.tree.flatten(loss)))
    inputs = list({id(tensor): tensor for tensor in keras.utils.get_source_inputs(loss)}.values())
    return list(_GradientLayer(inputs, loss, keras.tree.flatten(variables))(inputs))


@dataclasses.dataclass
class _Descent:
    optimizer: Any
    loss: Any
    params: list[Any]


def gradient_updates(optimizer: Any, loss: Any, params: Any) -> list[Any]:
    """What `keras_function` needs to take one step of the optimizer."""
    return [_Descent(optimizer_for_another_model(optimizer), loss, list(params))]


# Among the inputs of a `keras_function`, this takes 1 for training and 0 for prediction.
LEARNING_PHASE = "learning phase"


def keras_function(inputs: Any, outputs: Any, updates: Any = None, name: Any = None) -> Any:
    """A step from arrays for some symbolic tensors to arrays for others, with its updates."""
    inputs, wanted = keras.tree.flatten(inputs), keras.tree.flatten(outputs)
    descents = [update for update in updates or () if isinstance(update, _Descent)]
    others = [update for update in updates or () if not isinstance(update, _Descent)]
    assigned = [update if isinstance(update, Update) else Update(*update) for update in others]
    needed = [*wanted, *(d.loss for d in descents), *(update.value for update in assigned)]
    fed = list(filter(_is_symbolic, inputs))
    model = keras.Model(fed, [keras.ops.copy(t) for t in needed if _is_symbolic(t)], name=name)

    @tf.function(autograph=False, reduce_retracing=True)
    def step(values: Any, training: bool) -> Any:
        with tf.GradientTape(persistent=True) as tape:
            tape.watch([weight.value for descent in descents for weight in descent.params])
            computed = iter(keras.tree.flatten(model(values, training=training)))
            results = [next(computed) if _is_symbolic(t) else tf.identity(t) for t in needed]
        rest = iter(results[len(wanted) :])
        gradients = [tape.gradient(next(rest), descent.params) for descent in descents]
        for descent, own in zip(descents, gradients, strict=True):
            apply_step(descent.optimizer, own, descent.params)
        for update, value in zip(assigned, rest, strict=True):
            update.variable.assign(value)
        return results[: len(wanted)]

    def run(values: Any) -> Any:
        pairs = list(zip(inputs, values if isinstance(values, list | tuple) else [values]))  # noqa: B905
        training = any(value for tensor, value in pairs if tensor is LEARNING_PHASE)
        arrays = [np.asarray(value, t.dtype) for t, value in pairs if _is_symbolic(t)]
        return keras.tree.pack_sequence_as(outputs, [t.numpy() for t in step(arrays, training)])

    return run
