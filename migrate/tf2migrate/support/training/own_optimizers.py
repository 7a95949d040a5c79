"""Base classes for the optimizers that a program defines, with the hooks that TF1 called."""

import functools
import inspect
from collections.abc import Callable, Iterable
from itertools import takewhile
from typing import Any

import tensorflow as tf

from tf2migrate.support.runtime.memory import once
from tf2migrate.support.training.optimizers import _current, _sum_repeats
from tf2migrate.support.training.slots import _slot_path, _state_variable
from tf2migrate.support.variables.store import _starting_value, store


class OptimizerBase:
    """For an optimizer that defines `apply_gradients` itself."""

    def __init__(self, use_locking: bool, name: str) -> None:
        self._use_locking, self._name = use_locking, name

    def get_name(self) -> str:
        """The name that it was given."""
        return self._name


class SlotOptimizer(OptimizerBase):
    """Calls a subclass's `_create_slots` once, then `_prepare`, `_apply_dense` and `_finish`."""

    @functools.cached_property
    def _slots(self) -> dict[str, dict[Any, Any]]:
        return {}

    @functools.cached_property
    def _non_slots(self) -> dict[str, Any]:
        return {}

    def apply_gradients(
        self, grads_and_vars: Iterable[Any], global_step: Any = None, name: str | None = None
    ) -> None:
        """Take one step, skipping None gradients."""
        pairs = [pair for pair in grads_and_vars if pair[0] is not None]
        if not pairs:
            raise ValueError("No gradients provided for any variable")
        # A step may make this object anew, and it then takes over the first one's state.
        vars(self).update(once(lambda: self._new_state([variable for _, variable in pairs])))
        self._prepare()
        updates = [self._apply_to(variable, gradient) for gradient, variable in pairs]
        self._finish(updates, name or self._name)
        if global_step is not None:
            global_step.assign_add(1)

    def _new_state(self, var_list: list[Any]) -> dict[str, Any]:
        before = dict(vars(self))
        self._create_slots(var_list)
        return {
            key: value
            for key, value in vars(self).items()
            if value is not before.get(key) or _holds_variables(value)
        }

    def _apply_to(self, variable: Any, gradient: Any) -> Any:
        if isinstance(gradient, tf.IndexedSlices):
            update = self._apply_sparse_duplicate_indices(gradient, variable)
        else:
            update = self._apply_dense(tf.convert_to_tensor(gradient), variable)
        if variable.constraint:
            variable.assign(variable.constraint(variable))
        return update

    def _create_slots(self, var_list: list[Any]) -> None:
        """Create the state for these variables."""

    def _prepare(self) -> None:
        """Compute what all updates of a step share."""

    def _apply_dense(self, grad: Any, var: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} takes no dense gradients")

    def _apply_sparse_duplicate_indices(self, grad: Any, var: Any) -> Any:
        rows = _sum_repeats(grad)
        whole = tf.IndexedSlices(rows.values, rows.indices, grad.dense_shape)
        return self._apply_sparse(whole, var)

    def _apply_sparse(self, grad: Any, var: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} takes no sparse gradients")

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        """End a step, once every variable is updated."""

    def _call_if_callable(self, param: Any) -> Any:
        return param() if callable(param) else param

    def _get_or_make_slot(self, var: Any, val: Any, slot_name: str, op_name: str) -> Any:
        slots = self._slots.setdefault(slot_name, {})
        if var.ref() not in slots:
            path = _slot_path(store.get_variable_scope().name, var, op_name)
            slots[var.ref()] = _state_variable(path, val)
        return slots[var.ref()]

    def _get_or_make_slot_with_initializer(
        self, var: Any, initializer: Any, shape: Any, dtype: Any, slot_name: str, op_name: str
    ) -> Any:
        start = _starting_value(initializer, shape, dtype)
        return self._get_or_make_slot(var, start, slot_name, op_name)

    def _zeros_slot(self, var: Any, slot_name: str, op_name: str) -> Any:
        return self._get_or_make_slot(var, lambda: tf.zeros_like(var), slot_name, op_name)

    def _create_non_slot_variable(self, initial_value: Any, name: str, colocate_with: Any) -> Any:
        if name not in self._non_slots:
            self._non_slots[name] = store.variable(initial_value, trainable=False, name=name)
        return self._non_slots[name]

    def _get_non_slot_variable(self, name: str, graph: Any = None) -> Any:
        return self._non_slots.get(name)

    def get_slot(self, var: Any, name: str) -> Any:
        """One slot of a variable, or None if it has none of that name."""
        return self._slots.get(name, {}).get(var.ref())

    def get_slot_names(self) -> list[str]:
        """The names that `get_slot` takes."""
        return sorted(self._slots)

    def variables(self) -> list[Any]:
        """All state that the optimizer has created so far."""
        slots = [slot for group in self._slots.values() for slot in group.values()]
        return sorted([*self._non_slots.values(), *slots], key=lambda state: state.name)


def _holds_variables(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return any(map(_holds_variables, value.values() if isinstance(value, dict) else value))
    return isinstance(value, tf.Variable)


class _ExtendedOptimizer(SlotOptimizer):
    """One of the stock optimizers behind TF1's hooks, with TF1's private names for its settings."""

    stock_class: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._stock = stock = self.stock_class(*args, **kwargs)
        super().__init__(False, stock.name)
        self._use_nesterov = getattr(stock, "use_nesterov", False)
        self._centered = "mg" in stock.slot_starts
        self._initial_accumulator_value = stock.slot_starts.get("accumulator")
        for key, name, _ in self._setting_names():
            setattr(self, name, stock.settings[key])

    def _setting_names(self) -> list[tuple[str, str, str]]:
        """Each setting's key, the attribute that keeps it, and the one for its tensor."""
        keys = self._stock.settings
        if {"m", "accum_update"} & self._stock.slot_starts.keys():  # Adam and Adadelta.
            return [(key, f"_{key}", f"_{key}_t") for key in keys]
        words = {key: {"lr": "learning_rate", "rho": "decay"}.get(key, key) for key in keys}
        return [(key, f"_{word}", f"_{word}_tensor") for key, word in words.items()]

    def _create_slots(self, var_list: list[Any]) -> None:
        for key in self._stock.powers:
            beta = getattr(self, f"_{key.removesuffix('_power')}")
            self._create_non_slot_variable(beta, key, None)
        for var in var_list:
            for slot, start in self._stock.slot_starts.items():
                self._get_or_make_slot(var, start + tf.zeros_like(var), slot, self._name)

    def _prepare(self) -> None:
        for key, name, tensor in self._setting_names():
            if hasattr(given := self._stock.settings[key], "traced"):  # Each step computes it.
                setattr(self, name, _current(given))
            setattr(self, tensor, _current(getattr(self, name)))

    def _get_beta_accumulators(self) -> tuple[Any, ...]:
        return tuple(map(self._get_non_slot_variable, self._stock.powers))

    def _apply_stock_rule(self, grad: Any, var: Any) -> None:
        numbers = {key: getattr(self, tensor) for key, _, tensor in self._setting_names()}
        numbers.update(zip(self._stock.powers, self._get_beta_accumulators(), strict=True))
        slots = [self.get_slot(var, slot) for slot in self._stock.slot_starts]
        cast = {key: tf.cast(_current(value), var.dtype) for key, value in numbers.items()}
        self._stock._update(var, grad, *slots, **cast)

    _apply_dense = _apply_sparse = _apply_stock_rule

    def _apply_sparse_duplicate_indices(self, grad: Any, var: Any) -> Any:
        if self._stock.slot_starts:
            return super()._apply_sparse_duplicate_indices(grad, var)
        return self._apply_stock_rule(grad, var)  # Plain descent never called `_apply_sparse`.

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        for key, power in zip(self._stock.powers, self._get_beta_accumulators(), strict=True):
            power.assign(power * getattr(self, f"_{key.removesuffix('_power')}_t"))


@functools.cache
def extendable(optimizer_class: type) -> type:
    """A stock optimizer as a base class, whose hooks a subclass may override as in TF1."""
    return type(optimizer_class.__name__, (_ExtendedOptimizer,), {"stock_class": optimizer_class})


def update_kernel(name: str) -> Callable[..., Any]:
    """One of TensorFlow's fused updates, taking its arguments in order and giving the variable."""
    kernel = getattr(tf.raw_ops, name)
    parameters = list(inspect.signature(kernel).parameters)
    # The variable and its slots come before the first setting. Later variables are only read.
    changed = list(takewhile(lambda key: not key.endswith(("lr", "alpha", "_power")), parameters))

    def update(*args: Any, **kwargs: Any) -> Any:
        given = dict(zip(parameters, args, strict=False)) | kwargs
        handles = {key: getattr(given[key], "handle", given[key]) for key in changed}
        kernel(**given | handles)
        return given["var"]

    return update
