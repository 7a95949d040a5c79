"""contrib.rnn's LSTM that takes a whole sequence at once."""

from typing import Any

import tensorflow as tf

from tf2migrate.bridge.parts.graph_store import Layer, LSTMStateTuple, RNNCell
from tf2migrate.bridge.parts.namespaces import v1
from tf2migrate.support.rnn.cells import LSTMBlockCell


class _OneStep(RNNCell):
    def __init__(self, fused: Any) -> None:
        super().__init__()
        self._fused, self.state_size, self.output_size = fused, fused.state_size, fused.output_size

    def __call__(self, inputs: Any, state: Any) -> Any:
        return LSTMBlockCell.call(self._fused, inputs, state)


class LSTMBlockFusedCell(LSTMBlockCell):
    """Its inputs have time as their first axis."""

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
        super().__init__(num_units, forget_bias, cell_clip, use_peephole, dtype, reuse, name)

    __call__ = Layer.__call__
    num_units = property(lambda self: self._num_units)

    def build(self, input_shape: Any) -> None:
        super().build(tf.nest.flatten(input_shape)[0])

    def call(
        self, inputs: Any, initial_state: Any = None, dtype: Any = None, sequence_length: Any = None
    ) -> Any:
        steps = tf.convert_to_tensor(inputs)
        start = None if initial_state is None else LSTMStateTuple(*initial_state)
        outputs, state = v1.nn.dynamic_rnn(
            _OneStep(self), steps, sequence_length, start, steps.dtype, time_major=True
        )
        return tf.unstack(outputs) if isinstance(inputs, list) else outputs, state
