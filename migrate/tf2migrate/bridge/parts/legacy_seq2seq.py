"""contrib.legacy_seq2seq's models, which take a list with a tensor for each time step."""

import copy
import functools
from typing import Any

import tensorflow as tf

from tf2migrate.bridge.parts.graph_store import RNNCell
from tf2migrate.bridge.parts.namespaces import v1
from tf2migrate.support.rnn.cell_wrappers import OutputProjectionWrapper
from tf2migrate.support.rnn.cells import cell_linear
from tf2migrate.support.rnn.rnn import rnn_decoder
from tf2migrate.support.rnn.sequence_losses import legacy_sequence_loss, sequence_loss_by_example


class EmbeddingWrapper(RNNCell):
    """Gives a cell the embedding of its input."""

    def __init__(
        self,
        cell: Any,
        embedding_classes: int,
        embedding_size: int,
        initializer: Any = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self._cell, self._initializer = cell, initializer
        self._table_shape = [embedding_classes, embedding_size]
        self.state_size, self.output_size = cell.state_size, cell.output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        return self._cell.zero_state(batch_size, dtype)

    def call(self, inputs: Any, state: Any) -> Any:
        unit_variance = v1.random_uniform_initializer(-(3**0.5), 3**0.5)
        start = self._initializer or v1.get_variable_scope().initializer or unit_variance
        table = v1.get_variable(
            "embedding", self._table_shape, tf.nest.flatten(state)[0].dtype, start
        )
        return self._cell(v1.nn.embedding_lookup(table, tf.reshape(inputs, [-1])), state)


def _embed_likeliest(table: Any, projection: Any = None, update_embedding: bool = True) -> Any:
    def next_input(output: Any, _: int) -> Any:
        logits = output if projection is None else v1.nn.xw_plus_b(output, *projection)
        vectors = v1.nn.embedding_lookup(table, tf.argmax(logits, 1))
        return vectors if update_embedding else tf.stop_gradient(vectors)

    return next_input


def _embed_steps(table: Any, steps: Any) -> list[Any]:
    return [v1.nn.embedding_lookup(table, ids) for ids in steps]


def _decode_either_way(decode: Any, feed_previous: Any) -> Any:
    """`decode(feed_previous, update_embedding)`, where the first may be a tensor."""
    if isinstance(feed_previous, bool):
        return decode(feed_previous, True)

    def branch(feeds: bool) -> Any:
        with v1.variable_scope(v1.get_variable_scope(), reuse=None if feeds else True):
            return decode(feeds, False)

    return v1.cond(feed_previous, lambda: branch(True), lambda: branch(False), strict=True)


def basic_rnn_seq2seq(
    encoder_inputs: Any, decoder_inputs: Any, cell: Any, dtype: Any = tf.float32, scope: Any = None
) -> Any:
    with v1.variable_scope(scope or "basic_rnn_seq2seq"):
        _, state = v1.nn.static_rnn(copy.deepcopy(cell), encoder_inputs, dtype=dtype)
        return rnn_decoder(decoder_inputs, state, cell)


def tied_rnn_seq2seq(
    encoder_inputs: Any,
    decoder_inputs: Any,
    cell: Any,
    loop_function: Any = None,
    dtype: Any = tf.float32,
    scope: Any = None,
) -> Any:
    with v1.variable_scope("combined_tied_rnn_seq2seq") as both:
        scope = scope or "tied_rnn_seq2seq"
        _, state = v1.nn.static_rnn(cell, encoder_inputs, dtype=dtype, scope=scope)
        both.reuse_variables()
        return rnn_decoder(decoder_inputs, state, cell, loop_function, scope)


def embedding_rnn_decoder(
    decoder_inputs: Any,
    initial_state: Any,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    output_projection: Any = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    scope: Any = None,
) -> Any:
    with v1.variable_scope(scope or "embedding_rnn_decoder"):
        table = v1.get_variable("embedding", [num_symbols, embedding_size])
        loop = _embed_likeliest(table, output_projection, update_embedding_for_previous)
        steps = _embed_steps(table, decoder_inputs)
        return rnn_decoder(steps, initial_state, cell, loop if feed_previous else None)


def _encode_ids(cell: Any, steps: Any, symbols: int, embedding_size: int) -> Any:
    encoder = EmbeddingWrapper(copy.deepcopy(cell), symbols, embedding_size)
    return v1.nn.static_rnn(encoder, steps, dtype=v1.get_variable_scope().dtype)


def embedding_rnn_seq2seq(
    encoder_inputs: Any,
    decoder_inputs: Any,
    cell: Any,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
) -> Any:
    with v1.variable_scope(scope or "embedding_rnn_seq2seq", dtype=dtype):
        _, state = _encode_ids(cell, encoder_inputs, num_encoder_symbols, embedding_size)
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols)
        sizes = num_decoder_symbols, embedding_size, output_projection
        decode = functools.partial(embedding_rnn_decoder, decoder_inputs, state, cell, *sizes)
        return _decode_either_way(decode, feed_previous)


def attention_decoder(
    decoder_inputs: Any,
    initial_state: Any,
    attention_states: Any,
    cell: Any,
    output_size: int | None = None,
    num_heads: int = 1,
    loop_function: Any = None,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> Any:
    memory, width = attention_states, int(attention_states.shape[2])

    def attend(state: Any) -> list[Any]:
        reads = []
        for index, (keys, direction) in enumerate(heads):
            with v1.variable_scope(f"Attention_{index}"):
                query = cell_linear(state, width, True)[:, None]
            weights = tf.nn.softmax(tf.reduce_sum(direction * tf.tanh(keys + query), 2))
            reads.append(tf.reduce_sum(weights[..., None] * memory, 1))
        return reads

    with v1.variable_scope(scope or "attention_decoder", dtype=dtype) as own:
        heads = [
            (
                memory @ v1.get_variable(f"AttnW_{index}", [1, 1, width, width])[0, 0],
                v1.get_variable(f"AttnV_{index}", [width]),
            )
            for index in range(num_heads)
        ]
        state, blank = initial_state, tf.zeros([tf.shape(decoder_inputs[0])[0], width], own.dtype)
        reads = attend(state) if initial_state_attention else [blank] * num_heads
        outputs: list[Any] = []
        for time, inputs in enumerate(decoder_inputs):
            if loop_function and outputs:
                with v1.variable_scope("loop_function", reuse=True):
                    inputs = loop_function(outputs[-1], time)
            output, state = cell(cell_linear([inputs, *reads], inputs.shape[1], True), state)
            with v1.variable_scope(own, reuse=initial_state_attention or None):
                reads = attend(state)
            with v1.variable_scope("AttnOutputProjection"):
                outputs.append(cell_linear([output, *reads], output_size or cell.output_size, True))
            own.reuse_variables()
    return outputs, state


def embedding_attention_decoder(
    decoder_inputs: Any,
    initial_state: Any,
    attention_states: Any,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_size: int | None = None,
    output_projection: Any = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> Any:
    with v1.variable_scope(scope or "embedding_attention_decoder", dtype=dtype):
        table = v1.get_variable("embedding", [num_symbols, embedding_size])
        loop = _embed_likeliest(table, output_projection, update_embedding_for_previous)
        given = _embed_steps(table, decoder_inputs), initial_state, attention_states, cell
        options = output_size, num_heads, loop if feed_previous else None
        return attention_decoder(*given, *options, None, None, initial_state_attention)


def embedding_attention_seq2seq(
    encoder_inputs: Any,
    decoder_inputs: Any,
    cell: Any,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> Any:
    with v1.variable_scope(scope or "embedding_attention_seq2seq", dtype=dtype):
        encoded, state = _encode_ids(cell, encoder_inputs, num_encoder_symbols, embedding_size)
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols)
        decode = functools.partial(
            embedding_attention_decoder,
            *(decoder_inputs, state, tf.stack(encoded, 1), cell, num_decoder_symbols),
            *(embedding_size, num_heads, None, output_projection),
            initial_state_attention=initial_state_attention,
        )
        return _decode_either_way(decode, feed_previous)


def model_with_buckets(
    encoder_inputs: Any,
    decoder_inputs: Any,
    targets: Any,
    weights: Any,
    buckets: Any,
    seq2seq: Any,
    softmax_loss_function: Any = None,
    per_example_loss: bool = False,
    name: Any = None,
) -> Any:
    """The outputs and the loss of one model for each pair of lengths, all with the same weights."""
    loss_of = sequence_loss_by_example if per_example_loss else legacy_sequence_loss
    outputs: list[Any] = []
    losses = []
    for read, written in buckets:
        with v1.variable_scope(v1.get_variable_scope(), reuse=True if outputs else None):
            outputs.append(seq2seq(encoder_inputs[:read], decoder_inputs[:written])[0])
            compared = outputs[-1], targets[:written], weights[:written]
            losses.append(loss_of(*compared, softmax_loss_function=softmax_loss_function))
    return outputs, losses
