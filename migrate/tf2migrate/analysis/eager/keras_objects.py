"""Keras layers and models. One variable node stands for all the weights of a layer."""

from __future__ import annotations

import ast
from functools import cached_property

from tf2migrate.analysis.classes import find_in_class, foreign_base
from tf2migrate.analysis.eager.layer_modes import has_modes, layers_with_modes, mode_of
from tf2migrate.analysis.eager.records import EagerTrace, LayerCall, Mode
from tf2migrate.analysis.graph import Node, Role, Trait, ancestors
from tf2migrate.analysis.machine import Machine
from tf2migrate.analysis.trace import Site
from tf2migrate.analysis.values import (
    NONE,
    Argument,
    Const,
    Container,
    External,
    Handle,
    Instance,
    Items,
    Native,
    Unknown,
    Value,
    either,
    within,
)

_WEIGHTED = tuple(
    "Dense Conv Embedding LSTM GRU RNN BatchNormalization LayerNormalization "
    "MultiHeadAttention PReLU".split()
)
_MODELS = ("Sequential", "Model", "load_model", "clone_model", "model_from_json")
_MAY_GIVE_SEVERAL = ("RNN", "LSTM", "GRU", "Bidirectional", "Attention", "Lambda", "Distributed")
DEEPEST_OUTPUTS = 2  # A list of outputs, of which one is another model's list.
_LISTINGS = ("trainable_variables", "trainable_weights", "variables", "weights")


def is_module(value: Value) -> bool:
    base = foreign_base(value.of) if isinstance(value, Instance) else None
    return (
        isinstance(base, External)
        and base.name.startswith("tf.")
        and base.name.endswith((".Module", ".Model", ".Layer", ".Sequential"))
    )


def makes_layer(name: str) -> bool:
    last = name.rpartition(".")[2]
    if name.startswith("tf.keras.applications."):
        return last[0].isupper()
    if name.startswith("tf.keras.layers."):
        return last[0].isupper() and last not in ("Input", "InputSpec")
    return name.startswith("tf.keras.") and last in _MODELS


class KerasObjects:
    def __init__(self, machine: Machine, trace: EagerTrace) -> None:
        self.machine, self.trace = machine, trace
        self._open_layers: tuple[tuple[Site, Value, Mode], ...] = ()  # Outermost first.

    @cached_property
    def elsewhere(self) -> Node:
        """Stands for the variables behind every value that the analysis knows nothing about."""
        node = self.variable("anything", [])
        node.eager.is_guessed = True
        return node

    def needs(self, *values: Value | None) -> list[Node]:
        parts = (part for value in values if value for part in within(value))
        is_vague = any(isinstance(part, Unknown) and not part.array for part in parts)
        return self.machine.consume(*values) + [self.elsewhere] * is_vague

    def derived(
        self, symbol: str, *values: Value | None, cut: str = "", opaque: bool = False
    ) -> Node:
        """A tensor computed from `values`. An opaque one may just as well be one of them."""
        inputs = self.needs(*values)
        node = self.machine.make(
            Role.TENSOR, symbol, inputs, Trait.STRUCTURED if opaque else Trait.NONE
        )
        node.eager.is_opaque = opaque
        if cut:
            node.eager.cut = cut
        return node

    def variable(self, symbol: str, arguments: list[Argument]) -> Node:
        frozen = any(a.keyword == "trainable" and a.value == Const(False) for a in arguments)
        node = self.machine.make(
            Role.VARIABLE, symbol, (), Trait.UNTRAINABLE if frozen else Trait.NONE
        )
        node.eager.arguments = arguments
        return node

    def layer(self, name: str, arguments: list[Argument]) -> Handle:
        last, values = name.rpartition(".")[2], [argument.value for argument in arguments]
        # A functional model holds the weights that lead to its outputs.
        outputs = ancestors(self.machine.consume(*values)) - {self.elsewhere}
        parts: list[Value] = [*values, *(n for n in outputs if n.role is Role.VARIABLE)]
        is_whole = last in _MODELS or ".applications." in name
        if any(word in last for word in _WEIGHTED) or is_whole:
            parts.append(self.variable(name, arguments))
        calls = self.trace.layer_calls if is_whole else ()
        parts += [c.layer for c in calls if c.output in outputs and c.mode is Mode.UNSAID]
        self.trace.freezes_layers |= any(argument.keyword == "trainable" for argument in arguments)
        info = {"parts": parts, "name": name, "site": self.machine.site()}
        info |= {"has modes": has_modes(last, arguments), "depth": _depth(name, arguments)}
        return Handle("Layer", self.machine.action, info)

    def weights(self, owner: Value) -> list[Node]:
        found: dict[Node, None] = {}
        seen, waiting = set(), [owner]
        while waiting:
            for part in within(waiting.pop()):
                if id(part) in seen:
                    continue
                seen.add(id(part))
                if isinstance(part, Node) and part.role is Role.VARIABLE:
                    found[part] = None
                elif isinstance(part, Handle):
                    waiting += part.info.get("parts", ())
                elif isinstance(part, Instance) and is_module(part):
                    waiting += [cell.current.value for cell in part.cells.values() if cell.current]
        return list(found)

    def forward(self, owner: Value, arguments: list[Argument], mode: Mode | None = None) -> Value:
        outer = self._open_layers
        mode = mode or mode_of(owner, arguments, outer[-1][2] if outer else None)
        self._open_layers = (*outer, (self.machine.site(), owner, mode))
        try:
            return self._compute(owner, arguments)
        finally:
            self._open_layers = outer

    def _compute(self, owner: Value, arguments: list[Argument]) -> Value:
        if isinstance(owner, Instance) and owner.of and find_in_class(owner.of, "call"):
            built = owner.cells.get("<built>")
            if find_in_class(owner.of, "build") and not (built and built.current):
                self.machine.set_attribute(owner, "<built>", Const(True), self.machine.node)
                self.machine.call(
                    self.machine.get_attribute(owner, "build"), [Argument(Unknown("a shape"))]
                )
            return self.machine.call(self.machine.get_attribute(owner, "call"), arguments)
        output = self.derived("a layer", *(a.value for a in arguments), *self.weights(owner))
        output.eager.depth = owner.info.get("depth") if isinstance(owner, Handle) else None
        if output.eager.depth != 0:
            output.traits |= Trait.STRUCTURED
        if isinstance(owner, Handle) and (layers := list(layers_with_modes(owner))):
            (site, model, _), mode = self._open_layers[0], self._open_layers[-1][2]
            weights = self.weights(model)
            self.trace.layer_calls += [LayerCall(site, weights, x, mode, output) for x in layers]
        return output

    def model_member(self, owner: Handle | Instance, name: str) -> Value:
        """What a layer, model or module inherits from TensorFlow."""
        if name in _LISTINGS:
            listed = [w for w in self.weights(owner) if not w.has(Trait.UNTRAINABLE)]
            return self.machine.sequence("list", Items((), either(listed)))
        if name in ("__call__", "call"):
            return Native(lambda arguments: self.forward(owner, arguments))
        if name in ("predict", "predict_on_batch", "get_weights"):
            return Native(lambda arguments: self._as_arrays(owner, name, arguments))
        if name == "set_weights":
            return Native(lambda given: self.assigned(self.weights(owner), name, given))
        if name in ("add", "add_weight"):
            return Native(lambda arguments: self._add(owner, name, arguments))
        if name in ("fit", "train_on_batch"):
            return Native(lambda _: self._fit(owner))
        if name == "losses":
            penalty = self.derived("losses", *self.weights(owner), opaque=True)
            return self.machine.sequence("list", Items((), penalty))
        return Unknown(f"the attribute `{name}` of a layer")

    def assigned(self, variables: list[Node], symbol: str, arguments: list[Argument]) -> Node:
        """Later reads under the same tape depend on what was written, yet get no gradient."""
        node = self.derived(symbol, *(argument.value for argument in arguments), cut="assign")
        node.traits |= Trait.EFFECT
        for variable in variables:
            variable.eager.assigned = node
        return self.derived(symbol, *variables, opaque=True)

    def _as_arrays(self, owner: Value, name: str, arguments: list[Argument]) -> Node:
        given = [argument.value for argument in arguments]
        node = self.derived(name, *given, *self.weights(owner), cut="numpy")
        node.eager.is_array = True
        return node

    def _add(self, owner: Handle | Instance, name: str, arguments: list[Argument]) -> Value:
        added = self.variable(name, arguments) if name == "add_weight" else NONE
        parts = [added, *(argument.value for argument in arguments)]
        if isinstance(owner, Handle):
            owner.info["parts"] += parts
        else:
            holder = Handle("Layer", self.machine.action, {"parts": parts})
            self.machine.set_attribute(
                owner, f"<part {self.machine.tick()}>", holder, self.machine.node
            )
        return added

    def _fit(self, model: Handle | Instance) -> Value:
        if isinstance(model, Handle):
            self.forward(model, [], Mode.TRAINING)
        elif model.of and find_in_class(model.of, "train_step"):
            start = len(self.trace.frames)
            step = self.machine.get_attribute(model, "train_step")
            self.machine.call(step, [Argument(self.derived("a batch", opaque=True))])
            self.trace.indirect.update(self.trace.frames[start : start + 1])
        return Unknown("a history")


def _depth(name: str, arguments: list[Argument]) -> int:
    """How many levels of lists may be around the tensors that a layer gives."""
    if name.endswith(".Sequential"):
        return 0
    if name.startswith("tf.keras.layers."):
        return DEEPEST_OUTPUTS if any(word in name for word in _MAY_GIVE_SEVERAL) else 0
    plain = [argument.value for argument in arguments if not argument.keyword]
    outputs = next((a.value for a in arguments if a.keyword == "outputs"), [*plain, None, None][1])
    if not name.endswith(".Model") or not outputs:
        return 0 if ".applications." in name else DEEPEST_OUTPUTS
    content = outputs.content() if isinstance(outputs, Container) else None
    items = content.every() if isinstance(content, Items) else [outputs]
    if all(isinstance(item, Node) and not item.has(Trait.STRUCTURED) for item in items):
        return int(len(items) > 1 or content is not None)
    return DEEPEST_OUTPUTS


def written_name(node: Node) -> str:
    """What the author calls a variable or a layer."""
    statement = node.site.action.statement
    if isinstance(statement, ast.Assign) and statement.value is node.site.node:
        return ast.unparse(statement.targets[0])
    if isinstance(statement, ast.Assign):
        sides = (getattr(side, "elts", ()) for side in (statement.targets[0], statement.value))
        for target, value in zip(*sides, strict=False):
            if value is node.site.node:
                return ast.unparse(target)
    for keyword in getattr(node.site.node, "keywords", ()):
        if keyword.arg == "name" and isinstance(keyword.value, ast.Constant):
            return str(keyword.value.value)
    if isinstance(statement, ast.Assign):
        return ast.unparse(statement.targets[0])
    return f"{node.symbol.rpartition('.')[2]} (line {node.site.span.line})"
