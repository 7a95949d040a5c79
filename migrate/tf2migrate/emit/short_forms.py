"""A block of one line needs no function of its own: `build` can take its callee, or a lambda."""

from __future__ import annotations

import ast
from typing import NamedTuple

from tf2migrate.emit.lines import parsed


class ShortForm(NamedTuple):
    callee: str
    arguments: list[str]

    @property
    def length(self) -> int:
        """Beyond that of a plain call, which is never too long."""
        return len(", ".join([self.callee, *self.arguments])) * self.callee.startswith("lambda")


def short_form(code: str, arguments: dict[str, str], plain: set[str]) -> ShortForm | None:
    """`arguments` has setup's text for each parameter of the code. The `plain` hold no names."""
    tree = parsed(code)
    if isinstance(tree, ast.Call) and _only_forwards(tree, set(arguments), plain):
        parts = (ast.get_source_segment(code, part) or "" for part in (tree.func, *tree.args))
        callee, *given = (arguments.get(text, text) for text in parts)
        return ShortForm(callee, given)
    if not tree or "super()" in code:
        return None
    head = " ".join(filter(None, ["lambda", ", ".join(arguments)]))
    body = f"({code})" if isinstance(tree, ast.Tuple) else code
    return ShortForm(f"{head}: {body}", list(arguments.values()))


def _only_forwards(call: ast.Call, parameters: set[str], plain: set[str]) -> bool:
    callee = list(ast.walk(call.func))
    if call.keywords or any(isinstance(node, ast.Call | ast.Lambda) for node in callee):
        return False
    given = [part.id for part in call.args if isinstance(part, ast.Name)]
    if isinstance(call.func, ast.Name) and call.func.id in plain - set(given):
        parameters = parameters - {call.func.id}
    return (
        all(isinstance(part, ast.Name | ast.Constant) for part in call.args)
        and all(given.count(name) == 1 for name in parameters)
        and parameters.isdisjoint(node.id for node in callee if isinstance(node, ast.Name))
    )
