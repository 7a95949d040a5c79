"""Notes which collections hold the outputs of slim's layers."""

from dataclasses import dataclass, field

from tf2migrate.rule import (
    NONE,
    Call,
    Const,
    Container,
    Node,
    Value,
    options,
)
from tf2migrate_rules.convert.graph.collecting import collect
from tf2migrate_rules.convert.variables.store_use import uses_store

COMPUTED = "a computed key of named outputs"  # It must not pass for any of TF1's own keys.


@dataclass
class Outputs:
    keys: dict[Node, list[Value]] = field(default_factory=dict)
    clearing: list[Call] = field(default_factory=list)


def key_of(value: Value) -> object:
    return value.value if isinstance(value, Const) else COMPUTED


def collect_output(call: Call, collections: Value | None, output: Node) -> Node:
    """Note where a layer's result is collected, and return it."""
    for option in options(collections or NONE):
        for key in call.items(option).every() if isinstance(option, Container) else [option]:
            if key != NONE:
                uses_store(call)
                collect(call, key_of(key), output)
                call.trace.state(Outputs).keys.setdefault(output, []).append(key)
    return output
