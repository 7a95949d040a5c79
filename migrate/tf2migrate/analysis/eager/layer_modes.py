"""Follows Keras' `training` argument down to the layers that it changes."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf2migrate.analysis.classes import find_in_class
from tf2migrate.analysis.eager.records import Mode
from tf2migrate.analysis.values import (
    NONE,
    Argument,
    Const,
    Function,
    Handle,
    Instance,
    Value,
    within,
)

_HAVE_MODES = ("BatchNormalization", "Dropout", "GaussianNoise")


def has_modes(name: str, arguments: list[Argument]) -> bool:
    """Whether a layer computes something else in training."""
    rate = next((a.value for a in arguments if a.keyword in (None, "rate", "stddev")), None)
    is_idle = isinstance(rate, Const) and rate.value == 0 and "Batch" not in name
    return any(word in name for word in _HAVE_MODES) and not is_idle


def layers_with_modes(owner: Handle) -> Iterator[Handle]:
    """The layer itself, or those of a sequential or functional model that follow its mode."""
    seen, waiting = {owner}, [owner]
    while waiting:
        layer = waiting.pop()
        if layer.info.get("has modes"):
            yield layer
        held = (part for value in layer.info.get("parts", ()) for part in within(value))
        fresh = [part for part in held if isinstance(part, Handle) and part not in seen]
        seen.update(fresh)
        waiting += fresh


def mode_of(owner: Value, arguments: list[Argument], outer: Mode | None) -> Mode:
    """The mode of a call of a layer, from within a layer whose mode is `outer`."""
    if any(argument.keyword in ("*", "**") for argument in arguments):
        return Mode.TRAINING
    cell = find_in_class(owner.of, "call") if isinstance(owner, Instance) and owner.of else None
    call = cell.current.value if cell and cell.current else None
    names, default = ["inputs", "training"], None
    if isinstance(call, Function):
        names = [parameter.arg for parameter in call.node.args.args[1:]]
        default = call.defaults.get("training")
    given = dict(zip(names, (a for a in arguments if not a.keyword), strict=False))
    argument = next((a for a in arguments if a.keyword == "training"), given.get("training"))
    if not argument or argument.value == NONE:
        if outer in (Mode.TRAINING, Mode.INFERENCE):
            return outer
        return Mode.TRAINING if default == Const(True) else Mode.UNSAID
    if not isinstance(argument.value, Const) or argument.value.value or argument.value.setting:
        return Mode.TRAINING
    # A `call` that hands on its own default has not chosen it.
    is_handed_on = outer is Mode.UNSAID and not isinstance(argument.node, ast.Constant)
    return Mode.UNSAID if is_handed_on else Mode.INFERENCE
