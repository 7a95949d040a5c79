"""What one abstract run of a TF2 program leaves for the repairs and diagnoses."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from enum import Enum, auto

from tf2migrate.analysis.graph import Node
from tf2migrate.analysis.trace import Action, Frame, Guards, Site, Trace
from tf2migrate.analysis.values import Function, Handle, Value


@dataclass(eq=False)
class Tape(Handle):
    site: Site = field(init=False)
    persistent: bool = False
    watches_variables: bool = True
    entries: list[Action] = field(default_factory=list)  # The `with` statements that opened it.
    watched: dict[Node, int] = field(default_factory=dict)  # Since when.
    is_new: bool = False  # A repair opened it, so nothing may be taken to work unseen.
    is_followed: bool = True  # False once it is opened or told to watch where we cannot see.


@dataclass(eq=False)
class Optimizer(Handle):
    site: Site = field(init=False)
    name: str = ""  # As the program spelt it, such as tf.keras.optimizers.legacy.Adam.
    is_built: bool = False


@dataclass(eq=False)
class Gradient:
    """One request for gradients. Without a tape, it is a graph's."""

    site: Site
    targets: list[Node]
    sources: list[Node]
    tape: Tape | None
    results: list[Node]
    has_one_source: bool = False  # Rather than a list of them.


@dataclass(eq=False)
class Use:
    """A call of an optimizer's method, or a mention of its attribute."""

    site: Site
    optimizer: Optimizer
    member: str
    guards: Guards
    arguments: dict[str, Value] = field(default_factory=dict)
    variables: list[Node] = field(default_factory=list)


@dataclass(eq=False)
class Event:
    """Python work that tracing freezes or breaks: "print", "draw", "read", "append" or "value"."""

    site: Site
    kind: str
    tensors: list[Node]


class Mode(Enum):
    """What a call of a layer says about `training`."""

    TRAINING = auto()  # Or perhaps so.
    INFERENCE = auto()
    UNSAID = auto()


@dataclass(eq=False)
class LayerCall:
    """A call that reaches a layer with modes. `site` and `weights` are the outermost model's."""

    site: Site
    weights: list[Node]
    layer: Handle
    mode: Mode
    output: Node


@dataclass
class EagerTrace(Trace):
    gradients: list[Gradient] = field(default_factory=list)
    optimizers: list[Optimizer] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    layer_calls: list[LayerCall] = field(default_factory=list)
    freezes_layers: bool = False
    rebindings: list[tuple[Action, Node, Node]] = field(default_factory=list)  # Variable, tensor.
    compilers: dict[Function, Site] = field(default_factory=dict)  # Where `tf.function` stands.
    wrapped: set[ast.AST] = field(default_factory=set)  # Functions under outside decorators.
    indirect: set[Frame] = field(default_factory=set)  # Called by outside code.
    guessed: set[Frame] = field(default_factory=set)  # Called by nothing, so with unknown values.

    def compiled_frame(self, frame: Frame) -> Frame | None:
        """The outermost call of a `tf.function` that `frame` runs in."""
        compiled = [f for f in frame.stack() if f.function and f.function.compiled]
        return compiled[-1] if compiled else None

    def is_surely_eager(self, frame: Frame) -> bool:
        return not self.compiled_frame(frame) and not any(
            f in self.indirect or f in self.guessed or f.node in self.wrapped for f in frame.stack()
        )

    def applications(self) -> list[Use]:
        return [use for use in self.uses if use.member in ("apply_gradients", "apply")]
