"""Renders a syntax tree from its own source text, with edits. What is not edited keeps its bytes.

Statements are rendered as lines at indentation zero, so that they can move between blocks.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from tf2migrate.analysis.syntax import blocks
from tf2migrate.analysis.trace import Refusal
from tf2migrate.emit.lines import (
    Lines,
    as_written,
    dedented,
    hide_string_breaks,
    indented,
    is_blank,
    is_code,
    origins_of,
    parsed,
    realigned,
    settle_gaps,
    with_origin,
)
from tf2migrate.plan.tree import Tree
from tf2migrate.source import SourceFile
from tf2migrate.source.parsing import children

_ABOUT_SESSIONS = re.compile(r"\b(sess(ion)?s?|init\w*|launch\w*)\b|会话|初始化", re.IGNORECASE)
_SESSION_WORDS = re.compile(
    r"(\W|\b(creat\w*|start\w*|open\w*|clos\w*|launch\w*|init\w*|run|set|up|an?|the|new|all|global"
    r"|graph|tf|tensorflow|sess(ion)?|variables|op(eration)?|to|and|config\w*)\b)+",
    re.IGNORECASE,
)


@dataclass
class View:
    """One way to render: a statement can read differently in setup and in a step."""

    overlay: dict[ast.AST, str] = field(default_factory=dict)
    hidden: Set[ast.stmt] = frozenset()
    idle_targets: Set[ast.AST] = frozenset()
    inputs: dict[str, str] = field(default_factory=dict)  # What rules asked for, by name.
    statements: dict[ast.stmt, Lines] = field(default_factory=dict)  # In place of the author's.
    is_setup: bool = False
    renamed: dict[ast.AST, str] = field(default_factory=dict)  # Unlike `overlay`, keeps wrappers.
    has_origins: bool = True  # Not in blocks and steps, whose text is never analysed.

    def drops_targets(self, statement: ast.Assign) -> bool:
        return self.idle_targets >= set(statement.targets)

    def marked(self, statement: ast.stmt, lines: Lines) -> Lines:
        return with_origin(statement, lines) if self.has_origins else lines


class Clause(NamedTuple):
    """Of a compound statement. One without a head is a whole `elif`."""

    head: Lines
    body: Lines
    step: str  # The body's indentation.
    is_inline: bool = False  # The body follows the colon.

    @property
    def is_empty(self) -> bool:
        return not any(map(is_code, self.body))

    def lines(self) -> Lines:
        if self.is_inline:
            return [*self.head[:-1], self.head[-1] + self.body[0]]
        filler = ["pass"] if self.head and self.is_empty else []
        return self.head + indented(self.body + filler, self.step)


class Text(Tree):
    def __init__(self, source: SourceFile) -> None:
        super().__init__(source.parents)
        self.source, self.indent = source, source.indent
        self.expressions: dict[ast.AST, Callable[[View], str]] = {}
        self.wrappers: dict[ast.AST, list[str]] = {}  # From the inside out.
        self.statements: dict[ast.stmt, Callable[[View], Lines]] = {}
        self.before: dict[ast.stmt, list[Callable[[], Lines]]] = {}
        self.after: dict[ast.stmt, list[Callable[[], Lines]]] = {}
        self.dropped_items: set[ast.withitem] = set()
        self.wrapped: dict[ast.stmt, list[tuple[ast.stmt, str]]] = {}  # First: (last, header).
        self.prefixed: dict[ast.stmt, list[Callable[[View], str]]] = {}
        self.acting_headers: set[ast.stmt] = set()  # Blocks that stay even when emptied.
        self.obsolete: set[ast.stmt] = set()  # They only served sessions, as may their comments.
        self.idled: set[ast.stmt] = set()  # A comment that speaks only of sessions goes here.
        self.edited: set[ast.AST] = set()
        self.setup = View(is_setup=True)
        self.everywhere: dict[ast.AST, str] = {}  # Renamed in every view.
        self.block_roots: set[ast.expr] = set()  # Expressions that move into functions,
        self.stand_ins: dict[ast.AST, Callable[[], str]] = {}  # what takes their place,
        self.around_stand_ins: dict[ast.AST, str] = {}  # what goes around that,
        self.preludes: dict[ast.AST, Callable[[View], Lines]] = {}  # and what goes before them.
        self._rendered = ""
        self._extents: dict[ast.AST, tuple[int, int]] = {}

    # Positions. Most files are never edited, and need none.

    @cached_property
    def offsets(self) -> list[int]:
        return [0, *accumulate(map(len, self.source.lines))]

    @cached_property
    def text(self) -> str:
        return hide_string_breaks(self.source.text)

    def extent(self, node: ast.AST) -> tuple[int, int]:
        if node not in self._extents:
            span = self.source.span(node)
            start = self.offsets[span.line - 1] + span.column - 1
            if decorators := getattr(node, "decorator_list", None):
                start = self.text.rindex("@", 0, self.extent(decorators[0])[0])
            self._extents[node] = start, self.offsets[span.end_line - 1] + span.end_column - 1
        return self._extents[node]

    def _line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def _line_end(self, offset: int) -> int:
        end = self.text.find("\n", offset)
        return end if end >= 0 else len(self.text)

    def margin(self, node: ast.AST) -> str:
        """The indentation of the line on which `node` starts."""
        start = self._line_start(self.extent(node)[0])
        line = self.text[start : self._line_end(start)]
        return line[: len(line) - len(line.lstrip(" \t\f"))]

    def _starts_line(self, statement: ast.stmt) -> bool:
        start = self.extent(statement)[0]
        return not self.text[self._line_start(start) : start].strip()

    def _lead_start(self, statement: ast.stmt) -> int:
        """Where the comments and blank lines above a statement begin."""
        start = self._line_start(self.extent(statement)[0])
        while start and not is_code(self.text[(above := self._line_start(start - 1)) : start - 1]):
            start = above
        return start

    def place_for(self, node: ast.AST) -> ast.stmt:
        """The nearest statement beside which a new one can stand."""
        statement = self.statement_of(node)
        while self.is_elif(statement):
            statement = self.statement_of(self.parents[statement])
        return statement

    # Edits.

    def touch(self, *nodes: ast.AST | None) -> None:
        self.edited.update(*map(self.ancestry, nodes))

    def replace(self, node: ast.AST, new: str | Callable[[View], str]) -> None:
        self.expressions[node] = (lambda _: new) if isinstance(new, str) else new
        self.touch(node)

    def wrap(self, node: ast.AST, template: str, is_innermost: bool = False) -> None:
        """Put `template` around whatever `node` becomes, also later; `{}` marks the place."""
        others = self.wrappers.get(node, [])
        self.wrappers[node] = [template, *others] if is_innermost else [*others, template]
        self.touch(node)

    def wrap_in_setup(self, node: ast.AST, template: str) -> None:
        """`wrap`, but for a block's expression, around what takes its place."""
        if node in self.block_roots:
            self.around_stand_ins[node] = template
        else:
            self.wrap(node, template)

    def standalone(self, node: ast.AST, text: str) -> str:
        bare_tuple = isinstance(node, ast.Tuple) and not text.startswith("(")
        return f"({text})" if bare_tuple else text

    def in_place_of(self, node: ast.AST, text: str) -> str:
        """A generator that is the only argument takes the call's brackets with it."""
        call = self.parents[node] if isinstance(node, ast.GeneratorExp) else None
        is_shared = isinstance(call, ast.Call) and self.extent(call)[1] == self.extent(node)[1]
        return f"({text})" if is_shared else text

    def rewrite(self, statement: ast.stmt, new: Lines | Callable[[View], Lines]) -> None:
        self.statements[statement] = new if callable(new) else lambda _: new
        self.touch(statement)

    def remove(self, statement: ast.stmt) -> None:
        self.rewrite(statement, [])

    def insert(self, statement: ast.stmt, new: Callable[[], Lines], before: bool = False) -> None:
        """Add setup code beside a statement."""
        (self.before if before else self.after).setdefault(statement, []).append(new)
        self.touch(statement)

    def drop_item(self, item: ast.withitem) -> None:
        self.dropped_items.add(item)
        self.touch(item)

    # Expressions.

    def render(self, node: ast.AST, view: View) -> str:
        if node in view.overlay:
            return view.overlay[node]
        if node in self.stand_ins:
            return self.around_stand_ins.get(node, "{}").replace("{}", self.stand_ins[node]())
        return self._spelt(node, view)

    def _spelt(self, node: ast.AST, view: View) -> str:
        own = self.expressions.get(node)
        text = own(view) if own else self.written(node, view)
        for template in self.wrappers.get(node, ()):
            text = template.replace("{}", self.standalone(node, text), 1)
        return text

    def written(self, node: ast.AST, view: View) -> str:
        """`node` as the author wrote it, with the edits inside it."""
        if name := view.renamed.get(node) or self.everywhere.get(node):
            return name
        start, end = self.extent(node)
        if node not in self.edited:
            return self.text[start:end]
        if isinstance(node, ast.JoinedStr):
            return self._formatted_string(node, view)
        return self._splice(start, end, _placed_children(node), view)

    def _splice(self, start: int, end: int, parts: Iterable[ast.AST], view: View) -> str:
        pieces = []
        for child in sorted(filter(self.edited.__contains__, parts), key=self.extent):
            first, last = self.extent(child)
            if start <= first and last <= end:
                pieces += [self.text[start:first], self.render(child, view)]
                start = last
        return "".join([*pieces, self.text[start:end]])

    def _formatted_string(self, node: ast.JoinedStr, view: View) -> str:
        fields = [part.value for part in ast.walk(node) if isinstance(part, ast.FormattedValue)]
        start, end = self.extent(node)
        quote = self.text[end - 1]
        other = "'" if quote == '"' else '"'
        pieces = []
        for value in sorted((f for f in fields if f in self.edited), key=self.extent):
            first, last = self.extent(value)
            if not (found := parsed(self.text[first:last])) or ast.dump(found) != ast.dump(value):
                raise Refusal(
                    self.source.span(node),
                    "This f-string needs an edit, but Python does not say where its fields are. "
                    "Compute the value in a statement of its own.",
                )
            rendered = self.render(value, view).replace(quote, other)
            pieces += [self.text[start:first], re.sub(r"\s*\n\s*", " ", rendered)]
            start = last
        return "".join([*pieces, self.text[start:end]])

    # Statements.

    def to_lines(self, text: str, node: ast.AST) -> Lines:
        """Text from the statement around `node`, as lines without that statement's indentation."""
        first, *others = text.split("\n")
        return [first, *dedented(others, self.margin(self.statement_of(node)))]

    def block(self, body: Sequence[ast.stmt], view: View) -> Lines:
        lines: Lines = []
        opened: list[ast.stmt] = []  # The last statement of each `with` that was put in.
        index, vanished = 0, False
        while index < len(body):
            statement, row = body[index], self._untouched_row(body, index, view)
            index += len(row) or 1
            shown = statement not in view.hidden
            own = self.lead(statement) if shown and not self.hands_on_lead(statement, view) else []
            while own and self._is_stale(own[-1], statement):
                del own[-1]
            for last, header in self.wrapped.get(statement, []) if shown else []:
                lines += indented([*own, header], self.indent * len(opened))
                opened.append(last)
                own = []
            own += view.marked(statement, _made(self.before.get(statement, []), view))
            if row:
                own += view.marked(statement, self._simple(row, view))
            elif shown:
                own += [make(view) for make in self.prefixed.get(statement, [])]
                own += view.marked(statement, self.statement(statement, view))
            own += _made(self.after.get(statement, []), view)
            # Blank lines on both sides of a statement that went would add up.
            while vanished and lines and own and is_blank(lines[-1]) and is_blank(own[0]):
                del lines[-1]
            vanished = not any(map(is_code, own))
            lines += indented(own, self.indent * len(opened))
            while opened and opened[-1] is statement:
                opened.pop()
        return lines

    def _is_stale(self, comment: str, statement: ast.stmt) -> bool:
        is_bare = statement in self.idled and _SESSION_WORDS.fullmatch(comment)
        return bool((is_bare or statement in self.obsolete) and _ABOUT_SESSIONS.search(comment))

    def hands_on_lead(self, statement: ast.stmt, view: View) -> bool:
        """Whether it is a `with` that goes, so that its comments follow its first statement."""
        return (
            isinstance(statement, ast.With)
            and self._is_emptied(statement, view)
            and ((first := statement.body[0]) in view.hidden or self.hands_on_lead(first, view))
        )

    def _is_emptied(self, statement: ast.stmt, view: View) -> bool:
        inner = [child for block in blocks(statement) for child in block]
        return (
            bool(inner)
            and statement in self.edited
            and not any(self.before.get(child) or self.after.get(child) for child in inner)
            and all(child in view.hidden or self._is_emptied(child, view) for child in inner)
        )

    def _is_restructured(self, statement: ast.stmt, view: View) -> bool:
        added = self.before, self.after, self.wrapped, self.prefixed
        replaced = self.statements, view.statements, view.hidden
        return any(statement in table for table in (*added, *replaced))

    def _untouched_row(self, body: Sequence[ast.stmt], index: int, view: View) -> list[ast.stmt]:
        """The statements that share a line through semicolons and can go on doing so."""
        end = index + 1
        while end < len(body) and not self._starts_line(body[end]):
            end += 1
        row = list(body[index:end])
        intact = len(row) > 1 and not any(self._is_restructured(s, view) for s in row)
        return row if intact else []

    def lead(self, statement: ast.stmt) -> Lines:
        """The comments and blank lines above a statement."""
        if not self._starts_line(statement):
            return []
        start, end = self._lead_start(statement), self._line_start(self.extent(statement)[0])
        return dedented(self.text[start:end].split("\n")[:-1], self.margin(statement))

    def original(self, statement: ast.stmt, tail: str = "") -> Lines:
        """A statement without any edit."""
        return self.to_lines(self.source.text[slice(*self.extent(statement))] + tail, statement)

    def tail(self, statement: ast.stmt) -> str:
        """What follows a statement on its last line, unless that is another statement."""
        end = self.extent(statement)[1]
        rest = self.text[end : self._line_end(end)]
        return "" if is_code(rest.replace(";", " ")) else rest

    def statement(self, statement: ast.stmt, view: View) -> Lines:
        if statement in view.statements:
            return view.statements[statement]
        if statement in self.statements:
            return self.statements[statement](view)
        return self.unchanged(statement, view)

    def unchanged(self, statement: ast.stmt, view: View) -> Lines:
        """A statement with the edits inside it, but none of itself."""
        if isinstance(statement, ast.Assign) and view.drops_targets(statement):
            text = self.value(statement.value, view)
            return self.to_lines(text + self.tail(statement), statement)
        if blocks(statement) and statement in self.edited:
            return self._compound(statement, view)
        return self._simple([statement], view)

    def value(self, node: ast.expr, view: View) -> str:
        """`node` as text that can stand outside the brackets that it was written in."""
        return _closed(self.render(node, view))

    def inner_value(self, node: ast.expr, view: View) -> str:
        """The same for a block's expression, rather than for what takes its place."""
        return _closed(self._spelt(node, view))

    def _simple(self, row: list[ast.stmt], view: View) -> Lines:
        start, end = self.extent(row[0])[0], self.extent(row[-1])[1]
        parts = [child for statement in row for child in _placed_children(statement)]
        lines = self.to_lines(self._splice(start, end, parts, view) + self.tail(row[-1]), row[0])
        if view.is_setup:  # Its other lines stay byte for byte.
            return lines
        return realigned(self.to_lines(self.text[start:end], row[0]), lines)

    def _compound(self, statement: ast.stmt, view: View) -> Lines:
        in_headers = [c for c in _placed_children(statement) if not isinstance(c, ast.stmt)]
        margin, position = self.margin(statement), self.extent(statement)[0]
        clauses: list[Clause] = []
        for body in blocks(statement):
            first = body[0]
            if self.is_elif(first):
                clauses.append(Clause([], self.block(body, view), ""))
                break
            inline = not self._starts_line(first)
            end = self.extent(first)[0] if inline else self._lead_start(first) - 1
            text = self._splice(position, end, in_headers, view)
            head = dedented(text.split("\n"), margin) if clauses else self.to_lines(text, statement)
            lines, own = self.block(body, view), self.margin(first)
            step = self.indent if inline or not own.startswith(margin) else own[len(margin) :]
            is_intact = inline and not any(self._is_restructured(s, view) for s in body)
            clauses.append(Clause(head, lines, step, is_intact and len(lines) == 1))
            if inline and not clauses[-1].is_inline:
                head[-1] = head[-1].rstrip()
            position = self._line_end(self.extent(body[-1])[1]) + 1
        if isinstance(statement, ast.With):
            return self._with(statement, clauses[0], view)
        comments: Lines = []
        needed = int(statement in self.acting_headers)
        while isinstance(statement, ast.If | ast.For) and clauses[needed:] and clauses[-1].is_empty:
            comments[:0] = (line for line in clauses.pop().body if not is_blank(line))
        return [line for clause in clauses for line in clause.lines()] or comments

    def _with(self, statement: ast.With, clause: Clause, view: View) -> Lines:
        kept = [item for item in statement.items if item not in self.dropped_items]
        if not kept or (clause.is_empty and statement not in self.acting_headers):
            return clause.body
        if kept != statement.items:
            pairs = (filter(None, (item.context_expr, item.optional_vars)) for item in kept)
            items = ", ".join(" as ".join(self.render(n, view) for n in pair) for pair in pairs)
            clause = Clause(self.to_lines(f"with {items}:", statement), clause.body, clause.step)
        return clause.lines()

    def whole(self, view: View) -> str:
        body = self.source.tree.body
        if not body:
            return self.source.text
        end = self._line_end(self.extent(body[-1])[1]) + 1
        lines = settle_gaps(self.block(body, view))
        self._rendered = "".join(line + "\n" for line in lines) + self.text[end:]
        return as_written(self._rendered)

    @property
    def origins(self) -> list[int]:
        """For each line of what `whole` gave last, the line of the source that it comes from."""
        return origins_of(self._rendered)


def _made(insertions: list[Callable[[], Lines]], view: View) -> Lines:
    return [line for make in insertions for line in make()] if view.is_setup else []


def _placed_children(node: ast.AST) -> Iterable[ast.AST]:
    """The nearest nodes under `node` that have a place in the text of their own."""
    for child in children(node):
        if hasattr(child, "lineno") and not isinstance(child, ast.ExceptHandler):
            yield child
        else:
            yield from _placed_children(child)


def _closed(text: str) -> str:
    return f"({text})" if "\n" in text and not parsed(text) else text
