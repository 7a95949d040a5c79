"""Finds the ops on constants and variables that setup must not compute at once.

TF1 computed an op only for a run that needed it, so it could not fail, or read a file, earlier.
"""

from __future__ import annotations

import ast

from tf2migrate.analysis.graph import Node, Role, Trait, ancestors, nodes_in
from tf2migrate.analysis.trace import Run, Trace

_READING_FILES = ("read_file", "matching_files")
# They check values. A wrong shape or type failed already while TF1 built the graph.
_CHECKING = """
    bincount cholesky decode_ embedding_lookup FloorDiv floordiv gather inv matrix_inverse Mod mod
    parse_ scatter_nd segment_ self_adjoint_eig solve sparse_softmax sparse_to_dense to_number
""".split()


def waiting_for_runs(trace: Trace) -> set[Node]:
    fallible = [node for node in trace.nodes if _may_fail(node) and not node.is_traced]
    if not fallible:
        return set()
    in_setup = [start for node in trace.nodes for start in node.initial]
    for call in trace.calls:
        if not call.name.startswith(("Session.", "Tensor.")) and not nodes_in(call.result):
            in_setup += (node for given in call.arguments for node in nodes_in(given.value))
    kept = ancestors(in_setup)
    fallible = [n for n in fallible if n not in kept and not any(map(_is_input, ancestors([n])))]
    needs = [(run, ancestors(nodes_in(run.fetches))) for run in trace.runs] if fallible else []
    return {
        node
        for node in fallible
        if node.symbol.endswith(_READING_FILES)
        or not any(node in needed and _is_sure(run, node) for run, needed in needs)
    }


def looks_up_literal(node: Node) -> bool:
    """A step would not prune a look-up in a variable, so its function cannot be run whole."""
    indices = node.call.arguments[1:2] if node.call and node.has(Trait.GATHERS) else ()
    parts = [part for given in indices if given.node for part in ast.walk(given.node)]
    return bool(parts) and not any(isinstance(part, ast.Name) for part in parts)


def _may_fail(node: Node) -> bool:
    last = node.symbol.rpartition(".")[2]
    return node.role is Role.TENSOR and any(word in last for word in (*_READING_FILES, *_CHECKING))


def _is_input(node: Node) -> bool:
    is_state = node.has(Trait.VARYING) and node.role is not Role.VARIABLE
    return is_state or node.role is Role.PLACEHOLDER


def _is_sure(run: Run, node: Node) -> bool:
    """Whether an error of the op would have ended the program at this run."""
    around = set(run.site.action.chain()) - set(node.site.action.chain())
    return not any(isinstance(action.statement, ast.If | ast.Try) for action in around)
