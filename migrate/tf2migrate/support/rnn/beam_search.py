"""contrib.seq2seq's beam search. Its tensors are shaped [batch, beam, ...]."""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf2migrate.support.rnn.decoders import Decoder, _embedder


class BeamSearchDecoderState(NamedTuple):
    cell_state: Any
    log_probs: Any
    finished: Any
    lengths: Any
    accumulated_attention_probs: Any


class BeamSearchDecoderOutput(NamedTuple):
    scores: Any
    predicted_ids: Any
    parent_ids: Any


class FinalBeamSearchDecoderOutput(NamedTuple):
    predicted_ids: Any
    beam_search_decoder_output: Any


def _earlier_beams(parent_ids: Any, lengths: Any) -> Any:
    """For each time and final beam, the beam that it then was. `lengths` has one for each row."""
    steps, start = tf.shape(parent_ids)[0], tf.range(tf.shape(parent_ids)[2])

    def step_back(beams: Any, time: Any) -> Any:
        later = tf.gather(parent_ids[tf.minimum(time + 1, steps - 1)], beams, batch_dims=1)
        return tf.where((time + 1 < tf.minimum(lengths, steps))[:, None], later, beams)

    return tf.scan(step_back, tf.range(steps), tf.zeros_like(parent_ids[0]) + start, reverse=True)


def gather_tree(
    step_ids: Any, parent_ids: Any, max_sequence_lengths: Any, end_token: Any, name: Any = None
) -> Any:
    """The whole sequence of each beam, as [time, batch, beam], padded with `end_token`."""
    step_ids, lengths = tf.convert_to_tensor(step_ids), tf.cast(max_sequence_lengths, tf.int32)
    beams = _earlier_beams(tf.convert_to_tensor(parent_ids), lengths)
    ids = tf.gather(step_ids, beams, batch_dims=2)
    is_late = tf.range(tf.shape(ids)[0])[:, None, None] >= lengths[:, None]
    has_ended = tf.cumsum(tf.cast(tf.equal(ids, end_token), tf.int32)) > 0
    return tf.ensure_shape(tf.where(is_late | has_ended, end_token, ids), step_ids.shape)


def _has_beams(x: Any) -> bool:
    return not isinstance(x, tf.TensorArray) and x.shape.rank != 0


class BeamSearchDecoder(Decoder):
    """Keeps the `beam_width` likeliest sequences for each example."""

    tracks_own_finished = True

    def __init__(
        self,
        cell: Any,
        embedding: Any,
        start_tokens: Any,
        end_token: Any,
        initial_state: Any,
        beam_width: int,
        output_layer: Any = None,
        length_penalty_weight: Any = 0.0,
        coverage_penalty_weight: Any = 0.0,
        reorder_tensor_arrays: bool = True,
    ) -> None:
        self._cell, self._output_layer, self._beam_width = cell, output_layer, beam_width
        self._embedding_fn, self._reorder_tensor_arrays = (
            _embedder(embedding),
            reorder_tensor_arrays,
        )
        self._length_penalty_weight = length_penalty_weight
        self._coverage_penalty_weight = coverage_penalty_weight
        self._end_token = tf.convert_to_tensor(end_token, tf.int32)
        start_tokens = tf.convert_to_tensor(start_tokens, tf.int32)
        self.batch_size = self._batch_size = tf.size(start_tokens)
        self._start_tokens = tf.tile(start_tokens[:, None], [1, beam_width])
        self._initial_cell_state = tf.nest.map_structure(self._split, initial_state)
        self.output_size = BeamSearchDecoderOutput(*[tf.TensorShape([beam_width])] * 3)
        dtype = tf.nest.flatten(initial_state)[0].dtype
        self.output_dtype = BeamSearchDecoderOutput(dtype, tf.int32, tf.int32)

    def _regroup(self, x: Any, leading: list[Any], replaced: int) -> Any:
        if not _has_beams(x):
            return x
        shape = tf.shape(x)
        sizes = [size or shape[i] for i, size in enumerate(x.shape.as_list()) if i >= replaced]
        return tf.reshape(x, leading + sizes)

    def _split(self, x: Any) -> Any:
        return self._regroup(x, [self._batch_size, self._beam_width], 1)

    def _merge(self, x: Any) -> Any:
        return self._regroup(x, [self._batch_size * self._beam_width], 2)

    def _attention(self, state: Any) -> Any:
        """The mean weights of the attention in the cell's state, if the penalty needs them."""
        if tf.get_static_value(tf.convert_to_tensor(self._coverage_penalty_weight)) == 0:
            return ()
        parts = [state] if hasattr(state, "alignments") else state
        weights = [tf.nest.flatten(p.alignments) for p in parts if hasattr(p, "alignments")]
        if not weights:
            raise ValueError("coverage_penalty_weight needs a cell with attention")
        return tf.reduce_mean([tf.reduce_mean(each, 0) for each in weights], 0)

    def initialize(self, name: Any = None) -> Any:
        # All beams start alike, so only the first is alive.
        finished = tf.zeros_like(self._start_tokens) + tf.range(self._beam_width) > 0
        log_probs = tf.cast(tf.where(finished, -np.inf, 0.0), self.output_dtype.scores)
        state, lengths = self._initial_cell_state, tf.zeros_like(finished, tf.int64)
        start = BeamSearchDecoderState(state, log_probs, finished, lengths, self._attention(state))
        return finished, self._embedding_fn(self._start_tokens), start

    def step(self, time: Any, inputs: Any, state: Any, name: Any = None) -> Any:
        results = self._cell(*tf.nest.map_structure(self._merge, (inputs, state.cell_state)))
        logits, cell_state = tf.nest.map_structure(self._split, results)
        logits = logits if self._output_layer is None else self._output_layer(logits)
        words, dtype, going = tf.shape(logits)[2], logits.dtype, ~state.finished
        is_end = tf.equal(tf.range(words), self._end_token)
        only_end = tf.cast(~is_end, dtype) * dtype.min
        chances = tf.where(going[..., None], tf.nn.log_softmax(logits), only_end)
        totals = state.log_probs[..., None] + chances
        lengths = state.lengths[..., None] + tf.cast(going[..., None] & ~is_end, tf.int64)
        weight = tf.cast(self._length_penalty_weight, dtype)
        scores = totals / ((5 + tf.cast(lengths, dtype)) ** weight / tf.cast(6, dtype) ** weight)
        if tf.is_tensor(covered := self._attention(cell_state)):
            covered = state.accumulated_attention_probs + covered * tf.cast(going, dtype)[..., None]
            logs = tf.math.log(tf.where(tf.equal(covered, 0), 1.0, tf.minimum(covered, 1.0)))
            penalty = tf.reduce_sum(logs, 2) * tf.cast(state.finished, dtype)
            scores += (penalty * self._coverage_penalty_weight)[..., None]
        best, places = tf.math.top_k(tf.reshape(scores, [self._batch_size, -1]), self._beam_width)
        ids, parents = places % words, places // words

        def inherited(x: Any, like: Any) -> Any:
            if not _has_beams(x):
                return x
            return tf.ensure_shape(tf.gather(x, parents, batch_dims=1), like.shape)

        ended = inherited(state.finished, state.finished)
        state = BeamSearchDecoderState(
            tf.nest.map_structure(inherited, cell_state, state.cell_state),
            tf.gather(tf.reshape(totals, [self._batch_size, -1]), places, batch_dims=1),
            ended | tf.equal(ids, self._end_token),
            inherited(state.lengths, state.lengths) + tf.cast(~ended, tf.int64),
            tf.nest.map_structure(inherited, covered, state.accumulated_attention_probs),
        )
        outputs = BeamSearchDecoderOutput(best, ids, parents)
        for x in (*outputs, *state[1:4]):
            x.set_shape(self._start_tokens.shape)
        return outputs, state, self._embedding_fn(ids), state.finished

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Any) -> Any:
        longest = tf.cast(tf.reduce_max(final_state.lengths, 1), tf.int32)

        def reordered(x: Any) -> Any:
            if not isinstance(x, tf.TensorArray) or not self._reorder_tensor_arrays:
                return x
            steps, beams = x.stack(), _earlier_beams(outputs.parent_ids, longest)
            times = tf.range(tf.shape(beams)[0], dtype=tf.int64)[:, None, None]
            beams = tf.where(times < final_state.lengths, beams, tf.range(self._beam_width))
            split = tf.reshape(steps, tf.concat([tf.shape(beams), [-1]], 0))
            return tf.reshape(tf.gather(split, beams, batch_dims=2), tf.shape(steps))

        ids = gather_tree(outputs.predicted_ids, outputs.parent_ids, longest, self._end_token)
        state = final_state._replace(
            cell_state=tf.nest.map_structure(reordered, final_state.cell_state)
        )
        return FinalBeamSearchDecoderOutput(ids, outputs), state
