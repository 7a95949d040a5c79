"""Finds results that may agree by luck: a count or a class hides much of what it was given."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from tf2migrate.verification.calls import is_same_input, split_results
from tf2migrate.verification.lines import Place
from tf2migrate.verification.recording import Observation, Recording

_WHOLE = 1e-3


@dataclass(frozen=True)
class Doubts:
    """The original's runs that have only coarse results, by what the port shows of their data."""

    fed_otherwise: list[Place]
    unseen: list[Place]


def doubts(original: Recording, port: Recording) -> Doubts:
    found = Doubts([], [])
    if original.rounds != port.rounds:
        return found
    ours, theirs = _inputs(original), _inputs(port)
    results, feeds = defaultdict(list), defaultdict(list)
    for result in split_results(original)[0]:
        results[result.event].append(result)
    for group, items in ours.items():
        for item in items:
            feeds[item.event].append((group, item))
    for event, fetched in results.items():
        rows = {item.shape[0] for _, item in feeds[event]}
        if not rows or not all(_is_coarse(result, rows) for result in fetched):
            continue
        lost = [group for group, item in feeds[event] if not _is_among(item, theirs[group])]
        if any(not _is_among(item, ours[group]) for group in lost for item in theirs[group]):
            found.fed_otherwise.append(fetched[0].site)
        elif len(lost) == len(feeds[event]) and all(result.size == 1 for result in fetched):
            found.unseen.append(fetched[0].site)
    return found


def _inputs(recording: Recording) -> dict[object, list[Observation]]:
    """By the round and the shape of a row. Scalars are settings, which a port may spell anew."""
    groups: dict[object, list[Observation]] = defaultdict(list)
    for item in recording.by_kind["input"]:
        if item.size > 1:
            groups[item.round, *item.shape[1:]].append(item)
    return groups


def _is_among(item: Observation, others: list[Observation]) -> bool:
    return any(is_same_input(item, other) for other in others)


def _is_coarse(result: Observation, rows: set[int]) -> bool:
    """Whole numbers, or shares of a batch such as an accuracy."""
    counts = (np.nan_to_num(result.array.astype(float)) * size for size in rows)
    return any(np.abs(each - np.round(each)).max(initial=0) < _WHOLE for each in counts)
