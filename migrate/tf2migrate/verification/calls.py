"""Compares what went into and came out of the calls: feeds, losses and evaluation results."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from tf2migrate.verification.lines import Line, Place
from tf2migrate.verification.recording import Observation, Recording
from tf2migrate.verification.tolerance import Tolerance, distance, magnitude
from tf2migrate.verification.tracks import Mismatch

_LOOKAHEAD = 200
_SAME_INPUT = 1e-5
Group = tuple[int, int, bool]  # The round, the number of elements, and whether they are floats.


@dataclass
class Results:
    agreed: int = 0
    mismatches: list[Mismatch] = field(default_factory=list)
    uncompared: list[Place] = field(default_factory=list)


def compare_results(
    original: Recording, port: Recording, tolerance: Tolerance, printed_alike: Sequence[Line]
) -> Results:
    """Check the calls that change nothing. What is fetched with an update races with it in TF1.

    The results from each place must be among the port's, in order, after as much training. The
    port may compute one in numpy, so one that it lacks is a difference only if another stands in
    its place.
    """
    outcome = Results()
    in_step = original.rounds == port.rounds and original.version > 1
    quiet, busy = split_results(original)
    outcome.uncompared += [r.site for r in quiet if result_key(r) in tolerance.volatile]
    quiet = [r for r in quiet if result_key(r) not in tolerance.volatile]
    returned, returned_busy = split_results(port)
    # Reading what a function returned makes no second result.
    known = {(item.round, item.array.tobytes()) for item in port.by_kind["result"]}
    reads = [i for i in port.by_kind["read"] if (i.round, i.array.tobytes()) not in known]
    offers = _grouped(sorted(returned + reads, key=lambda item: item.index), in_step)
    others = _grouped(returned_busy + port.by_kind["loss"], in_step)
    fetched_busy = _grouped(busy + original.by_kind["loss"], in_step)
    telling = [line for line in printed_alike if line.decimals or line.in_array]
    shown = {line.event - 1 for line in telling} | {(line.site, line.round) for line in telling}

    def agree(result: Observation, offer: Observation) -> bool:
        error, allowed = _measure(result, offer, tolerance)
        return error <= allowed

    for group, results in _grouped(quiet, in_step).items():
        offered = offers.get(group, [])
        by_site = defaultdict(list)
        for result in results:
            by_site[result.site].append(result)
        missing, claimed = [], set()
        for same_site in by_site.values():
            start = 0
            for result in same_site:
                order = [*range(start, min(len(offered), start + _LOOKAHEAD * len(by_site)))]
                # A port need not compute the same thing twice.
                order += range(start)[::-1][:_LOOKAHEAD] if len(offered) < len(results) else ()
                hit = next((i for i in order if agree(result, offered[i])), None)
                if hit is not None:
                    start = max(start, hit + 1)
                    claimed.add(hit)
                elif not any(agree(result, other) for other in others.get(group, [])[:_LOOKAHEAD]):
                    missing.append(result)
        outcome.agreed += len(results) - len(missing)
        if not missing:
            continue
        trained = fetched_busy.get(group, [])[:_LOOKAHEAD] + others.get(group, [])[:_LOOKAHEAD]
        rivals = [
            offer
            for i, offer in enumerate(offered)
            if i in claimed or offer.kind != "read" or not any(agree(offer, t) for t in trained)
        ]
        for result in missing:
            twin = None
            if len(rivals) == len(results) and original.version > 1:
                pairs = list(zip(results, rivals, strict=True))
                twin = next(rival for one, rival in pairs if one is result)
            # Eager code may read logits where the original fetched their softmax.
            is_shown = result.event in shown or (result.site, result.round) in shown
            is_excused = is_shown and (twin is None or twin.kind == "read")
            if twin and not is_excused and twin.shape == result.shape and not agree(result, twin):
                outcome.mismatches.append(_mismatch(result, twin, tolerance))
                break
            if not is_excused:
                outcome.uncompared.append(result.site)
    return outcome


def result_key(result: Observation) -> str:
    return f"result:{result.site}"


def _measure(result: Observation, offer: Observation, tolerance: Tolerance) -> tuple[float, float]:
    arrays = (result.array, offer.array)
    return tolerance.measure(result_key(result), result.step, *arrays, result.dtype, result.size)


def _mismatch(result: Observation, twin: Observation, tolerance: Tolerance) -> Mismatch:
    error, allowed = _measure(result, twin, tolerance)
    how = f"is off by {error:.3g} (its size is {magnitude(result.array):.3g})"
    if not result.dtype.startswith("float"):
        how = "has other elements"
    text = f"a result of shape {list(result.shape)} {how} in a run that updates nothing"
    step, sites = result.step - 1, ([result.site], [twin.site])
    return Mismatch("result", step, result.event, text, None, error, allowed, *sites, twin.event)


def split_results(recording: Recording) -> tuple[list[Observation], list[Observation]]:
    """Those of calls that change nothing, and the others."""
    kinds = ("value", "computed", "applied")
    busy = {item.event for kind in kinds for item in recording.by_kind[kind]}
    results = recording.by_kind["result"]
    return [r for r in results if r.event not in busy], [r for r in results if r.event in busy]


def _grouped(results: list[Observation], in_step: bool) -> dict[Group, list[Observation]]:
    groups = defaultdict(list)
    for item in results:
        groups[
            item.round * in_step, item.size, not item.dtype.startswith(("int", "uint", "bool"))
        ].append(item)
    return groups


def is_same_input(one: Observation, other: Observation) -> bool:
    return distance(one.array, other.array) <= _SAME_INPUT * magnitude(one.array)


def input_hint(original: Recording, port: Recording, mismatch: Mismatch) -> str | None:
    """Say so if the call behind `mismatch` was given other inputs."""
    theirs = [item for item in port.by_kind["input"] if item.event == mismatch.port_event]
    for fed in (item for item in original.by_kind["input"] if item.event == mismatch.event):
        errors = [distance(fed.array, i.array) for i in theirs if list(i.shape) == list(fed.shape)]
        # A scalar is often a setting that the port spells otherwise, like keep_prob and rate.
        if fed.array.size > 1 and errors and min(errors) > _SAME_INPUT * magnitude(fed.array):
            return f"The inputs differ: the one of shape {list(fed.shape)} by {min(errors):.3g}."
    return None


def input_gap(first: Recording, second: Recording) -> str | None:
    """Where two runs of one program are first fed other numbers."""
    for one, other in zip(first.by_kind["input"], second.by_kind["input"], strict=False):
        if not is_same_input(one, other):
            return f"at {one.site[0]}:{one.site[1]}" if one.site else f"in step {one.step}"
    return None


def losses(recording: Recording) -> tuple[float, ...]:
    """For each step, the largest quantity that was differentiated, since their order may differ."""
    by_size = sorted(recording.by_kind["loss"], key=lambda item: abs(item.array[0]))
    by_step = {item.step: float(item.array[0]) for item in by_size}
    if not by_step:
        return ()
    return tuple(by_step.get(step, float("nan")) for step in range(1, max(by_step) + 1))
