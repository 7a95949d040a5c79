"""The TensorFlow graph that a program builds, as far as dependence and effects go."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, Flag, auto
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from tf2migrate.analysis.heap import Cell
from tf2migrate.analysis.values import Argument, Value, objects_within

if TYPE_CHECKING:
    from tf2migrate.analysis.call import Call
    from tf2migrate.analysis.trace import Guards, Site


class Role(Enum):
    TENSOR = auto()
    VARIABLE = auto()
    PLACEHOLDER = auto()
    OP = auto()


class Trait(Flag):
    NONE = 0
    RANDOM = auto()
    VARYING = auto()  # Reads state that is not among its inputs, as a layer reads its weights.
    EFFECT = auto()  # Changes state, so it must run exactly when it is fetched.
    GROUPING = auto()  # Only names other ops.
    INITIALIZER = auto()
    GRADIENT = auto()
    NO_GRADIENT = auto()
    STRUCTURED = auto()  # May be a list, a tuple or a sparse value rather than one dense tensor.
    MAYBE_NONE = auto()
    GATHERS = auto()  # Gives a sparse gradient.
    UNTRAINABLE = auto()
    ANY_ITEM = auto()  # Stands for every item of a list whose length is unknown.
    STEP_COLLECTION = auto()  # Read from a collection that each step fills anew.

    __hash__ = object.__hash__
    __or__ = cache(Flag.__or__)  # Rules join traits at every call.


_ACTING = Trait.EFFECT | Trait.GROUPING


@dataclass(eq=False)
class EagerFacts:
    """What is known of a value in a TF2 program."""

    tapes: tuple[Value, ...] = ()  # Those that were open when it was made.
    is_recorded: bool = False  # `tapes` is known, so `cut` decides whether a gradient passes.
    cut: str = ""  # Why none does.
    from_gradient: bool = False
    from_model: bool = False
    is_array: bool = False
    is_opaque: bool = False  # It may as well be one of its inputs.
    is_guessed: bool = False  # It stands for variables that are not in sight.
    depth: int | None = None  # How deep lists of outputs may nest in it.
    arguments: Sequence[Argument] | None = None  # Of the call that made a variable.
    assigned: Node | None = None  # A variable's last assignment.
    in_place_of: Sequence[Node] = ()  # The variables whose name it has taken.


@dataclass(eq=False)
class Node(Value):
    """A tensor, variable, placeholder or op. One made in a loop of unknown length stands for many.

    A variable has no inputs: what it starts from is in `initial`.
    """

    role: Role
    symbol: str
    site: Site
    inputs: tuple[Node, ...] = ()
    control: tuple[Node, ...] = ()
    traits: Trait = Trait.NONE
    call: Call | None = None
    initial: tuple[Node, ...] = ()
    given: tuple[Value, ...] = ()  # The values that `inputs` were found in.
    loops: int = 0  # How many loops of unknown length are around it.
    graph: Value | None = None  # None for the first.
    guards: Guards = ()
    attributes: dict[str, Cell] = field(default_factory=dict)  # Those that the program gives it.

    is_traced: bool = False  # Made in a function that a `cond`, a loop or a dataset traces.
    on_some_paths: bool = False  # An op that only some paths put in a list or a name.
    may_be_left_out: bool = False  # Of the container that a run fetches.
    refined_by: tuple[Node, ...] = ()  # Its `set_shape` ops.
    is_collected: bool = False
    top_scope: str | None = None  # Of one that is collected, if that is certain.
    if_never_run: str = ""  # The message for an op that no run needs.

    # Of a placeholder.
    dtype_kind: str = "unknown"  # Or "float", "int" or "bool".
    default: Value | None = None
    needs_input: bool = False  # A parameter cannot stand for it.

    # Of a gradient, each with the parameter that gave it.
    targets: Sequence[Node] = ()
    target_parameter: str = ""
    sources: Sequence[Node] = ()
    source_parameter: str = ""

    # Of an optimizer's update.
    trains: bool = False
    rate: Value | None = None
    is_sparse: bool = False
    watches: bool = False  # Its variables are those that its tape sees.

    # Of a variable, and of an initializer.
    is_local_state: bool = False  # A metric's totals.
    starts_from_feed: bool = False
    covers: str | list[Node] = ""  # "global", "local", "tables", or the variables themselves.
    listed: str = ""  # The spelling of those.

    # Of a dataset, and of what is drawn from one or from a queue.
    layout: Any = None  # How its elements nest.
    is_seeded: bool = False
    iterator: Value | None = None
    read_by: Call | None = None

    @cached_property
    def eager(self) -> EagerFacts:
        return EagerFacts()

    def has(self, trait: Trait) -> bool:
        return bool(self.traits._value_ & trait._value_)  # Flag's own `&` is slow.

    @property
    def is_op(self) -> bool:
        """Whether it changes state, or names ops that do."""
        return self.has(_ACTING)

    @property
    def expression(self) -> ast.AST:
        return self.site.node

    def __repr__(self) -> str:
        return f"<{self.symbol} line {getattr(self.site.node, 'lineno', 0)}>"


class Consumed(list[Node]):
    """The nodes in some values. Of those in a choice, a program uses only one option's."""

    values: tuple[Value, ...] = ()


def nodes_in(value: Value | None, time: int | None = None) -> list[Node]:
    if isinstance(value, Node):
        return [value]
    if value is None or not value.has_parts:
        return []
    return [part for part in objects_within(value, time) if isinstance(part, Node)]


def ancestors(
    nodes: Iterable[Node], stop: Callable[[Node], bool] | None = None, control: bool = True
) -> set[Node]:
    """`nodes` and all that they need. A node that `stop` accepts is included, but not entered."""
    found, waiting = set(), list(nodes)
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            if not (stop and stop(node)):
                waiting += node.inputs
                waiting += node.control if control else ()
    return found


def differentiable_ancestors(nodes: Iterable[Node]) -> set[Node]:
    """The nodes that a gradient of `nodes` can reach."""
    return ancestors(nodes, stop=lambda node: node.has(Trait.NO_GRADIENT), control=False)


def in_order(nodes: Iterable[Node]) -> list[Node]:
    return sorted(nodes, key=lambda node: node.site.time)
