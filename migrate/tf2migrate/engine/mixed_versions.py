"""Decides whether plain `tf` is TF1's in a program that has signs of both versions.

It is if the program comes to a name that only TF1 has. The analysis needs the answer from its
start, so the text gives it, and the trace must then agree.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tf2migrate.analysis.syntax import own_nodes
from tf2migrate.analysis.trace import Refusal, Trace
from tf2migrate.source import SourceFile


class Use(NamedTuple):
    """A name under plain `tf` that only TF1 has."""

    source: SourceFile
    node: ast.AST

    def around(self) -> Iterator[ast.AST]:
        node: ast.AST | None = self.node
        while node:
            yield node
            node = self.source.parents.get(node)

    def is_under_version_test(self) -> bool:
        tests = (node.test for node in self.around() if isinstance(node, ast.If | ast.IfExp))
        return any("version" in ast.unparse(test).lower() for test in tests)


def may_reach(sources: Sequence[SourceFile], uses: Sequence[Use]) -> bool:
    """Whether modules lead to one of `uses`, if each name that they mention is called."""
    unnamed: dict[str, list[ast.AST]] = defaultdict(list)
    for source in sources:
        for function in source.nodes(ast.FunctionDef):
            owner = getattr(source.parents[function], "name", "")
            name = owner if function.name.endswith("__") else function.name
            unnamed[name] += ast.iter_child_nodes(function)
    waiting: list[ast.AST] = [source.tree for source in sources]
    wanted = {use.node for use in uses}
    while waiting:
        for node in own_nodes([waiting.pop()]):
            if node in wanted:
                return True
            waiting += unnamed.pop(getattr(node, "id", None) or getattr(node, "attr", ""), ())
            if isinstance(node, ast.ClassDef | ast.Lambda):
                waiting += ast.iter_child_nodes(node)
    return False


def check_agrees(uses: Sequence[Use], is_tf1: bool, trace: Trace) -> None:
    if not uses:
        return
    executed = {action.statement for action in trace.actions}
    statements = (next(n for n in use.around() if isinstance(n, ast.stmt)) for use in uses)
    reached = [use for use, place in zip(uses, statements, strict=True) if place in executed]
    if bool(reached) is not is_tf1:
        source, node = (reached or uses)[0]
        raise Refusal(
            source.span(node),
            "Only TF1 has this name, yet the program also has signs of TF2, so what its plain `tf` "
            "means is open. Write `tf.compat.v1` here if it is for TF2, or else take those out.",
            "either-version",
        )
