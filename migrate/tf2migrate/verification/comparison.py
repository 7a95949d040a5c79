"""Compares two recordings."""

import math
from collections import Counter, defaultdict
from functools import cached_property

from tf2migrate.verification.calls import compare_results, input_hint
from tf2migrate.verification.coarse import Doubts, doubts
from tf2migrate.verification.files import compare_files
from tf2migrate.verification.lines import place
from tf2migrate.verification.matching import match
from tf2migrate.verification.printed import Gap, Texts
from tf2migrate.verification.recording import Recording, Variable
from tf2migrate.verification.tolerance import Tolerance, magnitude
from tf2migrate.verification.tracks import Mismatch, Track

# Within one event, causes come before their effects.
_ORDER = ("initial value", "no counterpart", "missing gradient", "gradient")
_DEBIASING = ("/biased", "/local_step")  # The parts of TF1's debiased moving average.


class Comparison:
    def __init__(self, original: Recording, port: Recording, tolerance: Tolerance) -> None:
        self.original, self.port, self.tolerance = original, port, tolerance
        self.pairs = match(original, port)
        largest: dict[int, float] = defaultdict(float)
        for item in original.by_kind["computed"] + original.by_kind["applied"]:
            largest[item.step] = max(largest[item.step], magnitude(item.array))
        course = original.header["course"]
        sharp = course["rounds"] if course else math.inf
        ended = original.ending == "finished"
        self.tracks = {
            one: Track(
                one, self.pairs[one], original.history(one), tolerance, largest, sharp, ended
            )
            for one in original.variables
            if one in self.pairs
        }
        horizon = max((track.horizon for track in self.tracks.values()), default=-1)
        # Once the original has ended, anything more that the port does is a difference.
        self._end = math.inf if ended else horizon
        for track in self.tracks.values():
            track.check_end(self._end, original.steps)

        self.alone = [
            variable
            for variable in original.variables
            if variable.values and variable.role != "optimizer" and variable not in self.pairs
        ]
        taken = set(self.pairs.values())
        self.added = [v for v in port.variables if v not in taken and v.role == "model"]
        self.printed = Texts("printed", original.printed, tolerance)
        gaps = self.printed.gaps(port.printed)
        self.results = compare_results(original, port, tolerance, self.printed.agreed)
        self.files = compare_files(original, port, self.tracks, tolerance)
        found = [track.mismatches for track in self.tracks.values()]
        self.mismatches = sorted(
            [
                *(min(each, key=_earliest) for each in found if each),
                *map(self._lost, filter(self._matters, self.alone)),
                *map(self._trained_too, filter(self._is_trained, self.added)),
                *sorted(self.results.mismatches, key=_earliest)[:1],
                *map(_misprinted, gaps[:1]),
                *self.files.mismatches,
                *self._lost_shuffle(),
                *self._other_lengths(),
            ],
            key=_earliest,
        )

    @cached_property
    def doubts(self) -> Doubts:
        return doubts(self.original, self.port)

    @property
    def compared_training(self) -> bool:
        return any(track.value_errors or track.gradient_errors for track in self.tracks.values())

    @property
    def laid_out_differently(self) -> bool:
        """The same number of trained weights, cut into variables of other shapes."""
        ours = sum(v.size for v in self.alone if v.gradients)
        return ours > 0 and ours == sum(v.size for v in self.added if v.gradients)

    @property
    def only_port_fails(self) -> bool:
        return self.port.ending == "failed" != self.original.ending

    @property
    def trains_otherwise(self) -> bool:
        return any(m.variable for m in self.mismatches[:1])

    @property
    def cuts_line_up(self) -> bool:
        """Whether both sides shortened their loops at the same points, as far as the port got."""
        ours, theirs = (
            list(
                dict.fromkeys(
                    (cut["round"], cut["skips"], cut["trains"] or cut["turns"]) for cut in side.cuts
                )
            )
            for side in (self.original, self.port)
        )
        if self.port.ending == "failed":
            ours = [point for point in ours if point[0] < self.port.rounds or point in theirs]
        return ours == theirs

    @property
    def differs_only_after_a_cut(self) -> bool:
        cuts = self.original.cuts + self.port.cuts
        first = min((_earliest(m)[0] for m in self.mismatches), default=math.inf)
        return any(first > cut["step"] for cut in cuts)

    @property
    def inputs_may_differ(self) -> bool:
        """An eager port shows no inputs."""
        first = self.mismatches[0]
        if not self.original.by_kind["input"] or first.kind not in (
            "gradient",
            "result",
            "printed",
        ):
            return False
        shows_inputs = any(item.event == first.port_event for item in self.port.by_kind["input"])
        return not shows_inputs or input_hint(self.original, self.port, first) is not None

    def hints(self) -> list[str]:
        """Likely causes of the first mismatch."""
        first = self.mismatches[0]
        by_hand = first.kind == "update" and self.original.first_gradient_event is None
        if first.kind == "result":
            return [hint] if (hint := input_hint(self.original, self.port, first)) else []
        if first.kind not in ("initial value", "gradient") and not by_hand:
            return []
        found = [input_hint(self.original, self.port, first), self._noise_hint(first)]
        return [hint for hint in found if hint]

    def _noise_hint(self, first: Mismatch) -> str | None:
        at_start = first.kind == "initial value"

        def census(recording: Recording, event: int | None) -> Counter[tuple[str, int]]:
            return Counter(
                (draw["kind"], draw["size"])
                for draw in recording.draws
                if (draw["phase"] == "setup" if at_start else draw["event"] == event)
                and (at_start or draw["phase"] != "setup")
            )

        for draw in self.port.draws:
            if draw.get("repeated") and draw["event"] <= (first.port_event or 0):
                where = f" at {draw['site'][0]}:{draw['site'][1]}" if draw["site"] else ""
                return f"The port's random draw{where} repeats an earlier one, from the same seed."
        ours, theirs = census(self.original, first.event), census(self.port, first.port_event)
        when = "for its initial values" if at_start else "in this step"
        for (kind, size), _ in (ours - theirs).most_common(1):
            return f"The original draws {size} {kind} numbers {when} that the port does not."
        for (kind, size), _ in (theirs - ours).most_common(1):
            return f"The port draws {size} {kind} numbers {when} that the original does not."
        return None

    def _matters(self, variable: Variable) -> bool:
        """A constant, a step counter, a rate or a metric may live on as a Python value."""
        if variable.gradients or (variable.draws and any(other.draws for other in self.added)):
            return True
        if variable.name.endswith(_DEBIASING):  # Like slots, these show in what they serve.
            return False
        is_counter = variable.size == 1 and variable.dtype.startswith("int")
        moves = len(self.original.history(variable)) > 1
        # One that starts empty changes its shape, which says nothing about the port's layout.
        return moves and variable.size > 0 and variable.role == "model" and not is_counter

    def _is_trained(self, variable: Variable) -> bool:
        return any(g.event <= self._end and magnitude(g.array) > 0 for g in variable.applied)

    def _lost(self, variable: Variable) -> Mismatch:
        first = (variable.gradients or self.original.history(variable)[:2][::-1])[0]
        text = f"the port has no variable like {variable.label}, of shape {list(variable.shape)}"
        kind = "no counterpart" if variable.trainable else "lost state"
        sites = [variable.site]
        # A port may make its variables as late as the step that first needs them.
        return Mismatch(
            kind, first.step, first.event, text, variable, original_sites=sites, ran_out=True
        )

    def _trained_too(self, variable: Variable) -> Mismatch:
        text = (
            f"the port trains {variable.label}, of shape {list(variable.shape)}, which the "
            "original lacks"
        )
        step = variable.applied[0].step
        return Mismatch("extra variable", step, 1 << 60, text, converted_sites=[variable.site])

    def _other_lengths(self) -> list[Mismatch]:
        """Loops that are shortened alike would hide that one is longer."""
        if len(self.original.cuts) == len(self.port.cuts) and self.cuts_line_up:
            for one, other in zip(self.original.cuts, self.port.cuts, strict=True):
                if one["length"] and other["length"] and one["length"] != other["length"]:
                    text = f"a loop has {one['length']} turns, and {other['length']} in the port"
                    found = Mismatch("loop length", one["step"], 1 << 60, text, is_certain=True)
                    found.original_sites = [place(one["site"])]
                    found.converted_sites = [place(other["site"])]
                    return [found]
        return []

    def _lost_shuffle(self) -> list[Mismatch]:
        shuffles = self.original.header["shuffles"]
        if not shuffles or self.port.header["shuffles"]:
            return []
        text = "the original shuffles its dataset, and the port does not"
        return [Mismatch("lost shuffle", 1, 1 << 60, text, original_sites=[place(shuffles[0])])]


def _misprinted(gap: Gap) -> Mismatch:
    line, twin = gap.line, gap.twin
    text = f"the original prints {gap.expected} where the port prints {gap.found}"
    if gap.expected is None:
        text = "the port prints other words than the original"
    elif twin is None:
        text = f"the original prints {gap.expected}, and the port does not"
    sites = {"original_sites": [line.site], "converted_sites": [twin.site] if twin else []}
    return Mismatch("printed", line.step - 1, line.event, text, **sites)  # type: ignore[arg-type]


def _earliest(mismatch: Mismatch) -> tuple[int, int, int]:
    rank = _ORDER.index(mismatch.kind) if mismatch.kind in _ORDER else len(_ORDER)
    step = mismatch.step + mismatch.is_output
    return (step, mismatch.event if step else 0, rank)
