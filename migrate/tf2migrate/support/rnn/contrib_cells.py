"""The less common cells and wrappers of contrib's rnn and cudnn_rnn."""

from typing import Any

import tensorflow as tf

from tf2migrate.support.layers.layer_parts import Layer, _activated
from tf2migrate.support.rnn.cell_wrappers import _CellWrapper
from tf2migrate.support.rnn.cells import (
    BasicRNNCell,
    GRUCell,
    LayerRNNCell,
    LSTMBlockCell,
    LSTMStateTuple,
    RNNCell,
    cell_linear,
)
from tf2migrate.support.rnn.rnn import dynamic_rnn
from tf2migrate.support.variables.initializers import (
    constant_initializer,
    random_uniform_initializer,
)
from tf2migrate.support.variables.store import store


class ConvLSTMCell(RNNCell):
    """An LSTM over pictures or volumes, whose gates are convolutions."""

    def __init__(
        self,
        conv_ndims: int,
        input_shape: Any,
        output_channels: int,
        kernel_shape: Any,
        use_bias: bool = True,
        skip_connection: bool = False,
        forget_bias: float = 1.0,
        initializers: Any = None,  # TF1 ignored them too.
        name: str = "conv_lstm_cell",
    ) -> None:
        super().__init__(name=name)
        *area, depth = input_shape
        if len(area) != conv_ndims:
            raise ValueError(f"input_shape {input_shape} does not have {conv_ndims} spatial axes")
        self._window, self._width = list(kernel_shape), 4 * output_channels
        self._use_bias, self._skips, self._forget_bias = use_bias, skip_connection, forget_bias
        self.state_size = LSTMStateTuple(*[tf.TensorShape([*area, output_channels])] * 2)
        self.output_size = tf.TensorShape([*area, output_channels + depth * skip_connection])

    def call(self, inputs: Any, state: Any) -> Any:
        c, h = state
        both = tf.concat([inputs, h], -1)
        shape = [*self._window, both.shape[-1], self._width]
        gates = tf.nn.convolution(both, store.get_variable("kernel", shape, both.dtype), 1, "SAME")
        if self._use_bias:
            gates += store.get_variable("biases", shape[-1:], both.dtype, tf.zeros)
        i, j, f, o = tf.split(gates, 4, -1)
        c = tf.sigmoid(f + self._forget_bias) * c + tf.sigmoid(i) * tf.tanh(j)
        h = tf.tanh(c) * tf.sigmoid(o)
        h = tf.concat([h, inputs], -1) if self._skips else h
        return h, LSTMStateTuple(c, h)


class Conv1DLSTMCell(ConvLSTMCell):
    """A `ConvLSTMCell` along one axis."""

    axes = 1

    def __init__(self, name: str | None = None, **options: Any) -> None:
        super().__init__(self.axes, name=name or f"conv_{self.axes}d_lstm_cell", **options)


class Conv2DLSTMCell(Conv1DLSTMCell):
    """A `ConvLSTMCell` along two axes."""

    axes = 2


class Conv3DLSTMCell(Conv1DLSTMCell):
    """A `ConvLSTMCell` along three axes."""

    axes = 3


class CudnnCompatibleLSTMCell(LSTMBlockCell):
    """An LSTM without a forget bias."""

    def __init__(self, num_units: int, reuse: Any = None) -> None:
        super().__init__(num_units, 0.0, reuse=reuse, name="cudnn_compatible_lstm_cell")


class CudnnCompatibleGRUCell(GRUCell):
    """A gated recurrent unit that resets the state after multiplying it."""

    def __init__(self, num_units: int, reuse: Any = None, kernel_initializer: Any = None) -> None:
        super().__init__(num_units, None, reuse, kernel_initializer)

    def build(self, input_shape: Any) -> None:
        units, start = self._num_units, self._kernel_initializer
        shape = [input_shape[-1] + units, 2 * units]
        self._gate_kernel = self.add_variable("gates/kernel", shape, None, start)
        self._gate_bias = self.add_variable("gates/bias", shape[1:], None, tf.ones)
        depths = {"input": input_shape[-1], "hidden": units}
        self._kernels = [
            self.add_variable(f"candidate/{part}_projection/kernel", [depth, units], None, start)
            for part, depth in depths.items()
        ]
        self._biases = [
            self.add_variable(f"candidate/{part}_projection/bias", [units], None, tf.zeros)
            for part in depths
        ]

    def call(self, inputs: Any, state: Any) -> Any:
        gates = tf.concat([inputs, state], 1) @ self._gate_kernel + self._gate_bias
        reset, keep = tf.split(tf.sigmoid(gates), 2, 1)
        parts = zip((inputs, state), self._kernels, self._biases, strict=True)
        new, old = (x @ kernel + bias for x, kernel, bias in parts)
        output = keep * state + (1 - keep) * tf.tanh(new + reset * old)
        return output, output


class GRUBlockCellV2(GRUCell):
    """The fused GRU, whose arithmetic and names are the plain one's."""

    def __init__(self, num_units: int, *, reuse: Any = None, name: str = "gru_cell") -> None:
        super().__init__(num_units, reuse=reuse, name=name)


class GRUBlockCell(GRUBlockCellV2):
    """The fused GRU, with short names for its variables."""

    def add_variable(self, name: str, *args: Any, **options: Any) -> Any:
        part, _, kind = name.partition("/")
        short = ("w_" if kind == "kernel" else "b_") + ("ru" if part == "gates" else "c")
        return super().add_variable(short, *args, **options)


class LSTMBlockFusedCell(Layer):
    """An LSTM that takes a whole sequence at once, with time as the first axis."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        reuse: Any = None,
        dtype: Any = None,
        name: str = "lstm_fused_cell",
    ) -> None:
        super().__init__(name=name, dtype=dtype, _reuse=reuse)
        self.num_units = num_units
        self._cell = LSTMBlockCell(num_units, forget_bias, cell_clip, use_peephole)

    def build(self, input_shape: Any) -> None:
        self._cell.dtype = self.dtype
        self._cell.build(tf.nest.flatten(input_shape)[0])
        self._built_cell = self._cell

    def call(
        self, inputs: Any, initial_state: Any = None, dtype: Any = None, sequence_length: Any = None
    ) -> Any:
        steps = tf.convert_to_tensor(inputs)
        zeros = self._cell.zero_state(steps.shape[1] or tf.shape(steps)[1], steps.dtype)
        start = zeros if initial_state is None else LSTMStateTuple(*initial_state)
        outputs, state = dynamic_rnn(
            _Built(self._built_cell), steps, sequence_length, start, time_major=True
        )
        return tf.unstack(outputs) if isinstance(inputs, list) else outputs, state


class _Built(_CellWrapper):
    """Runs a cell whose variables were made in another layer's scope."""

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        return self.cell.call(inputs, state)


class IndRNNCell(BasicRNNCell):
    """A recurrent cell in which each unit sees only its own past."""

    def build(self, input_shape: Any) -> None:
        units, uniform = self._num_units, random_uniform_initializer(-1, 1)
        self._kernel_w = self.add_variable("kernel_w", [input_shape[-1], units])
        self._kernel_u = self.add_variable("kernel_u", [1, units], None, uniform)
        self._bias = self.add_variable("bias", [units], None, tf.zeros)

    def call(self, inputs: Any, state: Any) -> Any:
        summed = inputs @ self._kernel_w + state * self._kernel_u + self._bias
        output = _activated(summed, self._activation)
        return output, output


class SRUCell(LayerRNNCell):
    """The simple recurrent unit, whose gates see only the inputs."""

    def __init__(
        self, num_units: int, activation: Any = None, reuse: Any = None, name: str | None = None
    ) -> None:
        super().__init__(name=name, _reuse=reuse)
        self.state_size = self.output_size = num_units
        self._activation = activation or tf.tanh

    def build(self, input_shape: Any) -> None:
        self._kernel = self.add_variable("kernel", [input_shape[-1], 4 * self.output_size])
        self._bias = self.add_variable("bias", [2 * self.output_size], None, tf.zeros)

    def call(self, inputs: Any, state: Any) -> Any:
        units = self.output_size
        candidate, gates, shortcut = tf.split(inputs @ self._kernel, [units, 2 * units, units], 1)
        keep, reset = tf.split(tf.sigmoid(gates + self._bias), 2, 1)
        memory = keep * state + (1 - keep) * candidate
        return reset * self._activation(memory) + (1 - reset) * shortcut, memory


class UGRNNCell(RNNCell):
    """A plain recurrent cell with one update gate."""

    def __init__(
        self,
        num_units: int,
        initializer: Any = None,
        forget_bias: float = 1.0,
        activation: Any = tf.tanh,
        reuse: Any = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self.state_size = self.output_size = num_units
        self._initializer, self._forget_bias = initializer, forget_bias
        self._activation = activation

    def call(self, inputs: Any, state: Any) -> Any:
        both = cell_linear([inputs, state], 2 * self.output_size, True, None, self._initializer)
        gate, candidate = tf.split(both, 2, 1)
        keep = tf.sigmoid(gate + self._forget_bias)
        output = keep * state + (1 - keep) * self._activation(candidate)
        return output, output


class DeviceWrapper(_CellWrapper):
    """Runs a cell on one device."""

    def __init__(self, cell: Any, device: str) -> None:
        super().__init__(cell)
        self._device = device

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        with tf.device(self._device):
            return self.cell(inputs, state, scope=scope)


class InputProjectionWrapper(_CellWrapper):
    """Maps a cell's inputs to `num_proj` with a `kernel` and a `bias`."""

    def __init__(
        self,
        cell: Any,
        num_proj: int,
        activation: Any = None,
        input_size: Any = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(cell, reuse)
        self._num_proj, self._activation = num_proj, activation

    def call(self, inputs: Any, state: Any) -> Any:
        projected = cell_linear(inputs, self._num_proj, True)
        return self.cell(_activated(projected, self._activation), state)


class HighwayWrapper(_CellWrapper):
    """Mixes a cell's inputs into its outputs, by a learned gate."""

    def __init__(
        self, cell: Any, couple_carry_transform_gates: bool = True, carry_bias_init: float = 1.0
    ) -> None:
        super().__init__(cell)
        self._is_coupled, self._start = couple_carry_transform_gates, carry_bias_init

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        def gate(name: str, start: float) -> Any:
            width = inputs.shape[1]
            kernel = store.get_variable(f"{name}_w", [width, width])
            bias = store.get_variable(f"{name}_b", [width], None, constant_initializer(start))
            return tf.sigmoid(inputs @ kernel + bias)

        output, state = self.cell(inputs, state, scope=scope)
        carry = gate("carry", self._start)
        transform = 1 - carry if self._is_coupled else gate("transform", -self._start)
        return inputs * carry + output * transform, state


class AttentionCellWrapper(RNNCell):
    """A cell that attends to its own last `attn_length` outputs."""

    def __init__(
        self,
        cell: Any,
        attn_length: int,
        attn_size: int | None = None,
        attn_vec_size: int | None = None,
        input_size: int | None = None,
        state_is_tuple: bool = True,
        reuse: Any = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self._cell, self._length, self._input_size = cell, attn_length, input_size
        self.output_size = size = attn_size or cell.output_size
        self._key_size, self._state_is_tuple = attn_vec_size or size, state_is_tuple
        self._sizes = cell.state_size, size, size * attn_length
        self.state_size = self._sizes if state_is_tuple else sum(self._sizes)

    def call(self, inputs: Any, state: Any) -> Any:
        size, key_size = self.output_size, self._key_size
        inner, attended, past = state if self._state_is_tuple else tf.split(state, self._sizes, 1)
        mixed = cell_linear([inputs, attended], self._input_size or inputs.shape[1], True)
        output, inner = self._cell(mixed, inner)
        window = tf.reshape(past, [-1, self._length, size])
        with store.variable_scope("attention"):
            keys = window @ store.get_variable("attn_w", [1, 1, size, key_size])[0, 0]
            direction = store.get_variable("attn_v", [key_size])
            query = cell_linear(inner, key_size, True)
        weights = tf.nn.softmax(tf.reduce_sum(direction * tf.tanh(keys + query[:, None]), 2))
        attended = tf.reduce_sum(weights[..., None] * window, 1)
        with store.variable_scope("attn_output_projection"):
            output = cell_linear([output, attended], size, True)
        state = inner, attended, tf.concat([past[:, size:], output], 1)
        return output, state if self._state_is_tuple else tf.concat(state, 1)
