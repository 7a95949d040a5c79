"""How large an error may be: a share of the expected size, plus rounding, plus measured noise."""

import bisect
import functools
import itertools
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from tf2migrate.verification.recording import Array, Observation, Recording

# For each dtype: the default relative tolerance, and the spacing of numbers near 1.
_PRECISION = {
    "float64": (2e-5, 2.0**-52),
    "complex128": (2e-5, 2.0**-52),
    "float32": (2e-4, 2.0**-23),
    "complex64": (2e-4, 2.0**-23),
    "float16": (2e-2, 2.0**-10),
    "bfloat16": (1e-1, 2.0**-7),
}
NOISE_MARGIN = 10
RESULT_FLOOR = 1e-6
_RESULT_FACTOR = 10  # A result sums up the errors of every variable.
_TIPPED_SHARE = 1e-3  # Of many predicted classes, rounding may tip so many.


def magnitude(array: Array) -> float:
    sizes = np.abs(array.astype(np.float64))
    return float(sizes[np.isfinite(sizes)].max(initial=0.0))


def distance(expected: Array, found: Array) -> float:
    """The largest difference. NaN equals NaN, and is infinitely far from a number."""
    if expected.shape != found.shape:
        return float("inf")
    a, b = expected.astype(np.float64), found.astype(np.float64)
    with np.errstate(invalid="ignore"):
        gaps = np.abs(a - b)
    if np.isfinite(largest := gaps.max(initial=0.0)):
        return float(largest)
    gaps[(a == b) | (np.isnan(a) & np.isnan(b))] = 0
    return float(np.nan_to_num(gaps, nan=np.inf, posinf=np.inf).max())


def movement(value: Observation, start: Observation) -> Array:
    if value.array.shape != start.array.shape:
        return value.array
    moved: Array = value.array.astype(np.float64) - np.nan_to_num(start.array, posinf=0, neginf=0)
    return moved


@dataclass
class Tolerance:
    """`noise` maps each quantity to its relative error by step, between runs of the original.

    `volatile` names what changes from one run of it to the next anyway, such as times.
    """

    rtol: float | None = None
    atol: float | None = None
    noise: dict[str, dict[str, float]] = field(default_factory=dict)
    volatile: frozenset[str] = frozenset()
    _peaks: dict[str, tuple[list[int], list[float]]] = field(default_factory=dict, init=False)

    def relative(self, *dtypes: str) -> float:
        """Integers must be equal. Where the sides' dtypes differ, the coarser one counts."""
        floats = [_PRECISION[dtype][0] for dtype in dtypes if dtype in _PRECISION]
        if not floats:
            return 0.0
        return max(floats) if self.rtol is None else self.rtol

    def spacing(self, *dtypes: str) -> float:
        return max(_PRECISION.get(dtype, (0.0, 0.0))[1] for dtype in dtypes)

    def for_result(self, dtype: str, size: float) -> float:
        floor = max(RESULT_FLOOR, self.atol or 0.0)
        return _RESULT_FACTOR * self.relative(dtype, "float32") * size + floor

    def measure(
        self, key: str, step: int, expected: Array, found: Array, dtype: str = "", size: int = 0
    ) -> tuple[float, float]:
        """The error of a result, and what is allowed. For whole numbers, both count elements."""
        dtype = dtype or expected.dtype.name
        error, scale = result_error(expected, found, dtype)
        noise = self.noise_at(key, step) * scale
        if dtype.startswith("float"):
            return error, self.for_result(dtype, scale) + noise
        return error, min(int(_TIPPED_SHARE * (size or scale)), scale // 4) + noise

    def noise_at(self, key: str, step: int) -> float:
        """The most seen up to the next step: an error may take off a step earlier in the port."""
        if key not in self.noise:
            return 0.0
        if key not in self._peaks:
            seen = sorted((int(at), error) for at, error in self.noise[key].items())
            peaks = itertools.accumulate((error for _, error in seen), max, initial=0.0)
            self._peaks[key] = [at for at, _ in seen], list(peaks)
        steps, errors = self._peaks[key]
        return NOISE_MARGIN * errors[bisect.bisect_right(steps, step + 1)]

    def note(self, key: str, step: int, error: float, scale: float, weight: float = 1.0) -> None:
        relative = min(1.0, error / scale) if scale else float(error > 0)
        if relative:
            steps = self.noise.setdefault(key, {})
            steps[str(step)] = max(steps.get(str(step), 0.0), weight * relative)
            self._peaks.pop(key, None)

    def add_noise(self, first: Recording, second: Recording, weight: float = 1.0) -> None:
        """Take note of how far the training in two runs of the original is apart."""
        note = functools.partial(self.note, weight=weight)
        for one, other in zip(first.variables, second.variables, strict=False):
            for kind in ("computed", "applied"):
                for a, b in _by_step(getattr(one, kind), getattr(other, kind)):
                    error = min(distance(a.array, item.array) for item in b)
                    note(f"gradient:{one.index}", a.step, error, magnitude(a.array))
            ours, theirs = first.history(one), second.history(other)
            scale = 0.0
            for a, b in _by_step(ours[1:], theirs[1:]):
                moved = movement(a, ours[0])
                scale = max(scale, magnitude(moved))
                error = min(distance(moved, movement(item, theirs[0])) for item in b)
                note(f"value:{one.index}", a.step, error, scale)


def result_error(expected: Array, found: Array, dtype: str) -> tuple[float, float]:
    """The error and the size: for whole numbers, the elements that differ and all of them."""
    if dtype.startswith("float") or expected.shape != found.shape:
        return distance(expected, found), magnitude(expected)
    return float(np.count_nonzero(np.abs(expected.astype(float) - found) > 1e-6)), expected.size


def _by_step(
    ours: list[Observation], theirs: list[Observation]
) -> list[tuple[Observation, list[Observation]]]:
    steps = defaultdict(list)
    for item in theirs:
        steps[item.step].append(item)
    return [(item, steps[item.step]) for item in ours if steps[item.step]]


def first_unsteady_step(first: Recording, second: Recording, limit: float) -> int | None:
    """The first step at which two runs of one program are apart by `limit` of its largest number.

    Step 0 is the start. A variable whose gradient is all rounding error does not count.
    """
    errors: dict[int, float] = defaultdict(float)
    scales: dict[int, float] = defaultdict(float)
    for one, other in zip(first.variables, second.variables, strict=False):
        ours, theirs = first.history(one), second.history(other)
        pairs = [(0, ours[0], theirs[0])] if ours and theirs else []
        if first.first_gradient_event is None:
            pairs += [(a.step, a, b) for a, b in zip(ours[1:], theirs[1:], strict=False)]
        for a, found in _by_step(one.gradients, other.gradients):
            pairs.append((a.step, a, min(found, key=lambda b: distance(a.array, b.array))))
        for step, a, b in pairs:
            errors[step] = max(errors[step], distance(a.array, b.array))
            scales[step] = max(scales[step], magnitude(a.array))
    unsteady = [step for step, error in errors.items() if error > limit * scales[step]]
    if len(first.variables) != len(second.variables) and first.steps == second.steps:
        unsteady.append(0)
    return min(unsteady, default=None)
