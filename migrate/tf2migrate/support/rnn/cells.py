"""Recurrent cells with TF1's gate order, forget bias and variable layout."""

from typing import Any, NamedTuple

import tensorflow as tf

from tf2migrate.support.layers.layer_parts import Layer, _activated
from tf2migrate.support.layers.slim import layer_norm
from tf2migrate.support.variables.initializers import constant_initializer
from tf2migrate.support.variables.store import store


class LSTMStateTuple(NamedTuple):
    """An LSTM's memory `c` and output `h`, in that order; Keras has them the other way round."""

    c: Any
    h: Any

    @property
    def dtype(self) -> Any:
        return self.c.dtype


def zero_state_tensors(state_size: Any, batch_size: Any, dtype: Any) -> Any:
    """A batch of zeros for each size in a structure."""
    batch = tf.cast(batch_size, tf.int32) if tf.is_tensor(batch_size) else int(batch_size)
    return tf.nest.map_structure(
        lambda size: tf.zeros([batch, *tf.TensorShape(size)], dtype), state_size
    )


class RNNCell(Layer):
    """The base of cells. Define `state_size`, `output_size` and `call(inputs, state)`."""

    state_size: Any
    output_size: Any

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        with store.variable_scope(scope or store.get_variable_scope()) as outer:
            return super().__call__(inputs, state, scope=scope and outer)

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        """The state at the start of a sequence."""
        return zero_state_tensors(self.state_size, batch_size, dtype)

    def get_initial_state(
        self, inputs: Any = None, batch_size: Any = None, dtype: Any = None
    ) -> Any:
        """The state that a run starts from when it is given none."""
        if inputs is not None:
            batch_size, dtype = inputs.shape[0] or tf.shape(inputs)[0], inputs.dtype
        return self.zero_state(batch_size, dtype)


class LayerRNNCell(RNNCell):
    """A cell that is numbered like a layer when its scope holds several of its kind."""

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        return Layer.__call__(self, inputs, state, scope=scope)


def _gates(inputs: Any, state: Any, kernel: Any, bias: Any) -> Any:
    """One affine map of a step's inputs and state, side by side."""
    return tf.nn.bias_add(tf.matmul(tf.concat([inputs, state], 1), kernel), bias)


class BasicRNNCell(LayerRNNCell):
    """The plain recurrent cell, whose output is its state."""

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(name=name, dtype=dtype, _reuse=reuse)
        self._num_units, self._activation = num_units, activation or tf.tanh

    state_size = output_size = property(lambda self: self._num_units)

    def build(self, input_shape: Any) -> None:
        units = self._num_units
        self._kernel = self.add_variable("kernel", [input_shape[-1] + units, units])
        self._bias = self.add_variable("bias", [units], initializer=tf.zeros)

    def call(self, inputs: Any, state: Any) -> Any:
        output = _activated(_gates(inputs, state, self._kernel, self._bias), self._activation)
        return output, output


class GRUCell(LayerRNNCell):
    """A gated recurrent unit that resets the state before multiplying it."""

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(name=name, dtype=dtype, _reuse=reuse)
        self._num_units, self._activation = num_units, activation or tf.tanh
        self._kernel_initializer, self._bias_initializer = kernel_initializer, bias_initializer

    state_size = output_size = property(lambda self: self._num_units)

    def build(self, input_shape: Any) -> None:
        units = self._num_units

        def affine(name: str, width: int, bias: Any) -> tuple[Any, Any]:
            shape = [input_shape[-1] + units, width]
            kernel = self.add_variable(f"{name}/kernel", shape, None, self._kernel_initializer)
            bias = self.add_variable(f"{name}/bias", [width], None, self._bias_initializer or bias)
            return kernel, bias

        self._gate_kernel, self._gate_bias = affine("gates", 2 * units, tf.ones)
        self._candidate_kernel, self._candidate_bias = affine("candidate", units, tf.zeros)

    def call(self, inputs: Any, state: Any) -> Any:
        gates = _gates(inputs, state, self._gate_kernel, self._gate_bias)
        reset, keep = tf.split(tf.sigmoid(gates), 2, 1)
        candidate = _gates(inputs, reset * state, self._candidate_kernel, self._candidate_bias)
        output = keep * state + (1 - keep) * _activated(candidate, self._activation)
        return output, output


class LSTMCell(LayerRNNCell):
    """An LSTM with gates in the order input, candidate, forget, output."""

    _peephole_order = "fio"

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        cell_clip: float | None = None,
        initializer: Any = None,
        num_proj: int | None = None,
        proj_clip: float | None = None,
        *,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(name=name, dtype=dtype, _reuse=reuse)
        self._num_units, self._num_proj, self._initializer = num_units, num_proj, initializer
        self._use_peepholes, self._cell_clip, self._proj_clip = use_peepholes, cell_clip, proj_clip
        self._forget_bias, self._activation = forget_bias, activation or tf.tanh
        self._state_is_tuple = state_is_tuple

    @property
    def output_size(self) -> Any:
        return self._num_proj or self._num_units

    @property
    def state_size(self) -> Any:
        sizes = LSTMStateTuple(self._num_units, self.output_size)
        return sizes if self._state_is_tuple else sum(sizes)

    def build(self, input_shape: Any) -> None:
        units, start = self._num_units, self._initializer
        shape = [input_shape[-1] + self.output_size, 4 * units]
        self._kernel = self.add_variable("kernel", shape, None, start)
        self._bias = self.add_variable("bias", shape[1:], None, tf.zeros)
        if self._use_peepholes:
            names = {gate: f"w_{gate}_diag" for gate in self._peephole_order}
            self._peepholes = {g: self.add_variable(names[g], [units], None, start) for g in names}
        if self._num_proj:
            shape = [units, self._num_proj]
            self._proj_kernel = self.add_variable("projection/kernel", shape, None, start)

    def call(self, inputs: Any, state: Any) -> Any:
        if not self._state_is_tuple:
            state = tf.split(state, [self._num_units, self.output_size], 1)
        c, h = state
        i, j, f, o = tf.split(_gates(inputs, h, self._kernel, self._bias), 4, 1)
        f += self._forget_bias
        if self._use_peepholes:
            i, f = i + self._peepholes["i"] * c, f + self._peepholes["f"] * c
        c = tf.sigmoid(f) * c + tf.sigmoid(i) * _activated(j, self._activation)
        if self._cell_clip is not None:
            c = tf.clip_by_value(c, -self._cell_clip, self._cell_clip)
        if self._use_peepholes:
            o += self._peepholes["o"] * c
        h = tf.sigmoid(o) * _activated(c, self._activation)
        if self._num_proj:
            h = tf.matmul(h, self._proj_kernel)
            if self._proj_clip is not None:
                h = tf.clip_by_value(h, -self._proj_clip, self._proj_clip)
        return h, LSTMStateTuple(c, h) if self._state_is_tuple else tf.concat([c, h], 1)


class BasicLSTMCell(LSTMCell):
    """An LSTM without peepholes, clipping or projection."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(num_units, activation=activation, reuse=reuse, name=name, dtype=dtype)
        self._forget_bias, self._state_is_tuple = forget_bias, state_is_tuple


class LSTMBlockCell(BasicLSTMCell):
    """The fused LSTM, whose arithmetic is the basic one's under the name of `LSTMCell`."""

    _peephole_order = "ifo"

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        dtype: Any = None,
        reuse: Any = None,
        name: str = "lstm_cell",
    ) -> None:
        super().__init__(num_units, forget_bias, reuse=reuse, name=name, dtype=dtype)
        self._use_peepholes, self._limit = use_peephole, cell_clip or -1

    def call(self, inputs: Any, state: Any) -> Any:
        if self._limit <= 0:
            return super().call(inputs, state)
        c, h = state
        peep = {gate: self._peepholes[gate] if self._use_peepholes else 0.0 for gate in "ifo"}
        i, j, f, o = tf.split(_gates(inputs, h, self._kernel, self._bias), 4, 1)
        kept = tf.sigmoid(f + self._forget_bias + peep["f"] * c) * c
        c = kept + tf.sigmoid(i + peep["i"] * c) * tf.tanh(j)
        # The fused kernel's gradient takes no notice of the clipping.
        c += tf.stop_gradient(tf.clip_by_value(c, -self._limit, self._limit) - c)
        h = tf.sigmoid(o + peep["o"] * c) * tf.tanh(c)
        return h, LSTMStateTuple(c, h)


class LayerNormBasicLSTMCell(RNNCell):
    """An LSTM with layer normalization of each gate, and dropout of the candidate."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        input_size: Any = None,
        activation: Any = tf.tanh,
        layer_norm: bool = True,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
        dropout_keep_prob: Any = 1.0,
        dropout_prob_seed: int | None = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self.state_size, self.output_size = LSTMStateTuple(num_units, num_units), num_units
        self._forget_bias, self._activation, self._layer_norm = forget_bias, activation, layer_norm
        self._norm_starts = {"gamma": norm_gain, "beta": norm_shift}
        self._keep_prob, self._seed = dropout_keep_prob, dropout_prob_seed

    def _norm(self, x: Any, name: str) -> Any:
        if not self._layer_norm:
            return x
        for key, start in self._norm_starts.items():
            store.get_variable(f"{name}/{key}", x.shape[-1:], x.dtype, constant_initializer(start))
        return layer_norm(x, reuse=True, scope=name)

    def call(self, inputs: Any, state: Any) -> Any:
        c, h = state
        both, width = tf.concat([inputs, h], 1), 4 * self.output_size
        gates = tf.matmul(both, store.get_variable("kernel", [both.shape[1], width], both.dtype))
        if not self._layer_norm:
            gates += store.get_variable("bias", [width], both.dtype)
        names = ["input", "transform", "forget", "output"]
        i, j, f, o = map(self._norm, tf.split(gates, 4, 1), names)
        candidate = tf.nn.dropout(self._activation(j), 1.0 - self._keep_prob, seed=self._seed)
        c = self._norm(c * tf.sigmoid(f + self._forget_bias) + tf.sigmoid(i) * candidate, "state")
        h = self._activation(c) * tf.sigmoid(o)
        return h, LSTMStateTuple(c, h)


class NASCell(LayerRNNCell):
    """The cell that Zoph and Le found by architecture search."""

    def __init__(
        self, num_units: int, *, use_bias: bool = False, reuse: Any = None, name: str | None = None
    ) -> None:
        super().__init__(name=name, _reuse=reuse)
        self.output_size, self._use_bias = num_units, use_bias
        self.state_size = LSTMStateTuple(num_units, num_units)

    def build(self, input_shape: Any) -> None:
        width = 8 * self.output_size
        self.recurrent_kernel = self.add_variable("recurrent_kernel", [self.output_size, width])
        self.kernel = self.add_variable("kernel", [input_shape[-1], width])
        self.bias = self.add_variable("bias", [width], None, tf.zeros) if self._use_bias else 0.0

    def call(self, inputs: Any, state: Any) -> Any:
        new = tf.split(tf.matmul(inputs, self.kernel), 8, 1)
        old = tf.split(tf.matmul(state[1], self.recurrent_kernel) + self.bias, 8, 1)
        sums = [a + b for a, b in zip(new, old, strict=True)]
        memory = tf.tanh(tf.tanh(tf.sigmoid(sums[0]) * tf.nn.relu(sums[1])) + state[0])
        memory *= tf.tanh(tf.sigmoid(sums[2]) + tf.nn.relu(new[3] * old[3]))
        gate = tf.tanh(tf.tanh(sums[4]) * tf.sigmoid(sums[5]))
        gate += tf.sigmoid(tf.tanh(sums[6]) + tf.sigmoid(sums[7]))
        output = tf.tanh(memory * tf.tanh(gate))
        return output, LSTMStateTuple(memory, output)


class CellLinear:
    """An affine map of matrices like `args`, side by side. Its variables are in the open scope."""

    def __init__(
        self,
        args: Any,
        output_size: int,
        build_bias: bool,
        bias_initializer: Any = None,
        kernel_initializer: Any = None,
    ) -> None:
        parts = tf.nest.flatten(args)
        shape, dtype = [sum(int(part.shape[1]) for part in parts), output_size], parts[0].dtype
        self._weights = store.get_variable("kernel", shape, dtype, kernel_initializer)
        start = bias_initializer or tf.zeros
        self._biases = store.get_variable("bias", shape[1:], dtype, start) if build_bias else None

    def __call__(self, args: Any) -> Any:
        product = tf.matmul(tf.concat(tf.nest.flatten(args), 1), self._weights)
        return product if self._biases is None else product + self._biases


def cell_linear(
    args: Any,
    output_size: int,
    bias: bool,
    bias_initializer: Any = None,
    kernel_initializer: Any = None,
) -> Any:
    """Make a `CellLinear`, and apply it."""
    return CellLinear(args, output_size, bias, bias_initializer, kernel_initializer)(args)
