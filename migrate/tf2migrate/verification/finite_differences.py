"""Checks a program's gradients against its own loss, for a repair with no running original."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from tf2migrate.verification import evidence
from tf2migrate.verification.calls import losses
from tf2migrate.verification.limits import shortened
from tf2migrate.verification.program import NoRecording, Program
from tf2migrate.verification.recording import Observation, Recording, Variable
from tf2migrate.verification.result import (
    Difference,
    StepError,
    Unexercised,
    VariableMatch,
    Verdict,
    Verification,
)
from tf2migrate.verification.tolerance import Tolerance

METHOD = "finite-differences"
_SHIFTS = (1e-2, 1e-3, 1e-1)  # A kink spoils a long shift, and rounding a short one.
_RTOL = 0.02
_LOSS_ULPS = 4
_MOST_VARIABLES = 32
_LIMIT = "With no original to compare with, results and files were not checked."
_PREFACE = "The original cannot run, so the port was checked against finite differences of its loss"


def check_repaired(port: Program) -> Verification:
    try:
        return replace(_check(port), method=METHOD)
    except NoRecording as error:
        return replace(evidence.bare(Verdict.INCONCLUSIVE, str(error), None, port), method=METHOD)


def _check(port: Program) -> Verification:
    recording = port.record_whole(skips=False)
    if recording.ending == "failed" and recording.cuts:  # Perhaps only for being shortened.
        recording = port.record()
    if recording.ending == "failed":
        verdict, crash = evidence.port_failure(recording, port)
        found = (crash,) if verdict is Verdict.DIFFERENT else ()
        return replace(evidence.bare(verdict, crash.message, None, port), differences=found)

    matches: list[VariableMatch] = []
    differences = []
    unexercised = list(evidence.unreached(recording, port, ("step function",)))
    for variable in recording.variables:
        slope = _first_gradient(recording, variable)
        where = evidence.sites(port, [variable.site])
        if slope is None or len(matches) == _MOST_VARIABLES:
            if variable.trainable and variable.role == "model":
                text = f"the gradient of {variable.title} was not checked"
                unexercised.append(Unexercised("variable", text, next(iter(where), None)))
            continue
        claimed, measured, allowed = _measure(port, recording, variable, slope)
        error = abs(claimed - measured)
        share = error / max(abs(claimed), abs(measured)) if error else 0.0
        errors = (StepError(slope.step, share, error <= allowed),)
        matches.append(VariableMatch(None, variable.label, variable.shape, where, errors))
        if not error <= allowed:
            message = (
                f"At step {slope.step}, the gradient of {variable.label} gives a slope of "
                f"{claimed:.4g}, where the loss has {measured:.4g}."
            )
            lines = evidence.sites(port, [slope.site, variable.site])
            differences.append(
                Difference("gradient", slope.step, message, variable.label, error, allowed, lines)
            )

    verdict, summary = _verdict(port, len(matches), differences)
    return replace(
        evidence.bare(verdict, summary, None, port),
        steps=recording.steps,
        reached_end=recording.ending == "finished",
        limits=(_LIMIT, *shortened(recording)),
        differences=tuple(differences) if verdict is Verdict.DIFFERENT else (),
        variables=tuple(matches),
        converted_losses=losses(recording),
        unexercised=tuple(unexercised),
        sources=evidence.sources(port.other, port, recording.header["files"]),
    )


def _verdict(port: Program, checked: int, differences: list[Difference]) -> tuple[Verdict, str]:
    if not checked:
        return Verdict.INCONCLUSIVE, "Nothing was compared: the port differentiates no variable."
    if not differences:
        agreeing = evidence.count(checked, "variable")
        return Verdict.EQUIVALENT, f"{_PREFACE}. The gradients of {agreeing} agree."
    summary = f"{_PREFACE}. {differences[0].message}"
    authors = port.other.code if port.other else ""
    if any(word in authors for word in ("stop_gradient", "custom_gradient")):
        return Verdict.INCONCLUSIVE, f"{summary} The original alters gradients on purpose."
    return Verdict.DIFFERENT, summary


def _first_gradient(recording: Recording, variable: Variable) -> Observation | None:
    """Its first gradient, be it None, of a loss that was recorded."""
    slopes = sorted(variable.computed + variable.absent, key=lambda item: item.event)
    if not slopes or not variable.dtype.startswith("float"):
        return None
    first = slopes[0]
    same_call = [item for item in slopes if item.call == first.call]
    slope = same_call[-1]  # The outermost, where tapes are nested.
    return slope if _loss(recording, slope) is not None else None


def _loss(recording: Recording, slope: Observation) -> float | None:
    found = [i for i in recording.by_kind["loss"] if (i.call, i.site) == (slope.call, slope.site)]
    return float(found[0].array[0]) if len(found) == 1 else None


def _measure(
    port: Program, recording: Recording, variable: Variable, slope: Observation
) -> tuple[float, float, float]:
    """The slope along one direction by the gradient and by the loss, and the error allowed."""
    width = variable.values[0].array.size
    gradient = slope.array.astype(np.float64) if slope.kind == "computed" else np.zeros(width)
    # Half along the gradient, to be well above rounding; half at random, to find what it lacks.
    direction = np.random.default_rng(variable.index).standard_normal(width)
    direction *= np.copysign(1 / np.linalg.norm(direction), direction @ gradient)
    if 0 < (length := np.linalg.norm(gradient)) < math.inf:
        direction += gradient / length
    direction /= np.linalg.norm(direction) * math.sqrt(variable.size / width)
    claimed = float(direction @ gradient)
    rounding = _LOSS_ULPS * Tolerance().spacing(variable.dtype) * abs(_loss(recording, slope) or 0)
    rtol = _RTOL if port.settings.rtol is None else port.settings.rtol

    trials = []
    for size in _SHIFTS:
        ends = []
        for shift in (size * direction, -size * direction):
            nudge = {"call": slope.call, "variable": variable.index, "shift": shift.tolist()}
            options: dict[str, Any] = {
                "steps": slope.step,
                "course": recording.header["course"],
                "nudge": nudge,
            }
            moved = port.record(f"moving {variable.title}", **options)
            loss = _loss(moved, slope)
            ends.append(math.nan if loss is None else loss)
        measured = (ends[0] - ends[1]) / (2 * size)
        allowed = rtol * abs(claimed) + rounding / size + (port.settings.atol or 0.0)
        trials.append((claimed, measured, allowed))
        if abs(claimed - measured) <= allowed:
            return trials[-1]
    return trials[0]
