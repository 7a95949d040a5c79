"""contrib.seq2seq's attention, with the private names that programs' subclasses rely on."""

import functools
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf2migrate.support.layers.layers import Dense
from tf2migrate.support.rnn.cells import RNNCell
from tf2migrate.support.rnn.decoders import _output_width
from tf2migrate.support.variables.initializers import constant_initializer
from tf2migrate.support.variables.store import store


def _projection(units: int, name: str, dtype: Any) -> Any:
    return Dense(units, use_bias=False, name=name, dtype=dtype or tf.float32)


def _size_of(x: Any, axis: int) -> Any:
    return tf.compat.dimension_value(x.shape[axis]) or tf.shape(x)[axis]


class AttentionMechanism:
    """Called with a query and its state, it gives the weights of the memory and the next state."""

    alignments_size: Any = None
    state_size: Any = None


class _BaseAttentionMechanism(AttentionMechanism):
    def __init__(
        self,
        query_layer: Any,
        memory: Any,
        probability_fn: Any,
        memory_sequence_length: Any = None,
        memory_layer: Any = None,
        check_inner_dims_defined: bool = True,
        score_mask_value: Any = None,
        custom_key_value_fn: Any = None,
        name: Any = None,
    ) -> None:
        self._query_layer, self._memory_layer = query_layer, memory_layer
        self._values, self.dtype = tf.convert_to_tensor(memory), memory_layer.dtype
        self._probability_fn = probability_fn
        if memory_sequence_length is not None:
            mask = tf.sequence_mask(memory_sequence_length, tf.shape(memory)[1])
            shape, trailing = self._values.shape, [None] * (self._values.shape.rank - 2)
            self._values *= tf.cast(mask, self._values.dtype)[(..., *trailing)]
            self._values.set_shape(shape)
            floor = -np.inf if score_mask_value is None else score_mask_value

            def masked(score: Any, previous: Any) -> Any:
                kept = tf.where(mask, score, floor * tf.ones_like(score))
                return probability_fn(kept, previous)

            self._probability_fn = masked
        self._keys = memory_layer(self._values)
        if custom_key_value_fn:
            self._keys, self._values = custom_key_value_fn(self._keys, self._values)
        self._batch_size, self._alignments_size = _size_of(self._keys, 0), _size_of(self._keys, 1)

    memory_layer = property(lambda self: self._memory_layer)
    query_layer = property(lambda self: self._query_layer)
    values = property(lambda self: self._values)
    keys = property(lambda self: self._keys)
    batch_size = property(lambda self: self._batch_size)
    alignments_size = state_size = property(lambda self: self._alignments_size)

    def initial_alignments(self, batch_size: Any, dtype: Any) -> Any:
        return tf.zeros([batch_size, self._alignments_size], dtype)

    def initial_state(self, batch_size: Any, dtype: Any) -> Any:
        return self.initial_alignments(batch_size, dtype)

    def _product_score(self, query: Any, scale: bool) -> Any:
        score = tf.matmul(query[:, None], self._keys, transpose_b=True)[:, 0]
        if scale:
            score *= store.get_variable("attention_g", (), query.dtype, constant_initializer(1.0))
        return score

    def _additive_score(self, query: Any, normalize: bool) -> Any:
        units, dtype = self._query_layer.units, query.dtype
        hidden = self._keys + self._query_layer(query)[:, None]
        direction = store.get_variable("attention_v", [units], dtype)
        if normalize:
            gain = store.get_variable("attention_g", (), dtype, constant_initializer(units**-0.5))
            hidden += store.get_variable("attention_b", [units], dtype, constant_initializer(0.0))
            direction = gain * direction * tf.math.rsqrt(tf.reduce_sum(tf.square(direction)))
        return tf.reduce_sum(direction * tf.tanh(hidden), 2)


class LuongAttention(_BaseAttentionMechanism):
    """Scores by the product of query and key."""

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        scale: bool = False,
        probability_fn: Any = None,
        score_mask_value: Any = None,
        dtype: Any = None,
        custom_key_value_fn: Any = None,
        name: str = "LuongAttention",
    ) -> None:
        keys, weigh = _projection(num_units, "memory_layer", dtype), probability_fn or tf.nn.softmax
        rest = memory_sequence_length, keys, True, score_mask_value, custom_key_value_fn
        super().__init__(None, memory, lambda score, _: weigh(score), *rest)
        self._num_units, self._scale, self._name = num_units, scale, name

    def __call__(self, query: Any, state: Any) -> Any:
        with store.variable_scope(None, "luong_attention"):
            score = self._product_score(query, self._scale)
        return (self._probability_fn(score, state),) * 2


class BahdanauAttention(_BaseAttentionMechanism):
    """Scores by a small network over query and key."""

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        normalize: bool = False,
        probability_fn: Any = None,
        score_mask_value: Any = None,
        dtype: Any = None,
        custom_key_value_fn: Any = None,
        name: str = "BahdanauAttention",
    ) -> None:
        keys, weigh = _projection(num_units, "memory_layer", dtype), probability_fn or tf.nn.softmax
        rest = memory_sequence_length, keys, True, score_mask_value, custom_key_value_fn
        queries = _projection(num_units, "query_layer", dtype)
        super().__init__(queries, memory, lambda score, _: weigh(score), *rest)
        self._num_units, self._normalize, self._name = num_units, normalize, name

    def __call__(self, query: Any, state: Any) -> Any:
        with store.variable_scope(None, "bahdanau_attention"):
            score = self._additive_score(query, self._normalize)
        return (self._probability_fn(score, state),) * 2


def safe_cumprod(x: Any, *args: Any, **kwargs: Any) -> Any:
    """A running product of chances, by way of their logarithms."""
    x = tf.convert_to_tensor(x)
    logs = tf.math.log(tf.clip_by_value(x, np.finfo(x.dtype.as_numpy_dtype).tiny, 1))
    return tf.exp(tf.cumsum(logs, *args, **kwargs))


def monotonic_attention(p_choose_i: Any, previous_attention: Any, mode: str) -> Any:
    """Where a reader stops who goes on from the last place, and stops at each by its chance."""
    stop, before = tf.convert_to_tensor(p_choose_i), tf.convert_to_tensor(previous_attention)
    if mode == "hard":
        stop *= tf.cumsum(before, 1)
        return stop * tf.math.cumprod(1 - stop, 1, exclusive=True)
    if mode == "parallel":
        passed = safe_cumprod(1 - stop, axis=1, exclusive=True)
        return stop * passed * tf.cumsum(before / tf.clip_by_value(passed, 1e-10, 1.0), 1)
    if mode != "recursive":
        raise ValueError("mode must be 'recursive', 'parallel' or 'hard'")
    places = tf.transpose(1 - tf.pad(stop[:, :-1], [(0, 0), (1, 0)])), tf.transpose(before)
    arrivals = tf.scan(lambda so_far, at: at[0] * so_far + at[1], places, tf.zeros_like(stop[:, 0]))
    return stop * tf.transpose(arrivals)


def _monotonic_weights(noise: float, seed: Any, mode: str, score: Any, before: Any) -> Any:
    if noise > 0:
        score += noise * tf.random.normal(tf.shape(score), dtype=score.dtype, seed=seed)
    stop = tf.cast(score > 0, score.dtype) if mode == "hard" else tf.sigmoid(score)
    return monotonic_attention(stop, before, mode)


class _MonotonicAttention(_BaseAttentionMechanism):
    _score_bias_init: float

    def initial_alignments(self, batch_size: Any, dtype: Any) -> Any:
        return tf.one_hot(tf.zeros([batch_size], tf.int32), self._alignments_size, dtype=dtype)

    def _biased_weights(self, score: Any, state: Any) -> Any:
        bias = store.get_variable("attention_score_bias", None, score.dtype, self._score_bias_init)
        return (self._probability_fn(score + bias, state),) * 2


class BahdanauMonotonicAttention(_MonotonicAttention):
    """Moves through the memory in order, scoring by a small network."""

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        normalize: bool = False,
        score_mask_value: Any = None,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: int | None = None,
        score_bias_init: float = 0.0,
        mode: str = "parallel",
        dtype: Any = None,
        name: str = "BahdanauMonotonicAttention",
    ) -> None:
        weigh = functools.partial(_monotonic_weights, sigmoid_noise, sigmoid_noise_seed, mode)
        queries, keys = (_projection(num_units, f"{n}_layer", dtype) for n in ("query", "memory"))
        super().__init__(
            queries, memory, weigh, memory_sequence_length, keys, True, score_mask_value
        )
        self._normalize, self._score_bias_init = normalize, score_bias_init

    def __call__(self, query: Any, state: Any) -> Any:
        with store.variable_scope(None, "bahdanau_monotonic_attention"):
            return self._biased_weights(self._additive_score(query, self._normalize), state)


class LuongMonotonicAttention(_MonotonicAttention):
    """Moves through the memory in order, scoring by a product."""

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        scale: bool = False,
        score_mask_value: Any = None,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: int | None = None,
        score_bias_init: float = 0.0,
        mode: str = "parallel",
        dtype: Any = None,
        name: str = "LuongMonotonicAttention",
    ) -> None:
        weigh = functools.partial(_monotonic_weights, sigmoid_noise, sigmoid_noise_seed, mode)
        keys = _projection(num_units, "memory_layer", dtype)
        super().__init__(None, memory, weigh, memory_sequence_length, keys, True, score_mask_value)
        self._scale, self._score_bias_init = scale, score_bias_init

    def __call__(self, query: Any, state: Any) -> Any:
        with store.variable_scope(None, "luong_monotonic_attention"):
            return self._biased_weights(self._product_score(query, self._scale), state)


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


def _compute_attention(
    attention_mechanism: Any, cell_output: Any, attention_state: Any, attention_layer: Any
) -> Any:
    weights, state = attention_mechanism(cell_output, state=attention_state)
    context = tf.matmul(weights[:, None], attention_mechanism.values)[:, 0]
    if attention_layer is not None:
        context = attention_layer(tf.concat([cell_output, context], 1))
    return context, weights, state


def _as_tuple(given: Any) -> tuple[Any, ...]:
    return tuple(given) if isinstance(given, list | tuple) else (given,)


class AttentionWrapper(RNNCell):
    """A cell that also sees what its last step attended to."""

    def __init__(
        self,
        cell: Any,
        attention_mechanism: Any,
        attention_layer_size: Any = None,
        alignment_history: bool = False,
        cell_input_fn: Any = None,
        output_attention: bool = True,
        initial_cell_state: Any = None,
        name: Any = None,
        attention_layer: Any = None,
        attention_fn: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(name=name, dtype=dtype)
        self._cell, self._initial_cell_state = cell, initial_cell_state
        self._is_multi = isinstance(attention_mechanism, list | tuple)
        self._attention_mechanisms = mechanisms = _as_tuple(attention_mechanism)
        self._alignment_history, self._output_attention = alignment_history, output_attention
        self._cell_input_fn = cell_input_fn or (lambda *both: tf.concat(both, -1))
        self._attention_fn = attention_fn or _compute_attention
        if attention_layer_size is not None:
            sizes = zip(_as_tuple(attention_layer_size), mechanisms, strict=True)
            attention_layer = [_projection(n, "attention_layer", m.dtype) for n, m in sizes]
        self._attention_layers = attention_layer and _as_tuple(attention_layer)
        widths = [int(mechanism.values.shape[-1]) for mechanism in mechanisms]
        for index, layer in enumerate(self._attention_layers or ()):
            widths[index] = _output_width(layer, cell.output_size + widths[index])
        self._attention_layer_size = sum(widths)

    def _item_or_tuple(self, items: Any) -> Any:
        return tuple(items) if self._is_multi else next(iter(items))

    def _for_each(self, make: Any) -> Any:
        return self._item_or_tuple(map(make, self._attention_mechanisms))

    @property
    def output_size(self) -> Any:
        return self._attention_layer_size if self._output_attention else self._cell.output_size

    @property
    def state_size(self) -> Any:
        return AttentionWrapperState(
            self._cell.state_size,
            self._attention_layer_size,
            tf.TensorShape([]),
            self._for_each(lambda m: m.alignments_size),
            self._for_each(lambda m: m.alignments_size if self._alignment_history else ()),
            self._for_each(lambda m: m.state_size),
        )

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        def history(mechanism: Any) -> Any:
            shape = mechanism.initial_alignments(batch_size, dtype).shape
            return tf.TensorArray(dtype, 0, dynamic_size=True, element_shape=shape)

        given = self._initial_cell_state
        return AttentionWrapperState(
            self._cell.zero_state(batch_size, dtype) if given is None else given,
            tf.zeros([batch_size, self._attention_layer_size], dtype),
            tf.zeros([], tf.int32),
            self._for_each(lambda m: m.initial_alignments(batch_size, dtype)),
            self._for_each(history if self._alignment_history else lambda _: ()),
            self._for_each(lambda m: m.initial_state(batch_size, dtype)),
        )

    def call(self, inputs: Any, state: Any) -> Any:
        output, inner = self._cell(self._cell_input_fn(inputs, state.attention), state.cell_state)
        histories, states = (
            part if self._is_multi else [part]
            for part in (state.alignment_history, state.attention_state)
        )
        layers = self._attention_layers or [None] * len(states)
        each = zip(self._attention_mechanisms, states, layers, strict=True)
        results = [self._attention_fn(mechanism, output, *rest) for mechanism, *rest in each]
        contexts, weights, states = zip(*results, strict=True)
        if self._alignment_history:
            histories = [h.write(state.time, w) for h, w in zip(histories, weights, strict=True)]
        attention = tf.concat(contexts, 1)
        kept = map(self._item_or_tuple, (weights, histories, states))
        state = AttentionWrapperState(inner, attention, state.time + 1, *kept)
        return attention if self._output_attention else output, state
