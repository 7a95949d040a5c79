"""What two runs of the original show about its outputs: how far they move, and which are times."""

import functools
from collections.abc import Iterator

import numpy as np

from tf2migrate.verification import files, printed
from tf2migrate.verification.calls import result_key
from tf2migrate.verification.recording import AFTER_ALL_STEPS, Recording, Written
from tf2migrate.verification.tolerance import Tolerance, first_unsteady_step, result_error


def add_noise(tolerance: Tolerance, first: Recording, shaken: Recording, weight: float = 1) -> None:
    tolerance.add_noise(first, shaken, weight)
    note = functools.partial(tolerance.note, weight=weight)
    printed.note_noise("printed", first.printed, shaken.printed, note)
    for one, other in zip(first.by_kind["result"], shaken.by_kind["result"], strict=False):
        note(result_key(one), one.step, *result_error(one.array, other.array, one.dtype))
    for file, twin in _files(first, shaken):
        printed.note_noise(file.name, file.lines, twin.lines, note)
        for name, array in file.arrays.items() if file.kind == "arrays" else ():
            error = result_error(array, twin.arrays.get(name, array), array.dtype.name)
            note(files.array_key(file, name), AFTER_ALL_STEPS, *error)


def computed_alike(first: Recording, again: Recording) -> bool:
    pairs = zip(first.observations, again.observations, strict=False)
    is_as_long = (first.ending, len(first.observations)) == (again.ending, len(again.observations))
    return (
        is_as_long
        and first_unsteady_step(first, again, 0) is None
        and not any(
            one.kind == "result" and one.array.tobytes() != other.array.tobytes()
            for one, other in pairs
        )
    )


def volatile(first: Recording, again: Recording) -> frozenset[str]:
    """What differs between two runs that were given the same."""
    keys = {*printed.volatile("printed", first.printed, again.printed)}
    for one, other in zip(first.by_kind["result"], again.by_kind["result"], strict=False):
        if one.site == other.site and one.array.tobytes() != other.array.tobytes():
            keys.add(result_key(one))
    for file in first.written:
        if not any(file.is_same(other) for other in again.written):
            keys.add(files.name_key(file))
    for file, twin in _files(first, again):
        keys.update(printed.volatile(file.name, file.lines, twin.lines))
        for name, array in file.arrays.items():
            if not np.array_equal(array, twin.arrays.get(name, ()), equal_nan=True):
                keys.add(files.array_key(file, name))
    return frozenset(keys)


def _files(first: Recording, second: Recording) -> Iterator[tuple[Written, Written]]:
    """They are in the order of their names, which may hold a time."""
    pairs = zip(first.written, second.written, strict=False)
    return ((file, twin) for file, twin in pairs if file.kind == twin.kind)
