"""One piece without the options and the marked statements that are not in use."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tf2migrate.emit.shaking.folding import body_in, folded, function_in
from tf2migrate.emit.shaking.layout import laid_out
from tf2migrate.emit.shaking.pieces import CLASS_LINE, Piece, owner_of, pieces_of
from tf2migrate.emit.shaking.snippet import Edit, Snippet, blocks_in, dedented
from tf2migrate.emit.shaking.uses import ANY_CLASS, Use, mentions, unpacks
from tf2migrate.emit.support_parts import (
    FOREIGN,
    MARKER,
    definition_of,
    global_names,
    load_parts,
    without_markers,
)


@functools.cache
def cut(piece: Piece, constants: frozenset[tuple[str, str]], unmet: frozenset[str]) -> Cut:
    """With these values for its options, and without the statements under these markers."""
    text = piece.as_module(piece.text)
    while marker := next((m for m in MARKER.finditer(text) if m[1] in unmet), None):
        text = _without_marked(Snippet(text), text.count("\n", 0, marker.end()) + 1)
    text, needed = without_markers(text), set[str]()
    if constants or unmet:
        text, needed = folded(text, dict(constants))
    return Cut(piece, Snippet(text), needed)


def _without_marked(code: Snippet, line: int) -> str:
    if code.lines[line - 1].startswith("@"):
        return code.edited([code.replace_rows(range(line - 2, line))])
    for block in blocks_in(code.tree):
        for statement in block:
            if line - 1 in (rows := code.rows([statement])) and statement.lineno >= line:
                if isinstance(statement, ast.If):  # Its `else` stays.
                    marker = code.replace_rows(range(rows.start, statement.lineno - 1))
                    return code.edited([marker, code.replace(statement.test, "False")])
                if isinstance(statement, ast.With):  # Its body stays.
                    body = dedented(code.rows_text(code.rows(statement.body)))
                    return code.edited([code.replace_rows(rows, body)])
                return code.edited([code.remove(statement, block)])
    raise ValueError(f"No statement follows the marker in line {line - 1} of:\n{code.text}")


@dataclass(eq=False)
class Cut:
    piece: Piece
    code: Snippet
    needed: set[str]  # Options that no constant can replace.

    @functools.cached_property
    def parts(self) -> set[str]:
        return load_parts().keys() & global_names(self.code.text)

    @functools.cached_property
    def calls(self) -> dict[ast.Call, Piece]:
        """Those that can mean only one piece, and whose arguments are all in sight."""
        found = (node for node in self.code.nodes if isinstance(node, ast.Call))
        callees = ((call, self._callee(call.func)) for call in found if not unpacks(call))
        return {call: callee for call, callee in callees if callee and callee.function}

    def _callee(self, node: ast.expr) -> Piece | None:
        owner = self.piece.owner
        match node:
            case ast.Name(name) if name in self.parts and not definition_of(name)[1]:
                if made := owner_of(name):
                    return made.member("__init__")
                return pieces_of(load_parts()[name])[0]
            case ast.Attribute(ast.Call(ast.Name("super")), name) if owner and not owner.is_open:
                return owner.lineage[1].member(name) if owner.lineage[1:] else None
            case ast.Attribute(ast.Name(receiver), name):
                if receiver != "self":
                    is_shared = receiver in self.parts and definition_of(receiver)[1]
                    owner = owner_of(receiver) if is_shared else None
                meant = {each.member(name) for each in owner.family} if owner else set()
                return meant.pop() if len(meant) == 1 else None
        return None

    def _is_foreign(self, node: ast.AST) -> bool:
        """Whether it is an attribute of a library's object, like `_step.reset`."""
        match node:
            case ast.Attribute(ast.Name(name)) if name in self.parts:
                return f"\n{name}: contextvars.ContextVar[" in "\n" + load_parts()[name].text()
            case ast.Attribute(ast.Call(ast.Name(name))) if name in self.parts:
                return bool(FOREIGN.search("".join(load_parts()[name].lines)))
        return False

    @functools.cached_property
    def passed(self) -> set[tuple[Piece, str]]:
        """The parameters that it needs, and those to which `calls` give another value."""
        kept = self.piece.owner.kept_options if self.piece.owner else {}
        own = {kept[n[5:]] if n.startswith("self.") else (self.piece, n) for n in self.needed}
        return own | {
            (callee, name)
            for call, callee in self.calls.items()
            for name, value, _ in _arguments(call, callee)
            if name and self.code.source(value) != callee.defaults.get(name)
        }

    @functools.cached_property
    def uses(self) -> set[Use]:
        piece, nodes = self.piece, self.code.nodes
        names = {name: [name] for name in self.parts}
        uses = {Use(name, is_import=True) for name in self.parts}
        if piece.owner:
            siblings = filter(piece.owner.member, global_names(self.code.text))
            uses |= {Use(name, is_open=True, is_member=True) for name in siblings}
            names["cls"] = [owner.node.name for owner in piece.owner.family]
        settled: set[ast.AST] = {call.func for call in self.calls}
        settled.update(filter(self._is_foreign, nodes))
        # With several bases `super()` may mean any of them, so those count as passed around.
        if isinstance(node := self.code.tree.body[0], ast.ClassDef) and len(node.bases) == 1:
            settled.update(node.bases)
        modules = {found.bound for found in piece.imports_for(self.code.text)}
        uses.update(mentions(nodes, names, {}, modules, settled))
        if piece.owner:  # What is left of `super().__init__` has arguments out of sight.
            for use in [use for use in uses if use.name == "__init__"]:
                bases = (owner.node.name for owner in piece.owner.lineage[1:2])
                uses.update(use._replace(name=name, is_member=False) for name in bases)
        uses |= {Use(to.names[0], is_member=True) for to in self.calls.values() if to.owner}
        for use in [use for use in uses if use.name == ANY_CLASS and "type(self)(" in piece.text]:
            uses.remove(use)
            uses.update(use._replace(name=name) for name in names["cls"])
        return uses

    @functools.cached_property
    def unread(self) -> set[str]:
        """The optional parameters that the function has no more use for."""
        body = body_in(self.code.tree) if self.piece.optional else []
        nodes = (node for statement in body for node in ast.walk(statement))
        return self.piece.optional.keys() - {n.id for n in nodes if isinstance(n, ast.Name)}

    def text(self, dropped: Callable[[Piece], frozenset[str]]) -> str:
        """The final text, given the parameters that each piece loses."""
        pieces = dict.fromkeys((self.piece, *self.calls.values()))
        return _finished(self, tuple((piece, dropped(piece)) for piece in pieces))


def _arguments(call: ast.Call, callee: Piece) -> Iterator[tuple[str | None, ast.expr, bool]]:
    """Each with its parameter, and whether it is given by position."""
    for index, value in enumerate(call.args):
        yield callee.positional[index] if index < len(callee.positional) else None, value, True
    yield from ((keyword.arg, keyword.value, False) for keyword in call.keywords)


@functools.cache
def _finished(piece_cut: Cut, losses: tuple[tuple[Piece, frozenset[str]], ...]) -> str:
    piece, code, dropped = piece_cut.piece, piece_cut.code, dict(losses)
    edits = [e for c, to in piece_cut.calls.items() for e in _call_edits(code, c, to, dropped[to])]
    if dropped[piece]:
        edits += _head_edits(code, piece, dropped[piece])
    text = laid_out(code.edited(edits), piece.as_module(piece.text)).removeprefix(CLASS_LINE)
    gap = piece.text[: len(piece.text) - len(piece.text.lstrip("\n"))]
    return "" if text.strip() == "pass" else gap + text


def _call_edits(
    code: Snippet, call: ast.Call, callee: Piece, dropped: frozenset[str]
) -> Iterator[Edit]:
    """Only the text between the arguments changes, since they may have edits of their own."""
    if all(name not in dropped for name, _, _ in _arguments(call, callee)):
        return
    start, joint, has_gap = code.end(call.func), "(", False
    for name, value, by_position in _arguments(call, callee):
        if name in dropped:
            has_gap = not callee.is_private
            continue
        keyword = f"{name}=" if has_gap or not by_position else ""
        yield Edit(start, code.start(value), joint + keyword)
        start, joint = code.end(value), ", "
    yield Edit(start, code.end(call), "()" if joint == "(" else ")")


def _head_edits(code: Snippet, piece: Piece, dropped: frozenset[str]) -> Iterator[Edit]:
    """A later sentence of the docstring that is about a lost parameter goes with it."""
    function = function_in(code.tree)
    assert function and function.returns, f"{piece.label} needs a return type"
    parameters = _parameters(code, function.args, dropped, piece.is_private)
    start = code.start(function) + len(f"def {function.name}")
    yield Edit(start, code.start(function.returns), f"({parameters}) -> ")
    if ast.get_docstring(function):
        about = rf'(?<=\.) [^."\n]*`({"|".join(dropped)})`[^."\n]*\.(?=[ "\n])'
        yield code.replace(function.body[0], re.sub(about, "", code.source(function.body[0])))


def _parameters(code: Snippet, args: ast.arguments, lost: frozenset[str], is_private: bool) -> str:
    """What follows a gap in a public function goes by keyword, so that no position changes."""
    padding = [None] * (len(args.args) - len(args.defaults))
    plain = list(zip(args.args, [*padding, *args.defaults], strict=True))
    named = list(zip(args.kwonlyargs, args.kw_defaults, strict=True))
    if not is_private:
        gap = next((i for i, (arg, _) in enumerate(plain) if arg.arg in lost), len(plain))
        plain, named = plain[:gap], plain[gap:] + named
    before, after = (
        [" = ".join(code.source(n) for n in p if n) for p in pairs if p[0].arg not in lost]
        for pairs in (plain, named)
    )
    star = [f"*{code.source(args.vararg)}"] if args.vararg else ["*"] * bool(after)
    rest = [f"**{code.source(args.kwarg)}"] if args.kwarg else []
    return ", ".join([*before, *star, *after, *rest])
