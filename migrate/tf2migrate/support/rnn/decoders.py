"""Sequence decoding and attention, with the names and layout of contrib's seq2seq."""

from typing import Any, NamedTuple

import tensorflow as tf

from tf2migrate.support.layers.layers import Dense
from tf2migrate.support.rnn.cells import RNNCell
from tf2migrate.support.rnn.rnn import _swap_batch_and_time
from tf2migrate.support.runtime.memory import keeps_state, once
from tf2migrate.support.variables.initializers import constant_initializer
from tf2migrate.support.variables.store import store


class TrainingHelper:
    """Gives the decoder the true sequence as its inputs."""

    def __init__(
        self, inputs: Any, sequence_length: Any, time_major: bool = False, name: str | None = None
    ) -> None:
        inputs = tf.convert_to_tensor(inputs)
        inputs = inputs if time_major else _swap_batch_and_time(inputs)
        self._inputs = tf.concat([inputs, tf.zeros_like(inputs[:1])], 0)
        self._lengths = tf.cast(sequence_length, tf.int32)

    def start(self) -> tuple[Any, Any]:
        """Which sequences are finished, and the inputs, before the first step."""
        return self.after(-1, None)

    def after(self, time: Any, ids: Any) -> tuple[Any, Any]:
        """The same, after the step that chose `ids`."""
        return self._lengths <= time + 1, self._inputs[time + 1]


class GreedyEmbeddingHelper:
    """Gives the decoder the embedding of its own likeliest output."""

    def __init__(self, embedding: Any, start_tokens: Any, end_token: Any) -> None:
        self._embedding, self._end = embedding, tf.cast(end_token, tf.int32)
        self._first = tf.cast(start_tokens, tf.int32)

    def start(self) -> tuple[Any, Any]:
        """Which sequences are finished, and the inputs, before the first step."""
        return tf.zeros_like(self._first, tf.bool), self.after(-1, self._first)[1]

    def after(self, time: Any, ids: Any) -> tuple[Any, Any]:
        """The same, after the step that chose `ids`."""
        return tf.equal(ids, self._end), tf.nn.embedding_lookup(self._embedding, ids)


class BasicDecoder(NamedTuple):
    """What `dynamic_decode` runs."""

    cell: Any
    helper: Any
    initial_state: Any
    output_layer: Any = None


class BasicDecoderOutput(NamedTuple):
    """Each step's output, and the index of its largest element."""

    rnn_output: Any
    sample_id: Any


def _unless_finished(finished: Any, new: Any, old: Any) -> Any:
    if not new.shape.rank:
        return new
    return tf.where(tf.reshape(finished, [-1] + [1] * (new.shape.rank - 1)), old, new)


def dynamic_decode(
    decoder: Any,
    output_time_major: bool = False,
    impute_finished: bool = False,
    maximum_iterations: Any = None,
    parallel_iterations: int = 32,
    swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    """Run until every sequence is finished; return the outputs, the last state and the lengths."""
    cell, helper, start, project = decoder
    each = tf.nest.map_structure
    # However often the loop's body runs, only its first run may create variables.
    remembering = once(lambda: keeps_state(lambda step: step()))

    def advance(time: Any, finished: Any, lengths: Any, inputs: Any, old: Any, arrays: Any) -> Any:
        def step() -> Any:
            output, state = cell(inputs, tf.nest.pack_sequence_as(start, old))
            return project(output) if project else output, tf.nest.flatten(state)

        output, new = remembering(step)
        emitted = [output, tf.argmax(output, -1, tf.int32)]
        ends, following = helper.after(time, emitted[1])
        if impute_finished:
            emitted = [_unless_finished(finished, x, tf.zeros_like(x)) for x in emitted]
            new = each(lambda x, was: _unless_finished(finished, x, was), new, old)
        carried = [finished | ends, tf.where(finished, lengths, time + 1), following, new]
        before = [finished, lengths, inputs, old]
        carried = each(lambda x, was: tf.ensure_shape(x, was.shape), carried, before)
        return time + 1, *carried, [a.write(time, x) for a, x in zip(arrays, emitted, strict=True)]

    with store.variable_scope(scope, "decoder"):
        finished, inputs = helper.start()
        state = [tf.convert_to_tensor(part) for part in tf.nest.flatten(start)]
        arrays = [tf.TensorArray(t, 0, dynamic_size=True) for t in (state[0].dtype, tf.int32)]
        _, _, lengths, _, state, arrays = tf.while_loop(
            lambda _, finished, *rest: ~tf.reduce_all(finished),
            advance,
            (0, finished, tf.zeros_like(finished, tf.int32), inputs, state, arrays),
            maximum_iterations=maximum_iterations,
        )
    width = project.units if project else cell.output_size
    batch = inputs.shape[0]
    outputs = BasicDecoderOutput(
        tf.ensure_shape(arrays[0].stack(), [None, batch, width]),
        tf.ensure_shape(arrays[1].stack(), [None, batch]),
    )
    outputs = outputs if output_time_major else _swap_batch_and_time(outputs)
    return outputs, tf.nest.pack_sequence_as(start, state), lengths


class _Attention:
    """Weighs the steps of a memory by how well their keys match a query."""

    def __init__(self, num_units: int, memory: Any, lengths: Any) -> None:
        self.values, self._mask = tf.convert_to_tensor(memory), None
        if lengths is not None:
            self._mask = tf.sequence_mask(lengths, tf.shape(memory)[1])
            self.values *= tf.cast(self._mask, self.values.dtype)[..., None]
        self.keys = Dense(num_units, use_bias=False, name="memory_layer")(self.values)

    def _weights(self, scores: Any) -> Any:
        masked = scores if self._mask is None else tf.where(self._mask, scores, float("-inf"))
        return tf.nn.softmax(masked)


class LuongAttention(_Attention):
    """Scores by the product of query and key."""

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        scale: bool = False,
        *,
        name: str | None = None,
    ) -> None:
        super().__init__(num_units, memory, memory_sequence_length)
        self._scale = scale

    def __call__(self, query: Any) -> Any:
        with store.variable_scope(None, "luong_attention"):
            gain = store.get_variable("attention_g", [], None, tf.ones) if self._scale else 1.0
        return self._weights(gain * tf.linalg.matvec(self.keys, query))


class BahdanauAttention(_Attention):
    """Scores by a small network over query and key."""

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        normalize: bool = False,
        *,
        name: str | None = None,
    ) -> None:
        super().__init__(num_units, memory, memory_sequence_length)
        self._query_layer, self._normalize = (
            Dense(num_units, None, False, name="query_layer"),
            normalize,
        )

    def __call__(self, query: Any) -> Any:
        size = self._query_layer.units
        with store.variable_scope(None, "bahdanau_attention"):
            hidden = self.keys + self._query_layer(query)[:, None]
            direction = store.get_variable("attention_v", [size])
            if self._normalize:
                gain = store.get_variable("attention_g", [], None, constant_initializer(size**-0.5))
                hidden += store.get_variable("attention_b", [size], None, tf.zeros)
                direction = gain * direction / tf.norm(direction)
        return self._weights(tf.reduce_sum(direction * tf.tanh(hidden), 2))


class AttentionWrapperState(NamedTuple):
    """The state of an AttentionWrapper."""

    cell_state: Any
    attention: Any
    time: Any
    alignments: Any
    alignment_history: Any
    attention_state: Any

    def clone(self, **parts: Any) -> Any:
        """A copy with some parts replaced."""
        return self._replace(**parts)


class AttentionWrapper(RNNCell):
    """A cell that also sees what its last step attended to."""

    def __init__(
        self,
        cell: Any,
        attention_mechanism: Any,
        attention_layer_size: int | None = None,
        *,
        output_attention: bool = True,
        initial_cell_state: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(name=name)
        self._cell, self._attend, self._start = cell, attention_mechanism, initial_cell_state
        self._width = attention_layer_size or attention_mechanism.values.shape[-1]
        self._mix = attention_layer_size and Dense(self._width, None, False, name="attention_layer")
        self._output_attention = output_attention
        self.output_size = self._width if output_attention else cell.output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        """The state at the start of a sequence."""
        inner = self._cell.zero_state(batch_size, dtype) if self._start is None else self._start
        attention = tf.zeros([batch_size, self._width], dtype)
        weights = tf.zeros_like(self._attend.values[:, :, 0])
        return AttentionWrapperState(inner, attention, tf.constant(0), weights, (), weights)

    def call(self, inputs: Any, state: Any) -> Any:
        output, inner = self._cell(tf.concat([inputs, state.attention], -1), state.cell_state)
        weights = self._attend(output)
        attention = tf.linalg.matvec(self._attend.values, weights, transpose_a=True)
        if self._mix:
            attention = self._mix(tf.concat([output, attention], 1))
        state = AttentionWrapperState(inner, attention, state.time + 1, weights, (), weights)
        return attention if self._output_attention else output, state
