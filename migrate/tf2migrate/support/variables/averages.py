"""Moving averages of variables and tensors, under TF1's names."""

import functools
import re
from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from tf2migrate.support.runtime.memory import once
from tf2migrate.support.training.slots import _slot_path, _state_variable
from tf2migrate.support.variables.store import store


def assign_moving_average(
    variable: Any, value: Any, decay: Any, zero_debias: bool = True, name: str | None = None
) -> Any:
    """Move the variable towards `value`. `zero_debias` removes the pull of a start at zero."""
    share = tf.cast(1.0 - decay, variable.dtype)
    if not zero_debias:
        return tf.stop_gradient(variable.assign_sub((variable - value) * share))

    def create(suffix: str, shape: Any) -> Any:
        path = _slot_path(store.get_variable_scope().name, variable, suffix)
        with tf.device(variable.device):
            return _state_variable(path, tf.zeros(shape, variable.dtype))

    biased, count = once(lambda: (create("biased", variable.shape), create("local_step", [])))
    average = biased.assign_sub((biased - value) * share)
    return tf.stop_gradient(variable.assign(average / (1 - (1 - share) ** count.assign_add(1))))


class ExponentialMovingAverage:
    """Keeps a shadow of each variable (starting at its value) or tensor (starting at zero)."""

    def __init__(
        self,
        decay: Any,
        num_updates: Any = None,
        zero_debias: bool = False,
        name: str = "ExponentialMovingAverage",
    ) -> None:
        self.name = name
        self._decay, self._num_updates, self._zero_debias = decay, num_updates, zero_debias
        self._shadows: dict[Any, Any] = {}
        self._op_names: dict[Any, str] = {}

    def _op_name(self, tensor: Any) -> str:
        """What TF1 called a tensor, which numbered ops within their scope and not in the trace."""
        head, slash, rest = (
            tensor.op.name if tf.is_symbolic_tensor(tensor) else "tensor"
        ).partition("/")
        key, plain = (getattr(tensor, "graph", None), head), re.sub(r"_\d+$", "", head)
        if key not in self._op_names:
            ops = tensor.graph.get_operations() if plain != head else ()
            is_numbered = any(op.name.partition("/")[0] == plain for op in ops)
            self._op_names[key] = store.unique_name(plain if is_numbered else head)
        return self._op_names[key] + slash + rest

    def _shadow(self, source: Any) -> Any:
        if source.ref() in self._shadows:
            return self._shadows[source.ref()]
        if not isinstance(source, tf.Variable):
            parts = store.get_variable_scope().name, self._op_name(source), self.name
            zeros = tf.zeros(source.shape, source.dtype)
            return _state_variable("/".join(filter(None, parts)), zeros)
        store.add_to_collection("moving_average_variables", source)
        path = _slot_path(store.get_variable_scope().name, source, self.name)
        with tf.device(source.device):
            return _state_variable(path, source.read_value)

    def track(self, var_list: Iterable[Any] | None = None) -> list[Any]:
        """Create the shadows (by default, of the trainable variables) without updating them."""
        sources = list(store.trainable_variables() if var_list is None else var_list)
        for source in sources:
            self._shadows[source.ref()] = once(functools.partial(self._shadow, source))
        return sources

    def apply(self, var_list: Iterable[Any] | None = None) -> Any:
        """Move each shadow towards its source. For tensors, the caller must be `keeps_state`."""
        decay = tf.convert_to_tensor(self._decay() if callable(self._decay) else self._decay)
        if self._num_updates is not None:
            updates = tf.cast(self._num_updates, tf.float32)
            decay = tf.minimum(decay, (1 + updates) / (10 + updates))
        for source in self.track(var_list):
            debias = self._zero_debias and not isinstance(source, tf.Variable)
            assign_moving_average(self.average(source), source, decay, debias)
        return tf.no_op()  # What the other branch of a `tf.cond` gives.

    def average(self, var: Any) -> Any:
        """The shadow variable, or None if there is none."""
        return self._shadows.get(var.ref())

    def average_name(self, var: Any) -> str:
        """The name of the shadow in checkpoints."""
        shadow = self.average(var)
        return _slot_path("", var, self.name) if shadow is None else _slot_path("", shadow, "")

    def variables_to_restore(self, moving_avg_variables: Any = None) -> dict[str, Any]:
        """For a Saver that loads the averages into the variables themselves."""
        if moving_avg_variables is None:
            averaged = store.get_collection("moving_average_variables")
            moving_avg_variables = store.trainable_variables() + averaged
        named = {self.average_name(variable): variable for variable in moving_avg_variables}
        taken = {variable.ref() for variable in named.values()}
        others = [variable for variable in store.global_variables() if variable.ref() not in taken]
        return {_slot_path("", variable, ""): variable for variable in others} | named
