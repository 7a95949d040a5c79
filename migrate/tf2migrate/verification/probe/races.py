"""Finds ops that read a variable while the same run writes it, and can fix their order.

TF1 runs such a pair in either order, so a port may rightly choose one that this run did not.
"""

from __future__ import annotations

import re
from typing import Any

from .internals import ancestors
from .recorder import Recorder

_WRITER = re.compile(r"(Resource)?(Sparse)?(Apply|Assign|Scatter(Nd)?(Add|Sub|Update|Mul|Div))")


def find(recorder: Recorder, ops: set[Any]) -> list[list[str]]:
    """The names of each reading op and writing op that have no order."""
    ordered = sorted(ops, key=lambda op: op._id)
    writers = [op for op in ordered if _WRITER.match(op.type)]
    bits = {op: 1 << index for index, op in enumerate(writers)}
    sources = {op: [t.op for t in op.inputs] + list(op.control_inputs) for op in ordered}
    earlier, later = dict(bits), dict(bits)  # The writers that run before and after each op.
    for op in ordered:
        for source in sources[op]:
            earlier[op] = earlier.get(op, 0) | earlier.get(source, 0)
    for op in reversed(ordered):
        for source in sources[op]:
            later[source] = later.get(source, 0) | later.get(op, 0)

    writers_of: dict[Any, list[Any]] = {}
    for op in writers:
        writers_of.setdefault(recorder.by_identity.get(id(op.inputs[0])), []).append(op)
    writers_of.pop(None, None)
    races = []
    for op in ordered:
        is_alias = any(id(tensor) in recorder.by_identity for tensor in op.outputs)
        if op._get_control_flow_context() or (is_alias and op.type == "Identity"):
            continue
        for tensor in op.inputs:
            for writer in writers_of.get(recorder.by_identity.get(id(tensor)), []):
                is_ordered = bits[writer] & (earlier.get(op, 0) | later.get(op, 0))
                if not is_ordered and not writer._get_control_flow_context():
                    races.append([op.name, writer.name])
    return races


def restarts(roots: list[Any], ops: set[Any]) -> list[Any]:
    """The fetched initializers of iterators that the same run reads from."""
    starts = [op for op in roots if op.type == "MakeIterator"]
    reads = [op for op in ops if op.type.startswith("IteratorGetNext")] if starts else []
    return [op for op in starts if any(read.inputs[0] is op.inputs[1] for read in reads)]


def impose(graph: Any, pending: list[list[str]]) -> None:
    """Make each [first, second] pair of ops run in that order, once both exist."""
    for pair in list(pending):
        try:
            first, second = map(graph.get_operation_by_name, pair)
        except KeyError:
            continue
        pending.remove(pair)
        if second not in ancestors([first], set()):
            second._add_control_input(first)
