"""Cells that are made of other cells."""

import hashlib
import itertools
import operator
from typing import Any

import tensorflow as tf

from tf2migrate.support.layers.layer_parts import _activated
from tf2migrate.support.rnn.cells import LSTMStateTuple, RNNCell
from tf2migrate.support.variables.store import store


class MultiRNNCell(RNNCell):
    """A stack of cells, each of which reads the output of the one before."""

    def __init__(self, cells: Any, state_is_tuple: bool = True) -> None:
        super().__init__()
        self._cells, self._state_is_tuple = cells, state_is_tuple
        sizes = tuple(cell.state_size for cell in cells)
        self.state_size = sizes if state_is_tuple else sum(sizes)
        self.output_size = cells[-1].output_size

    @property
    def variables(self) -> Any:
        return list({v.ref(): v for cell in self._cells for v in cell.variables}.values())

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        if not self._state_is_tuple:
            return super().zero_state(batch_size, dtype)
        return tuple(cell.zero_state(batch_size, dtype) for cell in self._cells)

    def call(self, inputs: Any, state: Any) -> Any:
        if not self._state_is_tuple:
            state = tf.split(state, [cell.state_size for cell in self._cells], 1)
        states = []
        for index, cell in enumerate(self._cells):
            with store.variable_scope(f"cell_{index}"):
                inputs, new_state = cell(inputs, state[index])
            states.append(new_state)
        return inputs, tuple(states) if self._state_is_tuple else tf.concat(states, 1)


class _CellWrapper(RNNCell):
    """A cell that has the state of the cell inside it."""

    def __init__(self, cell: Any, reuse: Any = None) -> None:
        super().__init__(_reuse=reuse)
        self.cell = self._cell = self.wrapped_cell = cell
        self.state_size, self.output_size = cell.state_size, cell.output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        return self.cell.zero_state(batch_size, dtype)


def _drop_nested(values: Any, keep_prob: Any, spare_memory: bool = False) -> Any:
    """Dropout on each tensor in `values`, except, if asked, on an LSTM's memory."""
    if not tf.is_tensor(keep_prob) and keep_prob == 1:
        return values
    if spare_memory and isinstance(values, LSTMStateTuple):
        return values._replace(h=_drop_nested(values.h, keep_prob))
    if spare_memory and isinstance(values, tuple | list):
        parts = [_drop_nested(part, keep_prob, True) for part in values]
        return tf.nest.pack_sequence_as(values, tf.nest.flatten(parts))
    return tf.nest.map_structure(lambda x: tf.nn.dropout(x, 1.0 - keep_prob), values)


class DropoutWrapper(_CellWrapper):
    """Dropout around a cell, with a new mask at every time step."""

    def __init__(
        self,
        cell: Any,
        input_keep_prob: Any = 1.0,
        output_keep_prob: Any = 1.0,
        state_keep_prob: Any = 1.0,
        *,
        dtype: Any = None,
    ) -> None:
        super().__init__(cell)
        self._keep_probs = input_keep_prob, output_keep_prob, state_keep_prob

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        keep_inputs, keep_outputs, keep_state = self._keep_probs
        output, state = self.cell(_drop_nested(inputs, keep_inputs), state, scope=scope)
        state = _drop_nested(state, keep_state, spare_memory=True)
        return _drop_nested(output, keep_outputs), state


class VariationalDropoutWrapper(_CellWrapper):
    """Dropout around a cell. With `variational_recurrent`, all times and examples share a mask."""

    def __init__(
        self,
        cell: Any,
        input_keep_prob: Any = 1.0,
        output_keep_prob: Any = 1.0,
        state_keep_prob: Any = 1.0,
        variational_recurrent: bool = False,
        input_size: Any = None,
        dtype: Any = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(cell)
        self._variational, self._seed = variational_recurrent, seed
        keeps = {"input": input_keep_prob, "state": state_keep_prob, "output": output_keep_prob}
        self._keep = {part: p for part, p in keeps.items() if tf.is_tensor(p) or p < 1}
        sizes = {"input": input_size, "state": cell.state_size, "output": cell.output_size}
        self._noise = {
            (part, index): tf.random.uniform(
                [1, *tf.TensorShape(size)], dtype=dtype, seed=self._seed_of(part, index)
            )
            for part in (self._keep if variational_recurrent else ())
            for index, size in enumerate(tf.nest.flatten(sizes[part]))
        }

    def _seed_of(self, part: str, index: int) -> int | None:
        if self._seed is None:
            return None
        digest = hashlib.md5(f"{self._seed}{part}_{index}".encode()).hexdigest()
        return int(digest[:8], 16) & 0x7FFFFFFF

    def _drop(self, part: str, values: Any) -> Any:
        if part not in self._keep:
            return values
        keep, places = self._keep[part], itertools.count()

        def drop(x: Any) -> Any:
            if isinstance(x, LSTMStateTuple) and part == "state":
                next(places)  # The memory is spared.
                return x._replace(h=drop(x.h))
            if isinstance(x, tuple | list):
                return tf.nest.pack_sequence_as(x, tf.nest.flatten([drop(item) for item in x]))
            if self._variational:
                return x / keep * tf.floor(keep + self._noise[part, next(places)])
            return tf.nn.dropout(x, 1.0 - keep, seed=self._seed_of(part, next(places)))

        return drop(values)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        output, state = self.cell(self._drop("input", inputs), state, scope=scope)
        state = self._drop("state", state)
        return self._drop("output", output), state


class ResidualWrapper(_CellWrapper):
    """Adds a cell's inputs to its outputs."""

    def __init__(self, cell: Any, residual_fn: Any = None) -> None:
        super().__init__(cell)
        self._residual_fn = residual_fn

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        output, state = self.cell(inputs, state, scope=scope)
        if self._residual_fn:
            return self._residual_fn(inputs, output), state
        return tf.nest.map_structure(operator.add, inputs, output), state


class OutputProjectionWrapper(_CellWrapper):
    """Maps a cell's outputs to `output_size` with a `kernel` and a `bias`."""

    def __init__(
        self, cell: Any, output_size: int, activation: Any = None, reuse: Any = None
    ) -> None:
        super().__init__(cell, reuse)
        self.output_size, self._activation = output_size, activation

    def call(self, inputs: Any, state: Any) -> Any:
        output, state = self.cell(inputs, state)
        kernel = store.get_variable("kernel", [output.shape[1], self.output_size], output.dtype)
        bias = store.get_variable("bias", [self.output_size], output.dtype, tf.zeros)
        return _activated(tf.matmul(output, kernel) + bias, self._activation), state
