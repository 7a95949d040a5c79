"""Pairs each variable of the original with one of the port."""

from collections import defaultdict

from tf2migrate.verification.recording import Observation, Recording, Variable
from tf2migrate.verification.tolerance import distance, magnitude, movement

_ROUGHLY = 1e-2
_VALUES_TRIED = 4


def match(original: Recording, port: Recording) -> dict[Variable, Variable]:
    """Among variables of one shape, prefer equal values and gradients, then names, then order.

    Values come first because automatic names such as `dense_1` count differently on each side.
    """
    groups: dict[object, tuple[list[Variable], list[Variable]]] = defaultdict(lambda: ([], []))
    for variable in original.variables:
        if variable.values and variable.role != "optimizer":
            groups[_layout(variable)][0].append(variable)
    for variable in port.variables:
        if variable.values:
            groups[_layout(variable)][1].append(variable)

    pairs: dict[Variable, Variable] = {}
    for ours, theirs in groups.values():
        ranked = [
            (cost, abs(i - j), i, j)
            for i, one in enumerate(ours)
            for j, other in enumerate(theirs)
            if (cost := _cost(original.history(one), one, port.history(other), other)) is not None
        ]
        taken = set()
        for *_, i, j in sorted(ranked):
            if ours[i] not in pairs and j not in taken:
                pairs[ours[i]] = theirs[j]
                taken.add(j)
    return pairs


def _layout(variable: Variable) -> tuple[int, ...]:
    return tuple(length for length in variable.shape if length != 1)


def _cost(
    history: list[Observation], one: Variable, their_history: list[Observation], other: Variable
) -> tuple[int, ...] | None:
    """Lower is better; None if the two cannot be the same variable."""
    start = next((v for v in other.values if _near(history[0], v)), None)
    named = one.is_named and one.name == other.name
    moves, they_move = len(history) > 1, len(their_history) > 1
    trained, they_train = bool(one.gradients), bool(other.gradients or other.absent)
    followed = 0
    if start is not None:
        for value in history[1:_VALUES_TRIED]:
            step = movement(value, history[0])
            near = _ROUGHLY * magnitude(step)
            nearby = other.values[: other.values.index(start) + 3 * _VALUES_TRIED]
            followed += any(distance(step, movement(v, start)) <= near for v in nearby)
    if other.role == "optimizer" and (trained or not followed):
        return None
    if not trained and not followed and not named:
        # Unrelated counters and settings often share a shape, and a start at zero.
        if start is None and not (moves and they_move and one.dtype == other.dtype):
            return None
        if not moves and they_move and (one.size == 1 or they_train):
            return None
    slopes = (other.applied[:2] + other.computed[:2]) if trained else []
    same_slope = any(_near(one.gradients[0], slope) for slope in slopes)
    agreement = (start is not None) + followed + same_slope
    return (-agreement, trained != they_train, moves != they_move, not named)


def _near(expected: Observation, found: Observation) -> bool:
    return distance(expected.array, found.array) <= _ROUGHLY * magnitude(expected.array)
