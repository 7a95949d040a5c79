"""A demand, and the places that its values can come from."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations, starmap

from tf2migrate.analysis.graph import Node, Trait
from tf2migrate.analysis.heap import Cell
from tf2migrate.analysis.trace import Action, Guards, Read, Run, conflict
from tf2migrate.analysis.values import (
    NONE,
    Choice,
    Const,
    Container,
    Entries,
    Entry,
    Instance,
    Items,
    Value,
    either,
    options,
)
from tf2migrate.rewrite.units import Work
from tf2migrate.rewrite.wiring import Intake


@dataclass(frozen=True)
class Result:
    """A work's result, or the part of it that `suffix` looks up."""

    work: Work
    cell: Cell
    suffix: str = ""


@dataclass(frozen=True)
class Fed:
    value: Value


@dataclass(frozen=True)
class FromSetup:
    value: Value


@dataclass(frozen=True)
class Nothing:
    """An op, which has no value."""


@dataclass(frozen=True)
class Structure:
    kind: str
    items: tuple[Source, ...]
    keys: tuple[object, ...] = ()


Source = Result | Fed | FromSetup | Nothing | Structure


def fed_through(value: Value, computed: Source) -> Structure:
    """A fed value that passes gradients on to the code which would have computed it."""
    return Structure("fed through", (Fed(value), computed))


def perhaps_fed(value: Value, computed: Source) -> Structure:
    return Structure("perhaps fed", (Fed(value), computed))


def is_fed_and_computed(source: Source) -> bool:
    return isinstance(source, Structure) and source.kind in ("fed through", "perhaps fed")


def leaves(source: Source) -> Iterator[Source]:
    if isinstance(source, Structure):
        for item in source.items:
            yield from leaves(item)
    else:
        yield source


@dataclass(eq=False)
class Demand:
    """One run in one world. Where the fetches are chosen at run time, one candidate of it."""

    run: Run
    fetches: Value
    witness: Node | None  # A node of the alternative at hand, where the program has several.
    root: Read | None = None  # The one expression at the run that tells which alternative it is.
    feeds: list[Entry] = field(default_factory=list)
    nodes: set[Node] = field(default_factory=set)
    trained_through: set[Node] = field(default_factory=set)  # Fed, yet computed for gradients.
    perhaps_fed: set[Node] = field(default_factory=set)  # Computed, where a run does not feed them.
    has_idle_inputs: bool = False  # Its works also compute, in vain, from inputs that are not fed.
    works: list[Work] = field(default_factory=list)
    sources: dict[Intake | tuple[Work, str], Source] = field(default_factory=dict)
    result: Source = Nothing()

    @property
    def guards(self) -> Guards:
        return (
            *(self.witness.site.action.guards if self.witness else ()),
            *self.run.site.action.guards,
        )

    def is_open(self, value: Value) -> bool:
        """Whether only the witness, and no branch of the program, decides among its options."""
        kept = [o for o in options(value) if made_in(o) and not conflict(guards_of(o), self.guards)]
        return bool(self.witness) and len(kept) > 1

    def project(self, value: Value) -> Value:
        """`value` without the options that belong to other worlds."""
        if not isinstance(value, Choice):
            return value
        kept = [
            o for o in value.options if not conflict(guards_of(o), self.guards)
        ] or value.options
        if self.witness:
            nearness = {o: _nearness(o, self.witness) for o in kept}
            kept = [o for o in kept if nearness[o] in (-1, max(nearness.values()))]
        return value if len(kept) == len(value.options) else either(kept)


def made_in(value: Value) -> Action | None:
    if isinstance(value, Node):
        return value.site.action
    return value.born if isinstance(value, Instance | Container) else None


def guards_of(value: Value) -> Guards:
    if isinstance(value, Instance):
        return value.guards
    return born.guards if (born := made_in(value)) else ()


def _nearness(value: Value, witness: Node) -> int:
    """When the latest statement or call began that both were made in."""
    if not (born := made_in(value)):
        return -1
    chain, frames = set(witness.site.action.chain()), set(born.frame.stack())
    shared = [action.start for action in born.chain() if action in chain]
    for frame in witness.site.frame.stack():
        if frame.caller and (frame in frames or frame.receiver is value):
            shared.append(frame.caller.time)
    return max(shared, default=0)


def same(first: Value, second: Value) -> bool:
    if first is second:
        return True
    alike = set(options(first)) - {NONE} == set(options(second)) - {NONE}
    return alike and not is_ambiguous(first)


def is_ambiguous(value: Value) -> bool:
    """Whether another value with the same options may differ, as after `a, b = b, a` in an `if`."""
    made = [frozenset(guards_of(option)) for option in options(value) if made_in(option)]
    return len(set(made)) < len(made) or is_any_turn(value)


def is_any_item(value: Value) -> bool:
    return isinstance(value, Node) and value.has(Trait.ANY_ITEM)


def is_any_turn(value: Value) -> bool:
    """Whether it is from some turn of a loop, or some place of a list. Two such may differ."""
    if isinstance(value, Choice) and value.is_pick:
        made = [guards_of(option) for option in value.options if made_in(option)]
        if any(map(is_any_item, value.options)) or not all(
            starmap(conflict, combinations(made, 2))
        ):
            return True
    passes: dict[tuple[ast.stmt, ...], Action] = {}
    for born in filter(None, map(made_in, options(value))):
        statements = tuple(action.statement for action in born.chain())
        if born.repeated and passes.setdefault(statements, born) is not born:
            return True
    nodes = [o for o in options(value) if isinstance(o, Node) and o.site.action.repeated]
    return len({(node.expression, node.site.action) for node in nodes}) < len(nodes)


def extra_inputs(work: Work) -> dict[str, Value]:
    found: dict[str, list[Value]] = {}
    for call in dict.fromkeys(node.call for node in work.nodes if node.call):
        for name, value in call.extra_inputs.items():
            found.setdefault(name, []).append(value)
    return {name: either(values) for name, values in found.items()}


def builds_lazily(iterator: Container) -> bool:
    """Whether it is a `map` or a generator expression, which steps turn into a list."""
    made_by = iterator.cell.history[0][1].target
    is_map = isinstance(made_by, ast.Call) and ast.unparse(made_by.func) == "map"
    return is_map or isinstance(made_by, ast.GeneratorExp)


def held_by(container: Container, time: int) -> Iterable[Value]:
    content = container.content(time)
    return content.every() if isinstance(content, Items) else [e.value for e in content.known]


def steps_into(value: Value, time: int) -> Iterator[tuple[str, Value, Cell]]:
    """The ways to look one level into a value: the text to append, and what it gives."""
    if isinstance(value, Instance):
        for name, cell in value.cells.items():
            if name.isidentifier() and not name.startswith("__") and (write := cell.at(time)):
                yield f".{name}", write.value, cell
    elif isinstance(value, Container) and value.kind in ("list", "tuple", "dict"):
        content = value.content(time)
        if isinstance(content, Entries):
            for entry in content.known:
                if isinstance(entry.key, Const):
                    yield f"[{entry.key.value!r}]", entry.value, value.cell
        else:
            for index, item in enumerate(content.known):
                last = index and index == len(content.known) - 1 and not content.rest
                text = f".{value.fields[index]}" if value.fields else f"[{-1 if last else index}]"
                yield text, item, value.cell


def are_rivals(value: Value) -> bool:
    """Whether it is one of several objects, of which a run of the program makes only one."""
    objects = [option for option in options(value) if option != NONE]
    return (
        len(objects) > 1
        and all(isinstance(option, Instance) for option in objects)
        and all(conflict(*map(guards_of, pair)) for pair in combinations(objects, 2))
    )


def is_in_some_rivals(result: Result) -> bool:
    """Whether a result is an attribute that the object at hand may lack."""
    write = result.cell.at(result.work.action.end)
    name = result.suffix[1:].partition(".")[0].partition("[")[0]
    objects = options(write.value) if write and name and are_rivals(write.value) else ()
    return any(isinstance(option, Instance) and name not in option.cells for option in objects)


def suffix_to(holder: Value, wanted: Value, time: int, depth: int) -> str | None:
    if same(holder, wanted):
        return ""
    ways = [
        {text: inner for text, inner, _ in steps_into(option, time)}
        for option in (options(holder) if depth else ())
        if option != NONE
    ]
    may_lack = are_rivals(holder)
    for text in dict.fromkeys(text for way in ways for text in way):
        if not may_lack and not all(text in way for way in ways):
            continue
        inner = either(way[text] for way in ways if text in way)
        if (rest := suffix_to(inner, wanted, time, depth - 1)) is not None:
            return text + rest
    return None
