"""What the rules for layers and cells share."""

import re

from tf2migrate.rule import (
    Call,
    Const,
    Function,
    Handle,
    Node,
    Role,
    Unknown,
    Value,
    ancestors,
    nodes_in,
    options,
)
from tf2migrate_rules.convert.variables.store_use import some_variable, uses_store

_FROM_TEXT = re.compile(r"result of (`(split|strip|lower)|builtins\.(int|float|str))\(")
ACTIVITY = "activity_regularizer"
_INSTEAD = {
    "regularizer": "Multiply the total by it instead.",
    "constraint": "Apply it as an assign instead.",
}


def _is_plain(value: Value) -> bool:
    """Whether this is a name or a number, such as a setting that was read as text."""
    if isinstance(value, Unknown):
        return value.scalar or value.is_flag or bool(_FROM_TEXT.search(value.reason))
    return isinstance(value, Const)


def through(call: Call, function: Value | None, tensor: Node, **named: Value) -> Node:
    """`tensor` after an activation or the like, which may also be a name, or absent."""
    if not function or call.is_dry_run:
        return tensor
    functions = [option for option in options(function) if not _is_plain(option)]
    results = [call.invoke(one, tensor, **named) for one in call.without_settings(functions)]
    return call.tensor(inputs=[tensor, *results]) if results else tensor


def check_regularizers(call: Call) -> None:
    """A regularizer or constraint is kept from setup on, so it cannot use what a step is fed."""
    for name, argument in call.bound.items():
        is_kept = name.endswith(("regularizer", "constraint")) and name != ACTIVITY
        for function in options(argument.value) if is_kept else ():
            if isinstance(function, Function):
                penalty = nodes_in(call.invoke(function, some_variable(call)))
                if any(node.role is Role.PLACEHOLDER for node in ancestors(penalty)):
                    kind = name.rpartition("_")[2]
                    raise call.refuse(f"This {kind} uses a placeholder. {_INSTEAD[kind]}")


def layer_object(call: Call) -> Handle:
    uses_store(call)
    check_regularizers(call)
    call.belongs_to_setup, call.suggested_name = True, "layer"
    return call.handle("Layer")
