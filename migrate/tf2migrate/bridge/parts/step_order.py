"""Settles the race between raising a step counter and reading it, as converted programs do."""

from typing import Any

import tensorflow as tf

from tf2migrate.bridge.parts.namespaces import once_per_process, private, wrap


def _plain_reads(variable: Any) -> list[Any]:
    """The ops so far that read a counter, need nothing else and cannot fail."""
    reads = []
    for op in variable.consumers():
        is_free = all(given is variable or given.op.type == "Const" for given in op.inputs)
        if not is_free or op.control_inputs or op._get_control_flow_context():
            continue
        if op.type == "Identity":
            reads += _plain_reads(op.outputs[0])
        elif op.type.startswith(("ReadVariableOp", "Cast", "Add", "Sub", "Less", "Greater")):
            reads.append(op)
    return reads


def _raise_after_reads(original: Any, *args: Any, **kwargs: Any) -> Any:
    """TF1 left it to chance whether a schedule saw a step that the same run raised."""
    if len(args) < 2 or tf.executing_eagerly() or tf.inside_function():
        return original(*args, **kwargs)
    variable, value = getattr(args[0], "_variable", args[0]), args[1]
    kind = value if variable.dtype == tf.resource else variable
    is_counter = tf.is_symbolic_tensor(kind) and kind.dtype.is_integer and kind.shape.rank == 0
    reads = _plain_reads(variable) if is_counter else []
    if "add" not in original.__name__:  # It may give the variable its first value.
        sources = value.op.inputs if tf.is_symbolic_tensor(value) else ()
        reads = reads if any(op in reads for t in sources for op in (t.op, value.op)) else []
    if not reads:
        return original(*args, **kwargs)
    with tf.control_dependencies(reads):
        return original(*args, **kwargs)


@once_per_process
def _order_steps() -> None:
    for name in ("assign", "assign_add"):
        wrap(private("ops.gen_state_ops"), name)(_raise_after_reads)
        wrap(private("ops.gen_resource_variable_ops"), f"{name}_variable_op")(_raise_after_reads)


_order_steps()
