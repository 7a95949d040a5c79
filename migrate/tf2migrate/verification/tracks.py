"""Follows one variable through both recordings.

The sides need not divide their work into the same calls. Each value and gradient of the original
must appear in the port, in order; a value in between that mattered would spoil the later ones.
"""

import bisect
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tf2migrate.verification.lines import Place
from tf2migrate.verification.recording import Observation, Variable
from tf2migrate.verification.result import StepError
from tf2migrate.verification.tolerance import Tolerance, distance, magnitude, movement

_GRADIENT_ULPS = 16
_VALUE_ULPS = 2
_NEGLIGIBLE = 0.01
_LATE_RTOL = 0.02  # Over many steps, rounding is sure to move some unit across a kink.


@dataclass
class Mismatch:
    kind: str
    step: int
    event: int  # In the original; orders mismatches within a step.
    text: str
    variable: Variable | None = None
    error: float | None = None
    allowed: float | None = None
    original_sites: list[Place] = field(default_factory=list)
    converted_sites: list[Place] = field(default_factory=list)
    port_event: int | None = None
    ran_out: bool = False  # The port had nothing further, which a longer run may change.
    is_certain: bool = False  # No rounding, race or draw can explain it.

    @property
    def is_output(self) -> bool:
        """Such a mismatch is dated by the step before it."""
        return self.kind in ("result", "printed", "file")


class Track:
    def __init__(
        self,
        one: Variable,
        other: Variable,
        history: list[Observation],
        tolerance: Tolerance,
        largest_gradient: dict[int, float],
        sharp_steps: float,
        has_ended: bool,
    ) -> None:
        """After `sharp_steps` from one place, the tolerance grows with the rounding errors."""
        self._sharp_steps, self._has_ended = sharp_steps, has_ended
        self._late = _late_gradients(one, sharp_steps)
        self.largest_gap = 0.0  # Between two values that were taken for equal.
        self.one, self.other, self.history = one, other, history
        self._tolerance, self._largest_gradient = tolerance, largest_gradient
        self._rtol = tolerance.relative(one.dtype, other.dtype)
        self._spacing = tolerance.spacing(one.dtype, other.dtype)
        self._atol = (tolerance.atol or 0.0) if self._spacing else 0.0
        self.mismatches: list[Mismatch] = []
        self.value_errors: list[StepError] = []
        self.gradient_errors: list[StepError] = []
        self.horizon = -1  # The port's last event that was accounted for.
        self.gradients_unseen = False
        self.drowned = False  # Its updates are no larger than the original's own noise.
        self._position = self._start = 0
        self._allowed = 0.0
        self._merged = False
        self._follow_values()
        self._follow_gradients()

    def check_end(self, before_event: float, last_step: int) -> None:
        """The port must not have gone on changing the variable before `before_event`."""
        later = [v for v in self.other.values[self._position + 1 :] if v.event < before_event]
        if not later or self.mismatches or self._merged:
            return
        error = self._value_error(self.history[-1], later[-1])
        if error > self._allowed:
            first = next(v for v in later if self._value_error(self.history[-1], v) > self._allowed)
            still = "never changes in" if len(self.history) == 1 else "has stopped changing in"
            text = f"{{}} {still} the original, but the port changes it by {error:.3g}"
            step = first.step if len(self.history) == 1 else max(first.step, self.history[-1].step)
            marker = Observation("value", first.array, 1 << 60, 0, min(step, last_step + 1))
            self._fail("extra update", marker, first, text, error, self._allowed)

    def _follow_values(self) -> None:
        start, values = self.history[0], self.other.values
        size = magnitude(start.array)
        # One that is made during training may be restored or copied, with the rounding so far.
        is_late = start.step > self._sharp_steps and self._spacing > 0
        self._allowed = max(self._rtol, _LATE_RTOL * is_late) * size + self._atol
        found = _loaded_as(start, values, self._allowed)
        if found is None:
            first = min((g.event for g in self.other.gradients), default=math.inf if is_late else 0)
            found = max(sum(value.event < first for value in values) - 1, 0)
            text = (
                f"{{}} starts from other values: {_spread(start)} in the original, "
                f"{_spread(values[found])} in the port"
            )
            error = distance(start.array, values[found].array)
            self._fail("initial value", start, values[found], text, error, self._allowed)
            self.mismatches[-1].step = start.step if is_late else 0
        self._position = self._start = found
        self.largest_gap = distance(start.array, values[found].array)
        self._allowed = _VALUE_ULPS * self._spacing * size + self._atol

        updates = Counter(item.event for item in self.other.applied)
        scale, skipped = 0.0, 0
        for count, expected in enumerate(self.history[1:], 1):
            scale = max(scale, magnitude(movement(expected, start)))
            size = max(size, magnitude(expected.array))
            noise = self._tolerance.noise_at(f"value:{self.one.index}", expected.step)
            self.drowned |= noise >= 1
            rounding = _VALUE_ULPS * self._spacing * size * math.sqrt(count)
            rtol = self._rtol * math.sqrt(max(1, count / self._sharp_steps))
            self._allowed = (rtol + noise) * scale + rounding + self._atol
            if self._find_value(expected, scale):
                skipped, self._merged = 0, False
                continue
            following = values[self._position + 1 : self._position + 2]
            if following and skipped + 1 < updates[following[0].event]:
                skipped, self._merged = skipped + 1, True  # Several updates in one call.
            else:
                self._miss_value(expected, following, scale)

    def _find_value(self, expected: Observation, scale: float) -> bool:
        values = self.other.values
        # After a mismatch the rest is only measured, for the report.
        end = self._position + 2 if self.mismatches else len(values)
        # Staying put is the last resort, for a change too small to show.
        for index in itertools.chain(
            range(self._position + 1, min(end, len(values))), [self._position]
        ):
            if index == self._position + 2 and self._stays(expected):
                index = self._position
            if (error := self._value_error(expected, values[index])) <= self._allowed:
                self._position = index
                gap = distance(expected.array, values[index].array)
                self.largest_gap = max(self.largest_gap, gap)
                self.horizon = max(self.horizon, values[index].event)
                self.value_errors.append(StepError(expected.step, _share(error, scale), True))
                return True
        return False

    def _stays(self, expected: Observation) -> bool:
        return self._value_error(expected, self.other.values[self._position]) <= self._allowed

    def _miss_value(
        self, expected: Observation, following: list[Observation], scale: float
    ) -> None:
        self._position += len(following)
        found = self.other.values[self._position]
        error = self._value_error(expected, found)
        self.value_errors.append(StepError(expected.step, _share(error, scale), False))
        if following:
            kind, text = "update", f"the update of {{}} {_off_by(error, scale, 'its movement')}"
        elif self._position > self._start:
            kind, text = "missing update", f"the port stops updating {{}}, off by {error:.3g}"
        elif self.one.gradients:
            kind, text = "untrained variable", f"the port never trains {{}}, off by {error:.3g}"
        else:
            kind, text = "lost state", f"the port never updates {{}}, off by {error:.3g}"
        self._fail(kind, expected, found, text, error, self._allowed, ran_out=not following)

    def _value_error(self, expected: Observation, found: Observation) -> float:
        theirs = movement(found, self.other.values[self._start])
        return distance(movement(expected, self.history[0]), theirs)

    def _follow_gradients(self) -> None:
        one, other = self.one, self.other
        everything = sorted(other.computed + other.applied, key=_event)
        if not everything:
            needed = next((g for g in one.gradients if magnitude(g.array) > self._slack(g)), None)
            if needed and other.absent:
                size = magnitude(needed.array)
                text = f"the gradient of {{}} is None in the port, and {size:.3g} in the original"
                self._fail("missing gradient", needed, other.absent[0], text, size, 0.0)
            else:
                self.gradients_unseen = needed is not None
            return

        steps: dict[int, tuple[list[Observation], list[Observation]]] = defaultdict(
            lambda: ([], [])
        )
        for item in one.computed:
            steps[item.step][0].append(item)
        for item in one.applied:
            steps[item.step][1].append(item)
        # A port may use an optimizer for one train op, and update by hand for another.
        optimized = {item.step for item in other.applied}
        waiting = [g for g in everything if g.kind == "applied" or g.step not in optimized]
        since, accounted = -1, set()
        per_event = Counter(item.event for item in other.gradients)
        for _, (computed, applied) in sorted(steps.items()):
            fresh = everything[bisect.bisect_right(everything, since, key=_event) :]
            found: list[Observation | None] = []
            if applied and other.applied:
                for expected in applied:
                    found.append(hit := self._find_gradient([expected], waiting))
                    waiting = waiting[waiting.index(hit) + 1 :] if hit else waiting
                last = found[-1].event if found[-1] else since
                window = fresh[: bisect.bisect_right(fresh, last, key=_event)]
                # Clipping can hide a wrong gradient. With one on each side, they must agree.
                if len(computed) == 1 == sum(item.kind == "computed" for item in window):
                    self._find_gradient(computed, window)
            elif applied:  # The port updates by hand, from either form of the gradient.
                found.append(self._find_gradient([applied[0], *computed], fresh))
            else:
                found += [self._find_gradient([expected], fresh) for expected in computed]
            for hit in filter(None, found):
                # One call of the port may hold several steps.
                several = per_event[hit.event] > len(found)
                since = max(since, hit.event - several)
                accounted.add(hit.step)
        self._check_extra_steps(accounted)

    def _check_extra_steps(self, accounted: set[int]) -> None:
        """A step that the original never took is a difference, even if a restore undoes it."""
        if self.mismatches or not accounted:
            return
        last = math.inf if self._has_ended else max(accounted)
        for extra in self.other.applied:
            if extra.step < last and extra.step not in accounted and magnitude(extra.array):
                taken = sum(step < extra.step for step in accounted)
                expected = self.one.gradients[min(taken, len(self.one.gradients) - 1)]
                text = "the port applies a gradient to {} that the original does not"
                self._fail("extra update", expected, extra, text, magnitude(extra.array), 0.0)
                return

    def _find_gradient(
        self, forms: list[Observation], candidates: Sequence[Observation]
    ) -> Observation | None:
        """The first candidate that equals one of `forms`; else note the mismatch with the next."""
        expected, scale = forms[0], magnitude(forms[0].array)
        for candidate in candidates[: 2 if self._gradient_failed() else None]:
            for form in forms:
                if (error := distance(form.array, candidate.array)) <= self._slack(form):
                    self.horizon = max(self.horizon, candidate.event)
                    self._note_gradient(form, error, within=True)
                    return candidate
        if not candidates:
            if scale > self._slack(expected):
                text = "the port computes no further gradient for {}"
                last = self.other.gradients[-1]
                self._fail("missing gradient", expected, last, text, scale, 0.0, ran_out=True)
            return None
        error = distance(expected.array, candidates[0].array)
        self._note_gradient(expected, error, within=False)
        which = "gradient applied to" if expected.kind == "applied" else "gradient of"
        text = f"the {which} {{}} {_off_by(error, scale, 'its size')}"
        self._fail("gradient", expected, candidates[0], text, error, self._slack(expected))
        return candidates[0]

    def _gradient_failed(self) -> bool:
        return any(mismatch.kind == "gradient" for mismatch in self.mismatches)

    def _note_gradient(self, expected: Observation, error: float, within: bool) -> None:
        # A gradient that is zero but for rounding has no size of its own to measure by.
        floor = _NEGLIGIBLE * self._largest_gradient[expected.step]
        share = _share(error, max(magnitude(expected.array), floor))
        self.gradient_errors.append(StepError(expected.step, share, within))

    def _slack(self, expected: Observation) -> float:
        noise = self._tolerance.noise_at(f"gradient:{self.one.index}", expected.step)
        rounding = _GRADIENT_ULPS * self._spacing * self._largest_gradient[expected.step]
        rtol = self._rtol
        if expected in self._late:  # Near a minimum, the gradient is small and its rounding is not.
            rtol, rounding = max(rtol, _LATE_RTOL), rounding + rtol * self._late[expected]
        return (rtol + noise) * magnitude(expected.array) + rounding + self._atol

    def _fail(
        self,
        kind: str,
        expected: Observation,
        found: Observation,
        text: str,
        error: float,
        allowed: float,
        ran_out: bool = False,
    ) -> None:
        if any(mismatch.kind == kind for mismatch in self.mismatches):
            return

        def sites(variable: Variable, item: Observation) -> list[Place]:
            if kind == "initial value":
                return [variable.site]
            same = _filter(variable.computed + variable.applied, lambda g: g.event == item.event)
            if kind == "update":
                same = _filter(same, lambda g: g.kind == "applied") or same
            return [*(g.site for g in same[:1] + same[-1:]), item.site, variable.site]

        self.mismatches.append(
            Mismatch(
                kind,
                expected.step,
                expected.event,
                text.replace("{}", self.one.label),
                self.one,
                error,
                allowed,
                sites(self.one, expected),
                sites(self.other, found),
                found.event,
                ran_out,
            )
        )


def _loaded_as(start: Observation, values: list[Observation], allowed: float) -> int | None:
    """Which value is the start. A checkpoint may be loaded over another that is near it too."""
    near = (i for i, v in enumerate(values) if distance(start.array, v.array) <= allowed)
    if (first := next(near, None)) is None:
        return None
    loads = (i for i in range(first, len(values)) if values[i].round == values[first].round)
    return min(loads, key=lambda i: distance(start.array, values[i].array))


def _late_gradients(variable: Variable, sharp_steps: float) -> dict[Observation, float]:
    """Each of them, with the largest gradient before it."""
    late, peak = {}, 0.0
    counts: Counter[tuple[str, Place]] = Counter()
    for item in sorted(variable.computed + variable.applied, key=_event):
        counts[item.kind, item.site] += 1
        peak = max(peak, magnitude(item.array))
        if counts[item.kind, item.site] > sharp_steps:
            late[item] = peak
    return late


def _event(item: Observation) -> int:
    return item.event


def _filter(items: list[Observation], keep: Callable[[Observation], bool]) -> list[Observation]:
    return [item for item in items if keep(item)]


def _share(error: float, scale: float) -> float:
    return error / scale if scale else math.inf if error else 0.0


def _off_by(error: float, scale: float, of: str) -> str:
    if math.isinf(error):
        return "is not finite on one side"
    return f"is off by {error:.3g}" + (f" ({100 * error / scale:.3g}% of {of})" if scale else "")


def _spread(value: Observation) -> str:
    numbers = value.array.astype(float)
    if numbers.size <= 1:
        return " ".join(f"{number:.6g}" for number in numbers)
    return f"mean {numbers.mean():.3g} and deviation {numbers.std():.3g}"
