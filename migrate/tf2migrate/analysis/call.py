"""One use of a library symbol: what a rule is shown, and how it states its rewrite."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any, NoReturn

from tf2migrate.analysis.graph import Node, Role, Trait
from tf2migrate.analysis.heap import Cell
from tf2migrate.analysis.trace import Guards, NameRefusal, Refusal, Site
from tf2migrate.analysis.values import (
    NONE,
    Argument,
    Const,
    Entry,
    Handle,
    Items,
    Scope,
    Unknown,
    Value,
)
from tf2migrate.findings import Finding, Kind

if TYPE_CHECKING:
    from tf2migrate.analysis.machine import Machine


@dataclass(frozen=True)
class ArgumentEdit:
    """Changes one written argument, or adds one where `node` is None. No template drops it."""

    node: ast.expr | None
    keyword: str | None
    template: str | None = "{}"


@dataclass(frozen=True)
class Spelling:
    """How TF2 writes a call.

    Texts are Python in which `tf.`, `np.` and `support.` get the file's own names, `{name}` is an
    argument's source (`{self}` the receiver's, `{positional}` that of all without a keyword),
    `{tape}` is the tape, and any other `{name}` is a fresh local.
    """

    callee: str | None = None
    arguments: tuple[ArgumentEdit, ...] = ()
    expression: str | None = None
    statements: tuple[str, ...] = ()  # Go before `expression`; the call must be a whole statement.
    wrapper: str | None = None  # Goes around the edited call, which `{}` stands for.
    removed: bool = False  # As a statement or a `with` item it goes; elsewhere it is None.


@cache
def _names_in(parameters: str | tuple[str, ...]) -> tuple[list[str], int]:
    """With the number of those that may be given by position."""
    texts = parameters.split(", ") if isinstance(parameters, str) else parameters
    names = [text.partition("=")[0] for text in texts if text]
    return names, next((i for i, name in enumerate(names) if name.startswith("*")), len(names))


class Call:
    """A call of a library function or method, or a read of one of its attributes."""

    keeps_state = False  # The TF2 form remembers its setup work by itself.
    does_setup = False  # Must happen once, however often the code around it runs.
    belongs_to_setup = False  # And is better moved out of per-step code.
    needs_own_statement = False  # Its spelling may take several statements.
    suggested_name = ""  # For its result, should that need a name.
    leftover = "None"  # What stands for a removed call whose value is still used.
    suggested_action = ""  # For a function that does nothing else.
    splits_function = False  # The function around it cannot just be called again.
    checks: tuple[Callable[[], None], ...] = ()
    tape: str | None = None  # Set by the planner, where a tape can give its gradients.
    whole_arguments: tuple[str, ...] = ()  # If they compute, they get their own statement.
    needs_graph = False  # No tape can take this gradient.
    planned = False  # `tape` is final.
    takes_first_item = False  # Its spelling replaces the `[0]` after it too.
    target: ast.expr | None = None  # What its block's tape must see computed,
    watched: ast.expr | None = None  # and must be told to watch.

    def __init__(
        self, machine: Machine, name: str, arguments: list[Argument], receiver: Value | None
    ) -> None:
        self._machine, self.name, self.arguments, self.receiver = machine, name, arguments, receiver
        self.site = machine.site()
        self.trace = machine.trace
        self.state = machine.state
        self.default_graph = machine.state.graph
        self.may_be_later = machine.deferring > 0
        self.is_hypothetical = machine.is_speculating or machine.is_dry_run  # No entry calls it.
        self.bound: dict[str, Argument] = {}
        self.positional: list[str] = []
        self.spelling = Spelling()
        self._unused: tuple[ArgumentEdit, ...] = ()  # Drop options that TF2 lacks, given as None.
        self.rule: str | None = None
        self.result: Value = NONE
        self.written = False  # The callee stands at the call, rather than being passed around.
        self.entry: dict[str, Any] = {}  # What the symbol table says about the callee.
        self.extra_inputs: dict[str, Value] = {}  # Tensors for the spelling, beyond arguments.
        self.deferred: list[Callable[[], None]] = []

    def bind(self, parameters: str | Sequence[str]) -> Call:
        """Name the arguments by a parameter list such as "x, axis=None, *, name=None"."""
        names, star = _names_in(parameters if isinstance(parameters, str) else tuple(parameters))
        self.positional, self.bound = names[:star], {}
        takes_more = star < len(names) and names[star] != "*" and names[star][1] != "*"
        for index, argument in enumerate(self.arguments):
            if argument.keyword in ("*", "**"):
                continue
            name = argument.keyword or (names[index] if index < star else None)
            if name is None and takes_more:
                continue
            if name is None:
                raise self._unbound(f"number {index + 1}")
            if name not in names and not any(known.startswith("**") for known in names):
                if argument.value != NONE or not argument.node:
                    raise self._unbound(name)
                self._edit(ArgumentEdit(argument.node, name, None))
                self._unused = self.spelling.arguments
                continue
            self.bound[name] = argument
        return self

    def _unbound(self, name: str) -> Refusal:
        """It stands where the argument is written, which for many calls may be one `arg_scope`."""
        message = (
            f"The argument {name} of {self.name} has no TF2 counterpart here. Remove it if it "
            "does not matter, or do what it does in code of your own."
        )
        if any(argument.keyword == name and not argument.node for argument in self.arguments):
            for frame in self.site.frame.stack():
                for node in ast.walk(frame.node):
                    if isinstance(node, ast.keyword | ast.Constant) and name in vars(node).values():
                        return NameRefusal(frame.source.span(node), message, self.rule_id)
        return self.refuse_by_name(message)

    def __getitem__(self, name: str) -> Value | None:
        """An argument's value; None where it is absent or is Python's None."""
        argument = self.bound.get(name)
        return argument.value if argument and argument.value != NONE else None

    def constant(self, name: str, default: Any = None) -> Any:
        """An argument as a Python value, or the abstract value where it is not known."""
        value = self[name]
        return default if value is None else value.value if isinstance(value, Const) else value

    def source_of(self, name: str) -> ast.expr | None:
        if name == "self":
            node = self.site.node
            function = node.func if isinstance(node, ast.Call) else node
            return function.value if isinstance(function, ast.Attribute) else None
        return self.bound[name].node if name in self.bound else None

    def source_text(self, name: str) -> str:
        return ast.unparse(node) if (node := self.source_of(name)) else ""

    @staticmethod
    def argument(node: ast.expr) -> Argument:
        """For naming a part of the source in `bound`, so that a spelling can use it."""
        return Argument(Unknown(), None, node)

    @property
    def is_named_at_call(self) -> bool:
        """Whether the callee is written out, rather than held in a variable."""
        callee = getattr(self.site.node, "func", None)
        written = getattr(callee, "attr", None) or getattr(callee, "id", "")
        return self.written and self.name.endswith(f".{written}")

    def contains(self, site: Site) -> bool:
        """Whether `site` was reached in evaluating this call's own brackets."""
        inside = set(ast.walk(self.site.node))
        return any(outer.node in inside for outer in site.callers())

    # Where the analysis is.

    @property
    def builds_graph(self) -> bool:
        """Whether this is graph code, rather than TF2's eager code."""
        return self._machine.must_follow_tensors

    @property
    def is_dry_run(self) -> bool:
        """Whether no entry reaches this code, so that every value is unknown."""
        return self._machine.is_dry_run

    @property
    def guards(self) -> Guards:
        return self._machine.guards

    @property
    def scope(self) -> Scope:
        return self._machine.scope

    # What the call means.

    def inputs(self) -> list[Node]:
        given = (Items(rest=a.value) if a.keyword == "*" else a.value for a in self.arguments)
        return self._machine.consume(self.receiver, *given)

    def node(
        self, role: Role, traits: Trait = Trait.NONE, inputs: Iterable[Value | None] | None = None
    ) -> Node:
        needs = self.inputs() if inputs is None else self._machine.consume(*inputs)
        node = self._machine.make(role, self.name, needs, traits)
        node.call = self
        return node

    def tensor(
        self, traits: Trait = Trait.NONE, inputs: Iterable[Value | None] | None = None
    ) -> Node:
        """A tensor computed from `inputs`, by default from all arguments."""
        return self.node(Role.TENSOR, traits, inputs)

    def handle(
        self,
        kind: str,
        *,
        enter: Callable[[], Value | None] | None = None,
        stays_in_project: bool = False,
        **info: Any,
    ) -> Handle:
        made = Handle(kind, self.site.action, info, (), enter, stays_in_project)
        made.call = self
        self.trace.handles.append(made)
        return made

    @property
    def owner(self) -> Handle:
        """For a method of a library object, that object."""
        assert isinstance(self.receiver, Handle)
        return self.receiver

    def list_of(self, items: Iterable[Value] = (), rest: Value | None = None) -> Value:
        return self._machine.sequence("list", Items(tuple(items), rest))

    def tuple_of(self, items: Items | Iterable[Value], fields: tuple[str, ...] = ()) -> Value:
        return self._machine.sequence("tuple", items, fields)

    def dict_of(self, entries: Iterable[Entry] = ()) -> Value:
        return self._machine.table(entries)

    def items(self, value: Value) -> Items:
        return self._machine.iterate(value)

    def entries(self, value: Value) -> tuple[Entry, ...]:
        return self._machine.entries(value)

    def consume(self, *values: Value | None, at: ast.expr | None = None) -> list[Node]:
        """The graph's nodes in `values`. The containers on the way count as read, `at` a place."""
        outer = self._machine.node
        self._machine.node = at or outer
        found = self._machine.consume(*values)
        self._machine.node = outer
        return found

    def inspect(self, value: Value, how: str) -> None:
        """Note that Python looks at a graph value itself, such as at its "shape" or "name"."""
        self._machine.inspect(value, how)

    def forbid_graph_values(self, value: Value, where: str) -> None:
        self._machine.forbid_graph_values(value, where)

    # What it does with the user's objects and functions.

    def get_attribute(self, owner: Value, name: str) -> Value:
        return self._machine.get_attribute(owner, name)

    def set_attribute(self, owner: Value, name: str, value: Value) -> None:
        self._machine.set_attribute(owner, name, value, self.site.node)

    def read(self, cell: Cell) -> Value:
        return self._machine.read(cell)

    def write(self, cell: Cell, value: Value) -> None:
        self._machine.write(cell, value, self.site.node)

    def scramble(self, container: Value, *added: Value) -> None:
        """Forget which items a container has, and in which order."""
        self._machine.scramble(container, *added)

    def without_settings(self, callees: list[Value]) -> list[Value]:
        return self._machine.without_settings(callees)

    def each(self, value: Value, work: Callable[[Value], Value | None]) -> Value:
        """Do `work` on each thing that `value` may be."""
        return self._machine.each(value, work)

    def fork(self, branches: Sequence[Callable[[], Value | None]]) -> Value:
        """One of `branches` happens."""
        return self._machine.fork(branches)

    def repeat(self, turn: Callable[[], Value | None], is_later: bool = False) -> None:
        """`turn` happens any number of times, and with `is_later` after the call has returned."""
        with self._machine.deferred(is_later):
            self._machine.repeat(turn)

    def stop(self) -> NoReturn:
        """The call raises an error."""
        self._machine.stop()

    @contextmanager
    def in_new_graph(self) -> Iterator[None]:
        """What happens inside builds a graph of its own, even in an eager program."""
        outer, self._machine.must_follow_tensors = self.builds_graph, True
        try:
            with self.state.changed(graph=self.handle("Graph")):
                yield
        finally:
            self._machine.must_follow_tensors = outer

    def forward(self, function: Value, arguments: list[Argument]) -> Value:
        """As `invoke`, with arguments such as the call's own."""
        return self._machine.call(function, arguments)

    def invoke(self, function: Value, *values: Value, **named: Value) -> Value:
        """Call one of the user's functions, as TensorFlow would."""
        arguments = [Argument(value) for value in values]
        arguments += [Argument(value, keyword) for keyword, value in named.items()]
        return self.forward(function, arguments)

    def opaque(self, array: bool = False) -> Unknown:
        return Unknown(f"the result of {self.name}", array=array)

    def acts(self) -> None:
        """Note that the call has an effect outside the graph."""
        self.trace.side_effects.append(self.site)

    @property
    def rule_id(self) -> str:
        return self.rule or "unsupported"

    def refuse(self, message: str) -> Refusal:
        return self.site.refuse(message, self.rule_id)

    def refuse_by_name(self, message: str) -> Refusal:
        """A refusal that holds whatever the arguments' values are."""
        return NameRefusal(self.site.span, message, self.rule_id)

    def fault(self, rule: str, message: str) -> None:
        if not self.trace.refusals:  # Past one, the graph has gaps that look like faults.
            self.trace.findings.append(Finding(self.site.span, rule, Kind.FAULT, message))

    # How TF2 spells it.

    def rename(self, callee: str) -> None:
        self.spelling = replace(self.spelling, callee=callee)

    def replace(self, expression: str, *, before: Sequence[str] = ()) -> None:
        self.spelling = Spelling(expression=expression, statements=tuple(before))

    def keep(self) -> None:
        """Forget earlier edits: only the callee changes, to its reference."""
        self.spelling = Spelling(arguments=self._unused)

    def remove_statement(self) -> None:
        self.trace.facts.removed_statements.append(self.site.action)

    def wrap(self, wrapper: str) -> None:
        self.spelling = replace(self.spelling, wrapper=wrapper)

    def remove(self) -> None:
        self.spelling = Spelling(removed=True)

    def change(self, name: str, template: str | None = "{}", keyword: str | None = None) -> None:
        """Rewrite an argument, if it was given: `{}` is its source. No template drops it."""
        if name not in self.bound:
            return
        argument = self.bound[name]
        if argument.node is None:
            raise self.refuse(
                f"The argument {name} of {self.name} must change, but it is not written at the "
                "call. Spell the arguments out."
            )
        self._edit(ArgumentEdit(argument.node, keyword or argument.keyword, template))

    def drop(self, *names: str) -> None:
        for name in names:
            self.change(name, None)

    def add(self, keyword: str, text: str) -> None:
        self._edit(ArgumentEdit(None, keyword, text))

    def name_arguments_from(self, first: str) -> None:
        """Pass `first` and the parameters after it by keyword, since their order changes."""
        for name in self.positional[self.positional.index(first) :]:
            argument = self.bound.get(name)
            edited = argument and any(e.node is argument.node for e in self.spelling.arguments)
            if argument and not argument.keyword and not edited:
                self.change(name, keyword=name)

    def _edit(self, edit: ArgumentEdit) -> None:
        others = [e for e in self.spelling.arguments if e.node is None or e.node is not edit.node]
        self.spelling = replace(self.spelling, arguments=(*others, edit))

    def later(self, decide: Callable[[], None]) -> None:
        """Choose the spelling once the whole program is known."""
        self.deferred.append(decide)

    def check_later(self, check: Callable[[], None]) -> None:
        """As `later`, for what only refuses. Uncalled code is asked while it can be left out."""
        self.checks += (check,)
        self.later(check)


def maker_of(value: Value | None) -> Call | None:
    """The call that made a library object."""
    return getattr(value, "call", None) if isinstance(value, Handle) else None
