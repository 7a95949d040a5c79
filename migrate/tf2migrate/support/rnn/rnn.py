"""Runs a recurrent cell over sequences."""

from typing import Any

import tensorflow as tf

from tf2migrate.support.runtime.memory import _WithMemory, once
from tf2migrate.support.variables.store import store


def _first_state(cell: Any, given: Any, step_input: Any, axis: int, dtype: Any) -> Any:
    """The state that was given, or else the cell's own for the batch along `axis`."""
    if given is not None:
        return tf.nest.map_structure(tf.convert_to_tensor, given)
    if dtype is None:
        raise ValueError("without an initial_state, a dtype is needed")
    first = tf.nest.flatten(step_input)[0]
    batch_size = first.shape[axis] or tf.shape(first)[axis]
    if hasattr(cell, "get_initial_state"):
        return cell.get_initial_state(inputs=None, batch_size=batch_size, dtype=dtype)
    return cell.zero_state(batch_size, dtype)


def _hold_finished(time: Any, lengths: Any, state: Any, result: Any) -> Any:
    """A cell's `result`, but with zero outputs and the old `state` for finished sequences."""
    running = time < tf.cast(lengths, tf.int32)

    def choose(new: Any, old: Any) -> Any:
        if new.shape.rank == 0:
            return new
        rows = tf.reshape(running, [-1] + [1] * (new.shape.rank - 1))
        return tf.ensure_shape(tf.where(rows, new, old), new.shape)

    output = tf.nest.map_structure(lambda new: choose(new, tf.zeros_like(new)), result[0])
    return output, tf.nest.map_structure(choose, result[1], state)


def _swap_batch_and_time(values: Any) -> Any:
    """Exchange the first two axes of each tensor."""
    return tf.nest.map_structure(lambda x: tf.transpose(x, [1, 0, *range(2, len(x.shape))]), values)


def dynamic_rnn(
    cell: Any,
    inputs: Any,
    sequence_length: Any = None,
    initial_state: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[Any, Any]:
    """Run `cell` in a loop over [batch, time, ...]; return all outputs and the last state."""
    each = tf.nest.map_structure
    inputs = each(tf.convert_to_tensor, inputs)
    inputs = inputs if time_major else _swap_batch_and_time(inputs)
    first = tf.nest.flatten(inputs)[0]
    steps = last = tf.shape(first)[0]
    if sequence_length is not None:
        last = tf.clip_by_value(tf.cast(tf.reduce_max(sequence_length), tf.int32), 1, steps)
    slices = each(
        lambda x: tf.TensorArray(x.dtype, steps, element_shape=x.shape[1:]).unstack(x), inputs
    )
    # However often the loop's body runs, only its first run may create variables.
    remembering = once(lambda: _WithMemory(lambda step: step()))

    def advance(time: Any, outputs: Any, flat_state: Any) -> Any:
        old = tf.nest.pack_sequence_as(state, flat_state)
        result = remembering(lambda: cell(each(lambda x: x.read(time), slices), old))
        if sequence_length is not None:
            result = _hold_finished(time, sequence_length, old, result)
        output, new = map(tf.nest.flatten, result)
        outputs = [array.write(time, x) for array, x in zip(outputs, output, strict=True)]
        return (
            time + 1,
            outputs,
            each(lambda x, was: tf.ensure_shape(x, was.shape), new, flat_state),
        )

    with store.variable_scope(scope or "rnn"):
        state = _first_state(cell, initial_state, inputs, 1, dtype)
        dtype = dtype or tf.nest.flatten(state)[0].dtype
        shapes = [first.shape[1:2].concatenate(size) for size in tf.nest.flatten(cell.output_size)]
        empty = [tf.TensorArray(dtype, steps, element_shape=shape) for shape in shapes]
        start = tf.constant(0), empty, tf.nest.flatten(state)
        _, arrays, final = tf.while_loop(lambda time, *_: time < last, advance, start)
    stacked = [tf.ensure_shape(a.stack(), first.shape[:1] + a.element_shape) for a in arrays]
    outputs = tf.nest.pack_sequence_as(cell.output_size, stacked)
    outputs = outputs if time_major else _swap_batch_and_time(outputs)
    return outputs, tf.nest.pack_sequence_as(state, final)


def static_rnn(
    cell: Any,
    inputs: Any,
    initial_state: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    """Run `cell` on a list of time steps; return the list of outputs and the last state."""
    outputs = []
    with store.variable_scope(scope or "rnn") as inside:
        state = _first_state(cell, initial_state, inputs[0], 0, dtype)
        for time, step_input in enumerate(inputs):
            result = cell(step_input, state)
            if sequence_length is not None:
                result = _hold_finished(time, sequence_length, state, result)
            output, state = result
            outputs.append(output)
            inside.reuse_variables()
    return outputs, state


def _backwards(values: Any, lengths: Any, time_axis: int) -> Any:
    """Reverse each sequence within its length."""
    if lengths is None:
        return tf.nest.map_structure(lambda x: tf.reverse(x, [time_axis]), values)
    lengths = tf.cast(lengths, tf.int64)
    return tf.nest.map_structure(
        lambda x: tf.reverse_sequence(x, lengths, time_axis, 1 - time_axis), values
    )


def bidirectional_dynamic_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Any,
    sequence_length: Any = None,
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[Any, Any]:
    """`dynamic_rnn` both ways; return the pair of outputs and the pair of last states."""

    def run(name: str, cell: Any, x: Any, state: Any) -> tuple[Any, Any]:
        with store.variable_scope(name) as own:
            return dynamic_rnn(cell, x, sequence_length, state, dtype, None, False, time_major, own)

    reversal = sequence_length, 0 if time_major else 1
    with store.variable_scope(scope or "bidirectional_rnn"):
        forward, state_fw = run("fw", cell_fw, inputs, initial_state_fw)
        backward, state_bw = run("bw", cell_bw, _backwards(inputs, *reversal), initial_state_bw)
    return (forward, _backwards(backward, *reversal)), (state_fw, state_bw)


def stack_bidirectional_dynamic_rnn(
    cells_fw: Any,
    cells_bw: Any,
    inputs: Any,
    initial_states_fw: Any = None,
    initial_states_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    parallel_iterations: int | None = None,
    time_major: bool = False,
    scope: Any = None,
    swap_memory: bool = False,
) -> tuple[Any, Any, Any]:
    """Layers that each read both directions of the one below; return outputs and last states."""
    finals = []
    with store.variable_scope(scope or "stack_bidirectional_rnn"):
        for depth, (fw, bw) in enumerate(zip(cells_fw, cells_bw, strict=True)):
            start_fw = initial_states_fw[depth] if initial_states_fw else None
            start_bw = initial_states_bw[depth] if initial_states_bw else None
            with store.variable_scope(f"cell_{depth}"):
                both, states = bidirectional_dynamic_rnn(
                    fw,
                    bw,
                    inputs,
                    sequence_length,
                    start_fw,
                    start_bw,
                    dtype,
                    None,
                    False,
                    time_major,
                )
            inputs = tf.concat(both, 2)
            finals.append(states)
    states_fw, states_bw = zip(*finals, strict=True)
    return inputs, states_fw, states_bw


def static_bidirectional_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Any,
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[list[Any], Any, Any]:
    """`static_rnn` both ways; return the joined outputs and both last states."""

    def run(name: str, cell: Any, steps: Any, state: Any) -> tuple[Any, Any]:
        with store.variable_scope(name) as own:
            return static_rnn(cell, steps, state, dtype, sequence_length, own)

    def reverse(steps: Any) -> Any:
        return tf.unstack(_backwards(tf.stack(steps), sequence_length, 0), len(steps))

    with store.variable_scope(scope or "bidirectional_rnn"):
        forward, state_fw = run("fw", cell_fw, inputs, initial_state_fw)
        backward, state_bw = run("bw", cell_bw, reverse(inputs), initial_state_bw)
    outputs = [tf.concat(pair, 1) for pair in zip(forward, reverse(backward), strict=True)]
    return outputs, state_fw, state_bw


def stack_bidirectional_rnn(
    cells_fw: Any,
    cells_bw: Any,
    inputs: Any,
    initial_states_fw: Any = None,
    initial_states_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    """`stack_bidirectional_dynamic_rnn` for a list of steps."""
    finals = []
    with store.variable_scope(scope or "stack_bidirectional_rnn"):
        for depth, cells in enumerate(zip(cells_fw, cells_bw, strict=True)):
            start_fw = initial_states_fw[depth] if initial_states_fw else None
            start_bw = initial_states_bw[depth] if initial_states_bw else None
            with store.variable_scope(f"cell_{depth}") as own:
                inputs, *states = static_bidirectional_rnn(
                    *cells, inputs, start_fw, start_bw, dtype, sequence_length, own
                )
            finals.append(states)
    states_fw, states_bw = zip(*finals, strict=True)
    return inputs, states_fw, states_bw


def rnn_decoder(
    decoder_inputs: Any, initial_state: Any, cell: Any, loop_function: Any = None, scope: Any = None
) -> tuple[list[Any], Any]:
    """Run `cell` on a list of steps; `loop_function(output, i)` makes each input but the first."""
    outputs: list[Any] = []
    state = initial_state
    with store.variable_scope(scope or "rnn_decoder") as inside:
        for time, step_input in enumerate(decoder_inputs):
            if loop_function and outputs:
                with store.variable_scope("loop_function", reuse=True):
                    step_input = loop_function(outputs[-1], time)
            output, state = cell(step_input, state)
            outputs.append(output)
            inside.reuse_variables()
    return outputs, state


def transpose_batch_time(x: Any) -> Any:
    """Exchange the first two axes, if there are two."""
    x = tf.convert_to_tensor(x)
    return x if x.shape.rank < 2 else _swap_batch_and_time(x)


def raw_rnn(
    cell: Any,
    loop_fn: Any,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    """Run `cell` until `loop_fn(time, output, state, loop_state)` has finished every example.

    Gives the emitted outputs in TensorArrays, the last state, and the last loop state.
    """
    each = tf.nest.map_structure
    remembering = once(lambda: _WithMemory(lambda step: step()))

    def turn(time: Any, inputs: Any, state: Any, kept: Any) -> Any:
        output, state = cell(inputs, state)
        return loop_fn(time + 1, output, state, kept)

    def advance(time: Any, done: Any, inputs: Any, arrays: Any, state: Any, kept: Any) -> Any:
        results = remembering(lambda: turn(time, inputs, state, kept))
        ended, new_inputs, new_state, emitted, new_kept = results

        def held(old: Any, new: Any) -> Any:
            if isinstance(old, tf.TensorArray) or old.shape.rank == 0:
                return new
            rows = tf.reshape(done, [-1] + [1] * (old.shape.rank - 1))
            return tf.ensure_shape(tf.where(rows, old, new), old.shape)

        emitted = [held(tf.zeros_like(x), x) for x in tf.nest.flatten(emitted)]
        return (
            time + 1,
            tf.ensure_shape(tf.logical_or(done, ended), done.shape),
            each(lambda was, x: tf.ensure_shape(x, was.shape), inputs, new_inputs),
            [array.write(time, x) for array, x in zip(arrays, emitted, strict=True)],
            each(held, state, new_state),
            kept if new_kept is None else new_kept,
        )

    with store.variable_scope(scope or "rnn"):
        done, inputs, state, emitted, kept = loop_fn(tf.constant(0), None, None, None)
        done, inputs = tf.convert_to_tensor(done), each(tf.convert_to_tensor, inputs)
        state = each(lambda x: x if isinstance(x, tf.TensorArray) else tf.identity(x), state)
        layout = cell.output_size if emitted is None else emitted
        usual = tf.nest.flatten(state)[0].dtype
        empty = [
            tf.TensorArray(getattr(part, "dtype", usual), 0, dynamic_size=True)
            for part in tf.nest.flatten(layout)
        ]
        start = tf.constant(0), done, inputs, empty, state, tf.constant(0) if kept is None else kept
        *_, arrays, state, last = tf.while_loop(
            lambda _, done, *rest: ~tf.reduce_all(done), advance, start
        )
    return tf.nest.pack_sequence_as(layout, arrays), state, None if kept is None else last
