"""A block of one line needs no function of its own: `build` can take its callee, or a lambda."""

from __future__ import annotations

import ast
from typing import NamedTuple


class ShortForm(NamedTuple):
    callee: str
    arguments: list[str]

    @property
    def length(self) -> int:
        """Beyond that of a plain call, which is never too long."""
        return len(", ".join([self.callee, *self.arguments])) * self.callee.startswith("lambda")


def short_form(code: str, arguments: dict[str, str]) -> ShortForm | None:
    """`arguments` has the text that setup gives for each of the code's parameters."""
    try:
        tree = ast.parse(code, mode="eval").body
    except SyntaxError:
        return None
    if isinstance(tree, ast.Call) and _only_forwards(tree, set(arguments)):
        callee, *given = (ast.get_source_segment(code, p) or "" for p in (tree.func, *tree.args))
        return ShortForm(callee, [arguments.get(text, text) for text in given])
    if "super()" in code:
        return None
    head = " ".join(filter(None, ["lambda", ", ".join(arguments)]))
    body = f"({code})" if isinstance(tree, ast.Tuple) else code
    return ShortForm(f"{head}: {body}", list(arguments.values()))


def _only_forwards(call: ast.Call, parameters: set[str]) -> bool:
    callee = list(ast.walk(call.func))
    if call.keywords or any(isinstance(node, ast.Call | ast.Lambda) for node in callee):
        return False
    given = {part.id for part in call.args if isinstance(part, ast.Name)}
    return (
        all(isinstance(part, ast.Name | ast.Constant) for part in call.args)
        and parameters <= given
        and parameters.isdisjoint(node.id for node in callee if isinstance(node, ast.Name))
    )
