"""Follows the objects of a class through a program, by the words that may hold them."""

import ast
from collections.abc import Collection, Iterable, Iterator

_Flow = tuple[ast.AST, set[str]]  # A value, and the words that it reaches.


class Holders:
    """`x` and `self.x` are one word, and so are a function and what it returns."""

    def __init__(
        self,
        nodes: Collection[ast.AST],
        mentions: Collection[ast.AST],
        library: Collection[ast.AST],
    ) -> None:
        """`mentions` name the class, and `library` anything of TensorFlow's."""
        self._mentions, self._library, self._words = mentions, library, set[str]()
        flows = list(_flows(nodes, library))
        while new := {w for value, to in flows if self.may_hold(value) for w in to} - self._words:
            self._words |= new

    def may_hold(self, value: ast.AST) -> bool:
        if value in self._library:
            return value in self._mentions
        match value:
            case ast.Name(word) | ast.Attribute(_, word):
                return word in self._words
            case ast.Call(callee) if callee in self._library:
                return callee in self._mentions
            case ast.Call(ast.Attribute(owner, "copy" | "get" | "items" | "pop" | "values")):
                return self.may_hold(owner)
        return any(map(self.may_hold, ast.iter_child_nodes(value)))


def _flows(nodes: Collection[ast.AST], library: Collection[ast.AST]) -> Iterator[_Flow]:
    parameters: dict[str, set[str]] = {}
    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            own = (n.arg for n in ast.walk(node) if isinstance(n, ast.arg) and n.arg != "self")
            parameters.setdefault(node.name, set()).update(own)
    for node in nodes:
        match node:
            case ast.Assign(targets, value):
                yield value, _words(targets)
            case (
                ast.AugAssign(target, _, value)
                | ast.AnnAssign(target, _, ast.expr() as value)
                | ast.NamedExpr(target, value)
                | ast.For(target, value)
                | ast.comprehension(target, value)
                | ast.withitem(value, ast.expr() as target)
            ):
                yield value, _words([target])
            case ast.FunctionDef(name):
                results = (n for n in ast.walk(node) if isinstance(n, ast.Return | ast.Yield))
                yield from ((result, {name}) for result in results)
                yield node.args, parameters[name]
            case ast.ClassDef(name, bases):
                yield from ((base, {name, "self"}) for base in bases)
            case ast.Call(callee, given, named) if callee not in library:
                words = _words([callee])
                to = set().union(*(parameters.get(word, ()) for word in words))
                if isinstance(callee, ast.Attribute) and words.isdisjoint(parameters):
                    to = _words([callee.value])  # As in `items.append(x)`.
                yield from ((argument, to) for argument in (*given, *named))


def _words(targets: Iterable[ast.AST]) -> set[str]:
    found = set()
    for target in targets:
        match target:
            case ast.Name(word) | ast.Attribute(_, word):
                found.add(word)
            case ast.Subscript(inner) | ast.Starred(inner):
                found |= _words([inner])
            case ast.Tuple(items) | ast.List(items):
                found |= _words(items)
    return found
