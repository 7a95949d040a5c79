"""The way up through syntax trees."""

import ast
from collections.abc import Iterator

from tf2migrate.analysis.syntax import blocks
from tf2migrate.source.parsing import Parents


def is_target(node: ast.AST | None) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store)


def first_name(node: ast.AST) -> str:
    """Of a dotted name."""
    return first_name(node.value) if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def last_name(node: ast.AST | None) -> str:
    """Of a name or an attribute."""
    return getattr(node, "id", "") or getattr(node, "attr", "")


def callee_name(node: ast.AST | None) -> str:
    return last_name(node.func) if isinstance(node, ast.Call) else ""


class Tree:
    def __init__(self, parents: Parents) -> None:
        self.parents, self.parent = parents, parents.get

    def ancestry(self, node: ast.AST | None, below: ast.AST | None = None) -> Iterator[ast.AST]:
        """A node and those around it."""
        while node and node is not below:
            yield node
            node = self.parents.get(node)

    def is_inside(self, node: ast.AST, outer: ast.AST | None) -> bool:
        return outer is not None and outer in self.ancestry(node)

    def statement_of(self, node: ast.AST) -> ast.stmt:
        return next(found for found in self.ancestry(node) if isinstance(found, ast.stmt))

    def siblings(self, statement: ast.stmt) -> list[ast.stmt]:
        return next(block for block in blocks(self.parents[statement]) if statement in block)

    def is_elif(self, statement: ast.stmt) -> bool:
        outer = self.parents[statement]
        is_if = isinstance(statement, ast.If)
        return is_if and isinstance(outer, ast.If) and outer.col_offset == statement.col_offset
