"""What TensorFlow itself would remember between two calls. Rules read and set it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from tf2migrate.analysis.graph import Node
from tf2migrate.analysis.values import Value


@dataclass
class State:
    graph: Value | None = None  # The default graph, or None for the first.
    session: Value | None = None  # The one that was last made or entered.
    default_session: Value | None = None
    control: tuple[Node, ...] = ()  # What the open `control_dependencies` wait for.
    contexts: list[Value] = field(default_factory=list)  # The open `with` blocks.
    in_branch: bool = False  # In a function that a `cond`, a loop or a dataset traces.
    in_pipeline: bool = False  # In one that a dataset traces.
    in_step: bool = False  # In one that each step runs whole, such as a `model_fn`.

    @contextmanager
    def changed(self, **fields: object) -> Iterator[None]:
        """Give some fields other values for a while."""
        outer = {name: getattr(self, name) for name in fields}
        self._set(fields)
        try:
            yield
        finally:
            self._set(outer)

    def _set(self, fields: dict[str, object]) -> None:
        for name, value in fields.items():
            setattr(self, name, value)
