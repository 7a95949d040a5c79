"""Tapes, gradients and optimizers."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from tf2migrate.analysis.eager.keras_objects import KerasObjects
from tf2migrate.analysis.eager.records import Gradient, Optimizer, Tape, Use
from tf2migrate.analysis.graph import Node, Role, Trait, nodes_in
from tf2migrate.analysis.values import (
    NONE,
    Argument,
    Const,
    Container,
    Handle,
    Items,
    Native,
    Unknown,
    Value,
    options,
    within,
)

_FIRST_PARAMETERS = {"minimize": ("loss", "var_list", "tape"), "apply": ("grads", "variables")}
_METHODS = ("apply_gradients", "apply", "minimize", "build", "get_updates", "get_gradients")


def named(arguments: list[Argument], *parameters: str) -> dict[str, Value]:
    plain = (argument.value for argument in arguments if not argument.keyword)
    given = dict(zip(parameters, plain, strict=False))
    return given | {a.keyword: a.value for a in arguments if a.keyword}


class Training:
    def __init__(self, keras: KerasObjects) -> None:
        self.keras, self.machine, self.trace = keras, keras.machine, keras.trace

    def open_tapes(self) -> tuple[Tape, ...]:
        held = (option for manager in self.machine.state.contexts for option in options(manager))
        return tuple(option for option in held if isinstance(option, Tape))

    def record(self, node: Node) -> Node:
        """Note what the open tapes see of a new node."""
        tapes, needs, symbol = self.open_tapes(), node.inputs, node.symbol
        writes = [need.eager.assigned for need in needs if need.eager.assigned]
        writes = [write for write in writes if {*write.eager.tapes} & {*tapes}]
        node.inputs = tuple(dict.fromkeys([*needs, *writes]))
        node.eager.tapes, node.eager.is_recorded = tapes, True
        node.eager.from_gradient = any(need.eager.from_gradient for need in needs)
        node.eager.from_model = symbol in ("a model", "a layer") or any(
            need.eager.from_model for need in needs
        )
        if symbol in ("FloorDiv", "Lt", "LtE", "Gt", "GtE"):
            node.eager.cut = "op" if symbol == "FloorDiv" else "meant"
        if any(
            isinstance(manager, Handle) and manager.kind == "Pause"
            for manager in self.machine.state.contexts
        ):
            node.eager.cut = "meant"
        if not isinstance(self.machine.node, ast.Call) and needs:  # An operator or an index.
            node.eager.is_array = all(need.eager.is_array for need in needs)
            node.eager.is_opaque = symbol == "piece" and needs[0].has(Trait.STRUCTURED)
        return node

    def tape(self, arguments: list[Argument]) -> Tape:
        given = named(arguments, "persistent", "watch_accessed_variables")
        tape = Tape("Tape", self.machine.action)
        tape.site = self.machine.site()
        tape.persistent = given.get("persistent", Const(False)) != Const(False) or "**" in given
        tape.watches_variables = given.get("watch_accessed_variables") != Const(False)

        def enter() -> None:
            tape.entries.append(self.machine.action)
            # The block of a context manager runs while this one is open.
            if any(isinstance(node, ast.Yield) for node in ast.walk(self.machine.action.statement)):
                tape.is_followed = False

        tape.enter = enter
        return tape

    def call_tape(self, tape: Tape, name: str, arguments: list[Argument]) -> Value:
        if name in ("gradient", "jacobian", "batch_jacobian"):
            given = named(arguments, "target", "sources")
            sources = given.get("sources") or given.get("source") or NONE
            return self.gradient(given.get("target", NONE), sources, tape)
        if name == "watch":
            for node in self.machine.consume(*(argument.value for argument in arguments)):
                tape.watched.setdefault(node, self.machine.tick())
            return NONE
        if name == "stop_recording":
            return Handle("Pause", self.machine.action)
        tape.is_followed &= name == "watched_variables"
        return Unknown("the variables that a tape saw")

    def gradient(self, target: Value, sources: Value, tape: Tape | None) -> Value:
        request = Gradient(
            self.machine.site(), self.keras.needs(target), self.keras.needs(sources), tape, []
        )
        request.has_one_source = isinstance(sources, Node)
        self.trace.gradients.append(request)

        def like(source: Value) -> Value:
            if isinstance(source, Container) and source.kind != "dict":
                items = self.machine.iterate(source)
                rest = items.rest and like(items.rest)
                return self.machine.sequence("list", Items(tuple(map(like, items.known)), rest))
            node = self.keras.derived("gradient", target, source)
            node.traits |= Trait.GRADIENT | Trait.MAYBE_NONE
            node.traits |= Trait.NONE if isinstance(source, Node) else Trait.STRUCTURED
            node.eager.from_gradient = True
            request.results.append(node)
            return node

        result = like(sources)
        return (
            result
            if tape or isinstance(result, Container)
            else self.machine.sequence("list", [result])
        )

    def optimizer(self, name: str, arguments: list[Argument]) -> Optimizer:
        made = Optimizer("Optimizer", self.machine.action, {"arguments": arguments}, name=name)
        made.site = self.machine.site()
        self.trace.optimizers.append(made)
        return made

    def optimizer_member(self, optimizer: Optimizer, name: str) -> Value:
        if name in _METHODS:
            return Native(lambda arguments: self._use(optimizer, name, arguments))
        self.trace.uses.append(Use(self.machine.site(), optimizer, name, self.machine.guards))
        return Unknown(f"an optimizer's `{name}`")

    def _use(self, optimizer: Optimizer, name: str, arguments: list[Argument]) -> Value:
        given = named(arguments, *_FIRST_PARAMETERS.get(name, ("first",)))
        use = Use(self.machine.site(), optimizer, name, self.machine.guards, given)
        held = self.machine.consume(*given.values())
        use.variables = [node for node in held if node.role is Role.VARIABLE]
        use.variables += [n for n in held if n.eager.is_opaque and not n.eager.from_gradient]
        optimizer.is_built |= name == "build"
        self.trace.uses.append(use)
        loss = given.get("loss", NONE)
        if name == "minimize" and not nodes_in(loss) and not isinstance(loss, Unknown):
            self.machine.call(loss, [])
        self.machine.make(Role.OP, name, held, Trait.EFFECT)
        return Unknown("a step count")

    def lose_track(self, values: Iterable[Value]) -> None:
        """Outside code may open a tape, or build an optimizer."""
        for part in (part for value in values for part in within(value)):
            if isinstance(part, Tape):
                part.is_followed = False
