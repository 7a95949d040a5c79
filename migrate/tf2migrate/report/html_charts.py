"""The geometry of the report's loss curves, and the cells of its error tables."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from tf2migrate.verification.result import StepError, Verification

_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 700, 12, 212
_MOST_COLUMNS = 14


@dataclass(frozen=True)
class Chart:
    curves: dict[str, list[tuple[float, float, str]]]  # By side: x, y and a caption.
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


@dataclass(frozen=True)
class Grid:
    steps: list[int]
    rows: list[tuple[str, list[StepError | None]]]


def loss_chart(verification: Verification) -> Chart | None:
    sides = {"original": verification.original_losses, "converted": verification.converted_losses}
    finite = [loss for losses in sides.values() for loss in losses if math.isfinite(loss)]
    if not finite:
        return None
    low, high = min(finite), max(finite)
    if low == high:
        low, high = low - (abs(low) or 1) / 2, high + (abs(high) or 1) / 2
    last = max(map(len, sides.values()))

    def x(step: int) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * (step - 0.5) / last, 1)

    def y(loss: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (loss - low) / (high - low), 1)

    def points(losses: Sequence[float]) -> list[tuple[float, float, str]]:
        drawn = [(step, loss) for step, loss in enumerate(losses, 1) if math.isfinite(loss)]
        return [(x(step), y(loss), f"step {step}: {loss:.6g}") for step, loss in drawn]

    levels = [low + (high - low) * quarter / 4 for quarter in range(5)]
    return Chart(
        {side: drawn for side, losses in sides.items() if (drawn := points(losses))},
        [(x(step), str(step)) for step in range(1, last + 1, math.ceil(last / 12))],
        [(y(level), f"{level:.4g}") for level in levels],
    )


def error_grid(verification: Verification, of: str) -> Grid | None:
    """`of` is "gradient" or "value". A long run keeps each first failure and a spread of steps."""
    rows = [
        (match.original or match.converted or "", {error.step: error for error in found})
        for match in verification.variables
        if (found := match.gradient_errors if of == "gradient" else match.value_errors)
    ]
    if not rows:
        return None
    steps = sorted({step for _, errors in rows for step in errors})
    shown = set(steps[:: math.ceil(len(steps) / _MOST_COLUMNS)])
    for _, errors in rows:
        shown.update([step for step, error in errors.items() if not error.within_tolerance][:1])
        shown.add(max(errors, key=lambda step: errors[step].relative))
    steps = sorted(shown)
    return Grid(steps, [(name, [errors.get(step) for step in steps]) for name, errors in rows])
