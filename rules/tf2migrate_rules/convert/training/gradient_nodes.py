"""The nodes that stand for gradients, and what lies behind them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from tf2migrate.rule import Call, Node, Trace, Trait, Value, differentiable_ancestors

_RESULT = Trait.GRADIENT | Trait.MAYBE_NONE | Trait.STRUCTURED


@dataclass
class BatchNorms:
    in_branches: list[Node] = field(default_factory=list)  # Fused ones, inside a branch or a loop.


def gradient(call: Call, target: str, source: str, sources: Value, *more: Value | None) -> Node:
    """The gradient of the argument `target` with respect to `sources`."""
    node = call.tensor(_RESULT, [call[target], sources, *more])
    node.targets = call.consume(call[target])
    node.sources = call.consume(sources)
    node.target_parameter, node.source_parameter = target, source
    return node


def differentiated_twice(trace: Trace) -> set[Node]:
    """The nodes that a gradient of a gradient passes through."""
    return trace.cached(_differentiated_twice)


def _differentiated_twice(trace: Trace) -> set[Node]:
    def behind(nodes: Iterable[Node]) -> set[Node]:
        gradients = (node for node in nodes if node.has(Trait.GRADIENT))
        return differentiable_ancestors(t for node in gradients for t in node.targets)

    return behind(behind(trace.nodes))
