"""Compares a port with one run of the original. A mismatch counts only after the innocent
explanations are ruled out: a time that was printed, a port that was stopped too soon, a race in
the original, rounding errors that grew, and draws made in another order.
"""

import copy
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tf2migrate.verification import evidence, steadiness
from tf2migrate.verification.comparison import Comparison
from tf2migrate.verification.program import Program, Steering
from tf2migrate.verification.recording import Recording
from tf2migrate.verification.result import Verdict, Verification
from tf2migrate.verification.tolerance import Tolerance, first_unsteady_step

_JITTER_ULPS = 16
_WIDE_JITTER_ULPS = 128
_NEAR_MISS = 100  # An error up to this many times the tolerance may come from a kink.
_CHAOS = 0.01  # Beyond this much noise, ten times the noise would excuse real faults.
_STEADY_STEPS_NEEDED = 3
_LONGER = 4
_GROSS = 0.1
_UNUSED_SOURCES_TRIED = 6
_MOST_STEERED_NUMBERS = 50_000_000
_RACE = "The original reads a variable that the same run writes, which TF1 may do in either order"


@dataclass
class Attempt:
    """A comparison, and how both sides were run for it."""

    comparison: Comparison
    draw_mode: str
    port_options: dict[str, Any]
    op_order: list[list[str]] = field(default_factory=list)  # Imposed on the original.
    steering: Steering | None = None

    def rerun(self, original: Program, purpose: str, **changes: Any) -> Recording:
        options = {"op_order": self.op_order, "steering": self.steering, **changes}
        return _record_again(self.comparison.original, original, self.draw_mode, purpose, **options)


@dataclass(frozen=True)
class Outcome:
    verification: Verification
    attempt: Attempt
    unsteady: int | None = None  # From this step on, rounding alone moves the original far.

    @property
    def comparison(self) -> Comparison:
        return self.attempt.comparison

    @property
    def is_different(self) -> bool:
        return self.verification.verdict is Verdict.DIFFERENT

    @property
    def drifts(self) -> bool:
        return self.unsteady is not None and not self.is_different

    def undecided(self, cause: str) -> "Outcome":
        changes = {"verdict": Verdict.INCONCLUSIVE, "summary": cause, "differences": ()}
        return replace(self, verification=replace(self.verification, **changes))  # type: ignore[arg-type]

    def stored(self, original: Program) -> bytes:
        """The original's recording, with what a replay needs.

        A replay cannot run the original to explain a drift, which another processor may bring. So
        what rounding does to the later steps is measured now.
        """
        recording, tolerance = self.comparison.original, copy.deepcopy(self.comparison.tolerance)
        sharp, drift = original.settings.steps, Tolerance()
        for jitter in (_JITTER_ULPS, -_JITTER_ULPS) if recording.steps > sharp else ():
            shaken = self.attempt.rerun(original, "rounding check", jitter=jitter, steering=None)
            steadiness.add_noise(drift, recording, shaken)
        for key, errors in drift.noise.items():
            for step, error in errors.items():
                if int(step) > sharp + 1:
                    tolerance.note(key, int(step), error, 1.0)
        return recording.to_bytes(
            port_options=self.attempt.port_options,
            noise=tolerance.noise,
            volatile=sorted(tolerance.volatile),
        )


def settle(recording: Recording, original: Program, port: Program, keep: bool) -> Outcome:
    """With `keep`, the recording is made ready for ports that have not been written yet."""
    attempt = _attempt(recording, port, "distinct", frozenset())
    if attempt.comparison.mismatches and recording.header["restarts_race"]:
        course = recording.header["course"] | {"restarts_last": True}
        other = _record_again(recording, original, "distinct", "reading first", course=course)
        if other.ending != "failed":
            attempt = max(attempt, _attempt(other, port, "distinct", frozenset()), key=_progress)
    if keep or any(mismatch.is_output for mismatch in attempt.comparison.mismatches):
        _ignore_volatile(attempt, original)
    first = replace(attempt)
    outcome = _settle(attempt, original, port)
    if outcome.attempt.steering and outcome.verification.verdict is not Verdict.EQUIVALENT:
        return replace(
            outcome, attempt=first
        )  # A recording must not carry a wrong port's gradients.
    return outcome


def _ignore_volatile(attempt: Attempt, original: Program) -> None:
    before = attempt.comparison
    recording = before.original
    again = attempt.rerun(original, "at another time", leaping_clock=True)
    if not steadiness.computed_alike(recording, again):  # It may go by the clock.
        again = attempt.rerun(original, "again")
    if volatile := steadiness.volatile(recording, again):
        tolerance = replace(before.tolerance, volatile=volatile)
        attempt.comparison = Comparison(recording, before.port, tolerance)


def _record_again(
    first: Recording, original: Program, mode: str, purpose: str, **options: Any
) -> Recording:
    course = options.pop("course", first.header["course"])
    # A run that no longer ends where the first did must still end.
    steps = first.steps if first.ending == "stopped" else _LONGER * first.steps + 10
    return original.record(purpose, course=course, steps=steps, draw_mode=mode, **options)


def _attempt(
    recording: Recording, port: Program, mode: str, volatile: frozenset[str], **options: Any
) -> Attempt:
    def run(steps: int, purpose: str, **changes: Any) -> Attempt:
        inherited = {key: recording.header[key] for key in ("course", "expects_gradients")}
        job = {"steps": steps, **inherited, **options, **changes}
        found = port.record(purpose, plan=recording.draws, **job)
        tolerance = Tolerance(port.settings.rtol, port.settings.atol, volatile=volatile)
        return Attempt(Comparison(recording, found, tolerance), mode, job)

    # A port may split one of the original's steps into several.
    generous = _LONGER * recording.steps + 10
    ended = recording.ending != "stopped"
    attempt = run(generous if ended else max(recording.steps, port.settings.steps), "")
    if attempt.comparison.mismatches and (redraws := _redraws(attempt.comparison.port)):
        keys = _initial_keys(recording, attempt.comparison.port) | options.get("chosen_keys", {})
        changes: dict[str, Any] = {"redraws": redraws, "chosen_keys": keys}
        once = run(attempt.port_options["steps"], "initialised once", **changes)
        if _progress(once) > _progress(attempt):
            attempt, options = once, options | changes
    # Where draws are made equal, one could stand in for another that is used.
    while mode == "distinct" and (guesses := list(_unused_sources(attempt))):
        steps = attempt.port_options["steps"]
        tries = (run(steps, "with unused draws", unused_sources=guess) for guess in guesses)
        if not (
            better := next((t for t in tries if _steps_agreed(t) > _steps_agreed(attempt)), None)
        ):
            break
        attempt, options["unused_sources"] = better, better.port_options["unused_sources"]
    if ended:
        return attempt
    mismatches = attempt.comparison.mismatches
    if mismatches and mismatches[0].ran_out and attempt.comparison.port.ending == "stopped":
        longer = run(generous, "for longer")
        later = longer.comparison.mismatches
        if not later or later[0].step > mismatches[0].step:
            return longer
    return attempt


def _redraws(port: Recording) -> dict[str, int]:
    """The draws that initialise an untrained variable a second time, each with its first.

    A TF2 variable draws when it is made, and again if the port keeps the original's initializer.
    """
    return {str(draw["serial"]): draw["redraws"] for draw in port.draws if "redraws" in draw}


def _initial_keys(original: Recording, port: Recording) -> dict[str, list[int]]:
    """The keys for a port that starts older variables afresh along with new ones.

    The new ones drew when they were made, and so ahead of their turn in the initializer.
    """
    if not any("restarts" in draw for draw in port.draws):
        return {}
    planned = defaultdict(list)
    for draw in original.draws[::-1]:
        if draw["phase"] == "setup" and "pipeline" not in draw:
            planned[draw["kind"], draw["size"]].append(draw["key"])
    ahead, keys = set(_redraws(port).values()), dict[str, list[int]]()
    for draw in sorted(port.draws, key=lambda draw: draw["serial"]):
        is_initial = draw["phase"] == "setup" or "redraws" in draw or "restarts" in draw
        first, left = str(draw.get("redraws", draw["serial"])), planned[draw["kind"], draw["size"]]
        if is_initial and draw["serial"] not in ahead and first not in keys and left:
            keys[first] = left.pop()
    return keys


def _unused_sources(attempt: Attempt) -> Iterator[dict[str, list[int]]]:
    """Guesses at the random ops that one side runs for nothing, in the call that first differs.

    They still get numbers of their own, so a guess only helps if nothing depends on them.
    """
    comparison, known = attempt.comparison, attempt.port_options.get("unused_sources", {})
    if restored := [s for s in _drawn_for_nothing(comparison) if s not in known.get("port", ())]:
        yield known | {"port": [*known.get("port", ()), *restored]}
    for first in comparison.mismatches[:1]:
        sides = {
            side: [
                d
                for d in recording.draws
                if d["event"] == event
                and d["phase"] != "setup"
                and d["source"] not in known.get(side, ())
            ]
            for side, recording, event in (
                ("original", comparison.original, first.event),
                ("port", comparison.port, first.port_event),
            )
        }
        fewer, side = sorted(sides, key=lambda name: len(sides[name]))
        needed, drawn = (Counter((d["kind"], d["size"]) for d in sides[s]) for s in (fewer, side))
        # A draw of a size that the other side never uses takes nobody's numbers.
        excess = {shape: count for shape, count in (drawn - needed).items() if shape in needed}
        counts = Counter(d["source"] for d in sides[side][::-1] if (d["kind"], d["size"]) in excess)
        size = sum(excess.values()) // max(counts.values(), default=1)
        choices = itertools.combinations(counts, size) if size else ()
        for sources in itertools.islice(choices, _UNUSED_SOURCES_TRIED):
            yield known | {side: [*known.get(side, ()), *sources]}


def _drawn_for_nothing(comparison: Comparison) -> list[int]:
    """The sources of initial values that only the port draws, if they took others' numbers.

    A TF2 variable draws when it is made, where TF1's was only ever loaded from a checkpoint.
    """
    loaded = (other for one, other in comparison.pairs.items() if not one.draws)
    serials = {serial for variable in loaded for serial in variable.draws}
    draws = [draw for draw in comparison.port.draws if draw["serial"] in serials]
    is_suspect = comparison.mismatches and any(draw.get("planned") for draw in draws)
    return [draw["source"] for draw in draws] if is_suspect else []


def _progress(attempt: Attempt) -> tuple[float, int]:
    return _steps_agreed(attempt), -len(attempt.comparison.mismatches)


def _settle(attempt: Attempt, original: Program, port: Program) -> Outcome:
    unsteady: int | None = None

    def conclude(chosen: Attempt, *notes: str) -> Outcome:
        return Outcome(
            evidence.conclude(chosen.comparison, original, port, notes), chosen, unsteady
        )

    def undecided(cause: str) -> Outcome:
        return conclude(attempt).undecided(cause)

    comparison = attempt.comparison
    if comparison.only_port_fails or all(m.is_certain for m in comparison.mismatches[:1]):
        return conclude(attempt)
    if comparison.laid_out_differently:
        return undecided(
            "The port keeps the same number of weights in variables of other shapes, so they "
            f"cannot be paired: {comparison.mismatches[0].text}."
        )

    orders = _other_orders(attempt, original)
    attempt = max([attempt, *orders], key=_progress)
    unsteady = _allow_for_noise(attempt, original, port) if attempt.comparison.mismatches else None
    if unsteady is not None:
        again = attempt.rerun(original, "again")
        if (step := first_unsteady_step(attempt.comparison.original, again, 1e-4)) is not None:
            when = f"at step {step}" if step else "before training"
            return undecided(
                f"The original disagrees with itself {when}: two runs of it differ. It may take "
                "a seed from the clock, or draw from a generator that cannot be aligned."
            )
    if attempt.comparison.mismatches and _has_lookalike_draws(attempt.comparison):
        attempt, unsteady = _reorder_draws(attempt, unsteady, original, port)
    if attempt.comparison.mismatches:
        if orders and _within_race(attempt.comparison, orders):
            return undecided(
                f"{_RACE}, and the port's error is within the spread of those orders: "
                f"{attempt.comparison.mismatches[0].text}."
            )
        if unsteady is not None and _steps_agreed(attempt) >= unsteady > _STEADY_STEPS_NEEDED:
            return undecided(
                f"The programs agree until step {unsteady}, from which rounding alone moves the "
                f"original's numbers by over {_CHAOS:.0%}. Later, "
                f"{attempt.comparison.mismatches[0].text}."
            )
        if _only_initial_draws_differ(attempt.comparison):
            return undecided(
                f"{attempt.comparison.mismatches[0].variable.label} starts from a like "  # type: ignore[union-attr]
                "distribution on both sides, but drawn in ways that cannot be aligned."
            )
        return conclude(attempt)
    if unsteady is not None and unsteady <= _STEADY_STEPS_NEEDED:
        return undecided(
            f"The original is too sensitive to rounding to compare with: a change in the last "
            f"digits of its initial values moves its numbers by over {_CHAOS:.0%} at step "
            f"{unsteady}."
        )
    notes = [f"{_RACE}. The port agrees with one of them."] if attempt.op_order else []
    if unsteady is not None:
        notes.append(
            f"From step {unsteady} on, rounding alone moves the original's numbers by over "
            f"{_CHAOS:.0%}, so later steps are weak evidence."
        )
    elif attempt.comparison.tolerance.noise or attempt.steering:
        notes.append("Some errors exceed the tolerance, and were traced to rounding noise.")
    if attempt.draw_mode == "shared noise":
        notes.append(
            "The port draws its noise in another order, so draws of one size within a step were "
            "given the same values; which of them goes where was not checked."
        )
    return conclude(attempt, *notes)


def _other_orders(attempt: Attempt, original: Program) -> list[Attempt]:
    """The comparison with each race in the original won by the read, and then by the write."""
    before = attempt.comparison
    races = before.original.header["races"]
    attempts = []
    for order in (races, [pair[::-1] for pair in races]) if races else ():
        recording = attempt.rerun(original, "other order", op_order=order)
        if recording.ending != "failed":
            comparison = Comparison(recording, before.port, before.tolerance)
            attempts.append(replace(attempt, comparison=comparison, op_order=order))
    return attempts


def _steps_agreed(attempt: Attempt) -> float:
    return next((mismatch.step for mismatch in attempt.comparison.mismatches), math.inf)


def _within_race(comparison: Comparison, orders: list[Attempt]) -> bool:
    """Whether some mixture of the orders might explain the port."""
    if comparison.mismatches[0].kind not in ("update", "gradient", "printed"):
        return False
    tolerance = copy.deepcopy(comparison.tolerance)
    for other in orders:
        steadiness.add_noise(tolerance, comparison.original, other.comparison.original, 0.2)
    return not Comparison(comparison.original, comparison.port, tolerance).mismatches


def _steer(attempt: Attempt, original: Program, port: Program) -> None:
    """Let the original apply the port's gradients wherever they are close to its own.

    Adam and its kin blow a gradient element that is pure rounding error up to a full step.
    Steered, both sides take that same step, and the original's own gradients are still compared.
    """
    before = attempt.comparison
    first = before.mismatches[0]
    errors = (
        before.tracks[first.variable].gradient_errors if first.variable in before.tracks else []
    )
    is_gross = any(e.step == first.step and e.relative > _GROSS for e in errors)
    has_drifted = any(e.relative for track in before.tracks.values() for e in track.value_errors)
    may_be_drift = first.kind in ("gradient", "update", "initial value") or (
        first.is_output and has_drifted
    )
    if not may_be_drift or not first.step or (is_gross and first.step == 1):
        return
    pairs = {one: other for one, other in before.pairs.items() if one.applied and other.gradients}
    large = [other for other in pairs.values() if other.gradients[0].array.size < other.size]
    found = before.port
    if large and sum(v.size * len(v.gradients) for v in large) <= _MOST_STEERED_NUMBERS:
        kinds = {variable.index: variable.gradients[0].kind for variable in large}
        options = {**attempt.port_options, "whole_gradients": kinds}
        found = port.record("whole gradients", plan=before.original.draws, **options)
    steering = {}
    for one, other in pairs.items():
        gradients = found.variables[other.index].whole if other in large else other.gradients
        if gradients:
            steering[str(one.index)] = np.stack([gradient.array for gradient in gradients])
    if not steering:
        return
    recording = attempt.rerun(original, "following the port", steering=steering)
    steered = replace(attempt, comparison=Comparison(recording, before.port, before.tolerance))
    if recording.ending != "failed" and _steps_agreed(steered) >= first.step:
        attempt.comparison, attempt.steering = steered.comparison, steering


def _allow_for_noise(attempt: Attempt, original: Program, port: Program) -> int | None:
    """Widen the tolerance by what rounding does to the original; return where that gets large.

    Both signs are tried, so that one run crosses any threshold that the port crossed by rounding.
    """
    unsteered = attempt.comparison
    _steer(attempt, original, port)
    before = attempt.comparison
    if not before.mismatches:
        return None
    tolerance = replace(before.tolerance, noise={})
    steps = []
    for jitter in (_JITTER_ULPS, -_JITTER_ULPS):
        shaken = attempt.rerun(original, "rounding check", jitter=jitter)
        steadiness.add_noise(tolerance, before.original, shaken)
        steps.append(first_unsteady_step(before.original, shaken, _CHAOS))
        attempt.comparison = Comparison(before.original, before.port, tolerance)
        if not attempt.comparison.mismatches or attempt.comparison.mismatches[0].step == 0:
            break
    _allow_for_kinks(attempt, original)
    if attempt.steering and _steps_agreed(attempt) <= unsteered.mismatches[0].step:
        # Steering explained nothing, so report on the original as it really runs.
        attempt.comparison = Comparison(unsteered.original, before.port, tolerance)
        attempt.steering = None
        if not attempt.comparison.mismatches:
            attempt.comparison = unsteered
    unsteady = min((step for step in steps if step is not None), default=None)
    # Steps that agreed without the allowance are good evidence, however unsteady.
    return unsteady and max(unsteady, before.mismatches[0].step)


def _allow_for_kinks(attempt: Attempt, original: Program) -> None:
    """Shake the original harder, to cross a kink, such as ReLU's, that the light shake missed.

    The effect is scaled down as much as the shake is up. That leaves the allowance for a smooth
    model as it was, and about the size of the jump for a kink.
    """
    for jitter in (_WIDE_JITTER_ULPS, -_WIDE_JITTER_ULPS):
        before = attempt.comparison
        first = next(iter(before.mismatches), None)
        if first is None or first.kind not in ("gradient", "update"):
            return
        if not (first.error or 0.0) <= _NEAR_MISS * (first.allowed or 0.0):
            return
        shaken = attempt.rerun(original, "kink check", jitter=jitter, jitter_pattern=1)
        weight = _JITTER_ULPS / _WIDE_JITTER_ULPS
        steadiness.add_noise(before.tolerance, before.original, shaken, weight)
        attempt.comparison = Comparison(before.original, before.port, before.tolerance)


def _lookalikes(recording: Recording, setup: bool) -> bool:
    """Whether draws of one size meet: among the initial values, or else in a step or pipeline."""
    draws = (d for d in recording.draws if (d["phase"] == "setup" and "pipeline" not in d) == setup)
    counts = Counter((d["kind"], d["size"], d["phase"] == "setup" or (d["event"],)) for d in draws)
    return max(counts.values(), default=0) > 1


def _has_lookalike_draws(comparison: Comparison) -> bool:
    if any(draw.get("repeated") for draw in comparison.port.draws):
        return False
    return _lookalikes(comparison.original, True) or _lookalikes(comparison.original, False)


def _reorder_draws(
    first: Attempt, unsteady: int | None, original: Program, port: Program
) -> tuple[Attempt, int | None]:
    """Find out whether the order of draws of one size is to blame.

    With all such draws equal, order cannot matter, and the variables can be paired by how they
    move. The verdict then comes from a run in which each pair has its own initial values again.
    """

    def run(recording: Recording, mode: str, **options: Any) -> tuple[Attempt, int | None]:
        attempt = _attempt(recording, port, mode, first.comparison.tolerance.volatile, **options)
        mismatches = attempt.comparison.mismatches
        return attempt, _allow_for_noise(attempt, original, port) if mismatches else None

    distinct = first.comparison.original
    shared, _ = run(_record_again(distinct, original, "shared", "equal draws"), "shared")
    if shared.comparison.mismatches:
        later = shared.comparison.mismatches[0].step > first.comparison.mismatches[0].step
        return (shared if later else first), unsteady

    ours = {draw["serial"]: draw for draw in distinct.draws}
    theirs = {draw["serial"]: draw for draw in shared.comparison.port.draws}
    keys = {}
    for one, other in shared.comparison.pairs.items():
        for a, b in zip(distinct.variables[one.index].draws, other.draws, strict=False):
            if a in ours and b in theirs:
                keys[str(b)] = ours[a]["key"]
    outcome = run(distinct, "distinct", chosen_keys=keys)
    if outcome[0].comparison.mismatches and _lookalikes(distinct, setup=False):
        recording = _record_again(distinct, original, "shared noise", "equal noise")
        outcome = run(recording, "shared noise", chosen_keys=keys)
    return outcome


def _only_initial_draws_differ(comparison: Comparison) -> bool:
    """Whether just one side drew the first values with TensorFlow, from a like distribution."""
    starts = [m.variable for m in comparison.mismatches if m.kind == "initial value" and m.variable]
    for one in starts:
        other = comparison.pairs[one]
        a = np.sort(comparison.original.history(one)[0].array)
        b = np.sort(comparison.port.history(other)[0].array)
        if bool(one.draws) == bool(other.draws) or a.size < 16 or a.size != b.size:
            return False
        gap = np.abs(np.searchsorted(a, b, "right") - np.searchsorted(b, b, "right")).max()
        if gap / a.size > 1.95 * np.sqrt(2 / a.size):  # Kolmogorov-Smirnov, at the 0.1% level.
            return False
    return bool(starts)
