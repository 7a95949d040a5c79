"""contrib.seq2seq's decoders, and the helpers that choose each step's inputs."""

import functools
from typing import Any, NamedTuple

import tensorflow as tf

from tf2migrate.support.rnn.rnn import transpose_batch_time
from tf2migrate.support.runtime.memory import _WithMemory, once
from tf2migrate.support.variables.store import store


def _embedder(embedding: Any) -> Any:
    """A function from ids to vectors, given that or a table."""
    return embedding if callable(embedding) else functools.partial(_look_up_rows, embedding)


def _look_up_rows(table: Any, ids: Any) -> Any:
    return tf.nn.embedding_lookup(table, ids)


def _output_width(layer: Any, width: Any) -> Any:
    """How wide a layer's output is for an input of this width."""
    if hasattr(layer, "units"):
        return layer.units
    return int(layer.compute_output_shape(tf.TensorShape([None]).concatenate(width))[-1])


def _draw_classes(logits: Any, seed: int | None) -> Any:
    return tf.random.categorical(logits, 1, tf.int32, seed)[:, 0]


def _draw_choices(chance: Any, count: Any, seed: int | None) -> Any:
    return tf.random.uniform([count], seed=seed) < chance


def _replace_rows(rows: Any, chosen: Any, make: Any) -> Any:
    """`make(indices)` gives the new values of the chosen rows, and sees no others."""
    indices = tf.where(chosen)
    return tf.tensor_scatter_nd_update(rows, indices, make(indices[:, 0]))


class Helper:
    """Defines `initialize`, `sample` and `next_inputs` for a `BasicDecoder`."""

    _batch_size: Any
    _sample_ids_shape: Any = tf.TensorShape([])
    _sample_ids_dtype: Any = tf.int32
    batch_size = property(lambda self: self._batch_size)
    sample_ids_shape = property(lambda self: self._sample_ids_shape)
    sample_ids_dtype = property(lambda self: self._sample_ids_dtype)

    def initialize(self, name: Any = None) -> Any:
        """Which sequences are finished, and the first inputs."""
        raise NotImplementedError

    def sample(self, time: Any, outputs: Any, state: Any, name: Any = None) -> Any:
        """What a step chose."""
        raise NotImplementedError

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: Any = None
    ) -> Any:
        """Which sequences are finished, and the next inputs and state."""
        raise NotImplementedError


class CustomHelper(Helper):
    """A helper made of three functions."""

    def __init__(
        self,
        initialize_fn: Any,
        sample_fn: Any,
        next_inputs_fn: Any,
        sample_ids_shape: Any = None,
        sample_ids_dtype: Any = None,
    ) -> None:
        self._start, self._sample, self._next = initialize_fn, sample_fn, next_inputs_fn
        self._sample_ids_shape = tf.TensorShape(sample_ids_shape or [])
        self._sample_ids_dtype = sample_ids_dtype or tf.int32

    def initialize(self, name: Any = None) -> Any:
        finished, inputs = self._start()
        self._batch_size = tf.size(finished)
        return finished, inputs

    def sample(self, time: Any, outputs: Any, state: Any, name: Any = None) -> Any:
        return self._sample(time=time, outputs=outputs, state=state)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: Any = None
    ) -> Any:
        return self._next(time=time, outputs=outputs, state=state, sample_ids=sample_ids)


class TrainingHelper(Helper):
    """Gives the true sequence."""

    def __init__(
        self, inputs: Any, sequence_length: Any, time_major: bool = False, name: Any = None
    ) -> None:
        self._inputs = inputs = tf.convert_to_tensor(inputs)
        steps = inputs if time_major else transpose_batch_time(inputs)
        array = tf.TensorArray(steps.dtype, tf.shape(steps)[0], element_shape=steps.shape[1:])
        self._input_tas, self._zero_inputs = array.unstack(steps), tf.zeros_like(steps[0])
        self._sequence_length = tf.convert_to_tensor(sequence_length)
        self._batch_size = tf.size(sequence_length)

    inputs = property(lambda self: self._inputs)
    sequence_length = property(lambda self: self._sequence_length)

    def _at(self, time: Any) -> Any:
        finished = tf.cast(self._sequence_length, tf.int32) <= time
        over = tf.reduce_all(finished)
        return finished, tf.cond(
            over, lambda: self._zero_inputs, lambda: self._input_tas.read(time)
        )

    def initialize(self, name: Any = None) -> Any:
        return self._at(0)

    def sample(self, time: Any, outputs: Any, state: Any = None, name: Any = None) -> Any:
        return tf.argmax(outputs, -1, tf.int32)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: Any = None
    ) -> Any:
        finished, truth = self._at(time + 1)
        return finished, self._instead(finished, truth, outputs, sample_ids), state

    def _instead(self, finished: Any, truth: Any, outputs: Any, sample_ids: Any) -> Any:
        return truth


class ScheduledEmbeddingTrainingHelper(TrainingHelper):
    """By chance gives the embedding of a sampled output instead. The other samples are -1."""

    def __init__(
        self,
        inputs: Any,
        sequence_length: Any,
        embedding: Any,
        sampling_probability: Any,
        time_major: bool = False,
        seed: int | None = None,
        scheduling_seed: int | None = None,
        name: Any = None,
    ) -> None:
        super().__init__(inputs, sequence_length, time_major)
        self._embedding_fn, self._sampling_probability = _embedder(embedding), sampling_probability
        self._seed, self._scheduling_seed = seed, scheduling_seed

    def sample(self, time: Any, outputs: Any, state: Any = None, name: Any = None) -> Any:
        chosen = _draw_choices(self._sampling_probability, self.batch_size, self._scheduling_seed)
        return tf.where(chosen, _draw_classes(outputs, self._seed), -1)

    def _instead(self, finished: Any, truth: Any, outputs: Any, sample_ids: Any) -> Any:
        def embed(rows: Any) -> Any:
            return self._embedding_fn(tf.gather(sample_ids, rows))

        return _replace_rows(truth, (sample_ids >= 0) & ~tf.reduce_all(finished), embed)


class ScheduledOutputTrainingHelper(TrainingHelper):
    """By chance gives the step's own output instead."""

    def __init__(
        self,
        inputs: Any,
        sequence_length: Any,
        sampling_probability: Any,
        time_major: bool = False,
        seed: int | None = None,
        next_inputs_fn: Any = None,
        auxiliary_inputs: Any = None,
        name: Any = None,
    ) -> None:
        whole = inputs if auxiliary_inputs is None else tf.concat([inputs, auxiliary_inputs], -1)
        super().__init__(whole, sequence_length, time_major)
        self._sampling_probability, self._seed = sampling_probability, seed
        self._next_inputs_fn, self._width = next_inputs_fn or tf.identity, tf.shape(inputs)[-1]

    def sample(self, time: Any, outputs: Any, state: Any = None, name: Any = None) -> Any:
        chosen = _draw_choices(self._sampling_probability, self.batch_size, self._seed)
        return tf.cast(chosen, tf.int32)

    def _instead(self, finished: Any, truth: Any, outputs: Any, sample_ids: Any) -> Any:
        def own(rows: Any) -> Any:
            auxiliary = tf.gather(truth, rows)[..., self._width :]
            return tf.concat([self._next_inputs_fn(tf.gather(outputs, rows)), auxiliary], -1)

        chosen = (sample_ids > 0) & ~tf.reduce_all(finished)
        return tf.cond(
            tf.reduce_any(chosen), lambda: _replace_rows(truth, chosen, own), lambda: truth
        )


class InferenceHelper(Helper):
    """Makes each step's inputs from what the step before chose."""

    def __init__(
        self,
        sample_fn: Any,
        sample_shape: Any,
        sample_dtype: Any,
        start_inputs: Any,
        end_fn: Any,
        next_inputs_fn: Any = None,
    ) -> None:
        self._sample_fn, self._end_fn = sample_fn, end_fn
        self._sample_ids_shape, self._sample_ids_dtype = tf.TensorShape(sample_shape), sample_dtype
        self._start_inputs = tf.convert_to_tensor(start_inputs)
        self._next_inputs_fn = next_inputs_fn or tf.identity
        self._batch_size = tf.shape(start_inputs)[0]

    def initialize(self, name: Any = None) -> Any:
        return tf.zeros([self._batch_size], tf.bool), self._start_inputs

    def sample(self, time: Any, outputs: Any, state: Any, name: Any = None) -> Any:
        return self._sample_fn(outputs)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: Any = None
    ) -> Any:
        return self._end_fn(sample_ids), self._next_inputs_fn(sample_ids), state


class GreedyEmbeddingHelper(InferenceHelper):
    """Gives the embedding of the likeliest output."""

    def __init__(self, embedding: Any, start_tokens: Any, end_token: Any) -> None:
        self._embedding_fn = embed = _embedder(embedding)
        self._start_tokens = tf.convert_to_tensor(start_tokens, tf.int32)
        self._end_token = end = tf.convert_to_tensor(end_token, tf.int32)
        start = embed(self._start_tokens)
        super().__init__(self._choose, [], tf.int32, start, lambda ids: tf.equal(ids, end), embed)
        self._batch_size = tf.size(start_tokens)

    def _choose(self, logits: Any) -> Any:
        return tf.argmax(logits, -1, tf.int32)


class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    """Gives the embedding of a sampled output."""

    def __init__(
        self,
        embedding: Any,
        start_tokens: Any,
        end_token: Any,
        softmax_temperature: Any = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(embedding, start_tokens, end_token)
        self._softmax_temperature, self._seed = softmax_temperature, seed

    def _choose(self, logits: Any) -> Any:
        heat = self._softmax_temperature
        return _draw_classes(logits if heat is None else logits / heat, self._seed)


class Decoder:
    """Defines `initialize`, `step` and its sizes, for `dynamic_decode`."""

    batch_size: Any = None
    output_size: Any = None
    output_dtype: Any = None
    tracks_own_finished = False

    def initialize(self, name: Any = None) -> Any:
        """Which sequences are finished, and the first inputs and state."""
        raise NotImplementedError

    def step(self, time: Any, inputs: Any, state: Any, name: Any = None) -> Any:
        """The outputs, the next state and inputs, and which sequences are finished."""
        raise NotImplementedError

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Any) -> Any:
        return outputs, final_state


class BasicDecoderOutput(NamedTuple):
    rnn_output: Any
    sample_id: Any


class BasicDecoder(Decoder):
    """Runs a cell on the inputs that a helper chooses."""

    def __init__(
        self, cell: Any, helper: Any, initial_state: Any, output_layer: Any = None
    ) -> None:
        self._cell, self._helper = cell, helper
        self._initial_state, self._output_layer = initial_state, output_layer

    batch_size = property(lambda self: self._helper.batch_size)

    def _rnn_output_size(self) -> Any:
        if self._output_layer is None:
            return self._cell.output_size
        return _output_width(self._output_layer, self._cell.output_size)

    @property
    def output_size(self) -> Any:
        return BasicDecoderOutput(self._rnn_output_size(), self._helper.sample_ids_shape)

    @property
    def output_dtype(self) -> Any:
        dtype = tf.nest.flatten(self._initial_state)[0].dtype
        types = tf.nest.map_structure(lambda _: dtype, self._rnn_output_size())
        return BasicDecoderOutput(types, self._helper.sample_ids_dtype)

    def initialize(self, name: Any = None) -> Any:
        return *self._helper.initialize(), self._initial_state

    def step(self, time: Any, inputs: Any, state: Any, name: Any = None) -> Any:
        outputs, state = self._cell(inputs, state)
        outputs = outputs if self._output_layer is None else self._output_layer(outputs)
        moment = {"time": time, "outputs": outputs, "state": state}
        ids = self._helper.sample(**moment)
        finished, inputs, state = self._helper.next_inputs(**moment, sample_ids=ids)
        return BasicDecoderOutput(outputs, ids), state, inputs, finished


def _unless_finished(finished: Any, new: Any, old: Any) -> Any:
    if isinstance(new, tf.TensorArray) or not old.shape.rank:
        return new
    return tf.where(finished[(..., *[None] * (old.shape.rank - finished.shape.rank))], old, new)


def _shaped_like(new: Any, old: Any) -> Any:
    """A loop's variables must keep their static shapes."""
    return new if isinstance(new, tf.TensorArray) else tf.ensure_shape(new, old.shape)


def dynamic_decode(
    decoder: Any,
    output_time_major: bool = False,
    impute_finished: bool = False,
    maximum_iterations: Any = None,
    parallel_iterations: int = 32,
    swap_memory: bool = False,
    scope: Any = None,
) -> Any:
    """Run until every sequence is finished; return the outputs, the last state and the lengths."""

    each = tf.nest.map_structure
    # However often the loop's body runs, only its first run may create variables.
    remembering = once(lambda: _WithMemory(lambda step: step()))

    def new_array(size: Any, dtype: Any) -> Any:
        batch = tf.get_static_value(tf.convert_to_tensor(decoder.batch_size))
        shape = None if tf.is_tensor(size) else tf.TensorShape([batch]).concatenate(size)
        return tf.TensorArray(dtype, 0, dynamic_size=True, element_shape=shape)

    def advance(time: Any, arrays: Any, old: Any, inputs: Any, finished: Any, lengths: Any) -> Any:
        outputs, state, following, ended = remembering(lambda: decoder.step(time, inputs, old))
        if impute_finished:
            outputs = each(lambda x: _unless_finished(finished, x, tf.zeros_like(x)), outputs)
            state = each(functools.partial(_unless_finished, finished), state, old)
        arrays = each(lambda array, x: array.write(time, x), arrays, outputs)
        ended = ended if decoder.tracks_own_finished else ended | finished
        carried = state, following, ended, tf.where(finished, lengths, time + 1)
        before = old, inputs, finished, lengths
        return time + 1, arrays, *each(_shaped_like, carried, before, check_types=False)

    with store.variable_scope(scope, "decoder"):
        finished, inputs, state = each(
            lambda x: x if isinstance(x, tf.TensorArray) else tf.convert_to_tensor(x),
            decoder.initialize(),
        )
        arrays = each(new_array, decoder.output_size, decoder.output_dtype)
        _, arrays, state, _, _, lengths = tf.while_loop(
            lambda *carried: ~tf.reduce_all(carried[4]),
            advance,
            (tf.constant(0), arrays, state, inputs, finished, tf.zeros_like(finished, tf.int32)),
            parallel_iterations=parallel_iterations,
            swap_memory=swap_memory,
            maximum_iterations=maximum_iterations,
        )
        outputs, state = decoder.finalize(each(lambda a: a.stack(), arrays), state, lengths)
    return (
        outputs if output_time_major else each(transpose_batch_time, outputs),
        state,
        lengths,
    )
