"""Reaches a verdict on the whole program, and chooses how its long loops are shortened."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from tf2migrate.verification import evidence, limits
from tf2migrate.verification.calls import input_gap
from tf2migrate.verification.comparison import Comparison
from tf2migrate.verification.finite_differences import check_repaired
from tf2migrate.verification.program import NoRecording, Program, TrainedButTimedOut
from tf2migrate.verification.recording import Recording
from tf2migrate.verification.result import Verdict, Verification
from tf2migrate.verification.settling import Outcome, settle
from tf2migrate.verification.steadiness import computed_alike
from tf2migrate.verification.tolerance import Tolerance

# Further sets of random draws for a coarse result, by what the port shows of its data.
_DRAWS_IF_FED_OTHERWISE = 8
_DRAWS_IF_UNSEEN = 2


def judge(
    original: Program,
    port: Program,
    keep_recording: bool = False,
    repaired_fault: Callable[[], str | None] = lambda: None,
    on_todays_libraries: Callable[[], Program] | None = None,
    mend: Callable[[], Mapping[str, bytes]] = dict,
) -> Verification:
    """`repaired_fault` describes a fault that the original has and the port has not, if any.

    `on_todays_libraries` gives the original on the embedded default, if it runs elsewhere.
    `mend` gives its files with the rewrites for today's libraries, for when it fails without.
    """
    mending: tuple[str, ...] = ()
    try:
        try:
            recording = _record(original)
            if recording.ending == "failed" and (files := mend()):
                plain, original = (
                    original,
                    replace(original, tree=replace(original.tree, mended=files)),
                )
                mending = (limits.mended(original.tree, evidence.failure(recording)),)
                before, recording = recording, _record(original)
                if recording.header["error"] == before.header["error"]:
                    original, recording, mending = plain, before, ()
        except TrainedButTimedOut as error:
            result = _judge_first_steps(original, port, str(error))
        else:
            result = _judge_whole(
                recording, original, port, keep_recording, repaired_fault, on_todays_libraries
            )
    except NoRecording as error:
        result = evidence.bare(Verdict.INCONCLUSIVE, str(error), original, port)
    return replace(result, limits=(*result.limits, *mending))


def _judge_whole(
    recording: Recording,
    original: Program,
    port: Program,
    keep: bool,
    repaired_fault: Callable[[], str | None],
    on_todays_libraries: Callable[[], Program] | None,
) -> Verification:
    if recording.ending == "failed":
        fault = repaired_fault()
        if fault or not (recording.cuts or recording.steps >= original.settings.steps):
            return _as_repair(evidence.original_failed(original, port, recording), port, fault)
    outcome = _follow(recording, original, port, keep)
    if outcome.verification.verdict is Verdict.EQUIVALENT:
        outcome = _with_other_draws(outcome, original, port, keep)
    if outcome.is_different and on_todays_libraries:
        outcome = _blame_libraries(outcome, on_todays_libraries, port)
    verification = outcome.verification
    if outcome.is_different and (fault := repaired_fault()):
        verification = _as_changed_by_repair(verification, port, fault)
    return replace(verification, recording=outcome.stored(original) if keep else None)


def replay(recording: Recording, port: Program) -> Verification:
    """Judge the port against a stored recording of the original."""
    header, settings = recording.header, port.settings
    volatile = frozenset(header["volatile"])
    tolerance = Tolerance(settings.rtol, settings.atol, header["noise"], volatile)
    try:
        found = port.record(plan=recording.draws, **header["port_options"])
    except NoRecording as error:
        return evidence.bare(Verdict.INCONCLUSIVE, str(error), None, port)
    return evidence.conclude(Comparison(recording, found, tolerance), None, port)


def _record(original: Program, purpose: str = "", **choices: Any) -> Recording:
    recording = original.record_whole(purpose, **choices)
    if recording.ending == "failed" and _has_skipped(recording):
        # It may count on every turn having run.
        plain = original.record_whole("without last turns", **choices, skips=False)
        return recording if plain.ending == "failed" else plain
    return recording


def _judge_first_steps(original: Program, port: Program, cause: str) -> Verification:
    recording = original.record_whole("first steps", original.settings.steps)
    outcome = settle(recording, original, port, keep=False)
    if outcome.comparison.mismatches or outcome.is_different:
        return outcome.verification
    return outcome.undecided(f"{cause} The first {recording.steps} steps agree.").verification


def _follow(recording: Recording, original: Program, port: Program, keep: bool) -> Outcome:
    outcome = settle(recording, original, port, keep)
    rounds, long_from = original.settings.steps, recording.header["course"]["long_from"]
    if outcome.drifts and (long_from or recording.rounds) > 2 * rounds:
        # Fewer steps leave less rounding, and so a sharper look at what comes after them.
        sooner = _record(original, "shortened", long_from=rounds)
        if sooner.ending == recording.ending and sooner.rounds < recording.rounds:
            recording, outcome = sooner, settle(sooner, original, port, keep)
    comparison = outcome.comparison
    if not outcome.is_different or not comparison.differs_only_after_a_cut:
        return outcome

    trains_otherwise = comparison.port.ending != "failed" and comparison.trains_otherwise
    if _has_skipped(recording) and (trains_otherwise or not comparison.cuts_line_up):
        long_from = recording.header["course"]["long_from"]
        # Leaving all loops at once is a point that nested loops share with a flat one.
        plain = original.record_whole("without last turns", long_from=long_from, skips=False)
        second = settle(plain, original, port, keep)
        if comparison.cuts_line_up and not second.is_different:
            return outcome.undecided(
                f"The first steps agree, but not the last turn of a long loop. "
                f"{outcome.verification.summary} That is a difference, unless one side counts its "
                "steps where the other goes by the loop's variable."
            )
        outcome, comparison = second, second.comparison
    if outcome.is_different and comparison.differs_only_after_a_cut and not comparison.cuts_line_up:
        return outcome.undecided(
            "The first steps agree, but the two programs' long loops could not be left at the same "
            "point, so the rest was not compared. Give them arguments that make the run short."
        )
    return outcome


def _with_other_draws(outcome: Outcome, original: Program, port: Program, keep: bool) -> Outcome:
    """An accuracy on other rows may agree for one set of weights, and not for the next."""
    first, doubts = outcome.comparison.original, outcome.comparison.doubts
    tries = _DRAWS_IF_UNSEEN if doubts.unseen and not first.cuts else 0
    for seed in range(1, 1 + (_DRAWS_IF_FED_OTHERWISE if doubts.fed_otherwise else tries)):
        try:
            course = first.header["course"] | {"seed": seed}
            recording = original.record_whole("other draws", **course)
            if recording.ending != first.ending or computed_alike(first, recording):
                break
            other = settle(recording, original, port, keep)
        except NoRecording:
            break
        mismatches = other.comparison.mismatches
        if other.is_different and mismatches and mismatches[0].is_output:
            return other
    return outcome


def _has_skipped(recording: Recording) -> bool:
    return any(cut["skips"] for cut in recording.cuts)


def _blame_libraries(outcome: Outcome, modern: Callable[[], Program], port: Program) -> Outcome:
    """The same numpy code may make other data today, which is no fault of the port."""
    comparison = outcome.comparison
    if comparison.port.ending == "failed" or not comparison.inputs_may_differ:
        return outcome
    original = modern()
    try:
        recording = original.record_whole(
            "on today's numpy", **comparison.original.header["course"]
        )
        gap = recording.ending != "failed" and input_gap(comparison.original, recording)
        if not gap or settle(recording, original, port, False).is_different:
            return outcome
    except NoRecording:
        return outcome
    return outcome.undecided(
        f"The model agrees, and the input data do not: the original itself feeds other numbers "
        f"{gap} on today's Python, numpy and SciPy than on those of TF 1.15. Given today's, both "
        "programs agree. Look for an order or a default that those libraries have changed."
    )


def _as_changed_by_repair(different: Verification, port: Program, fault: str) -> Verification:
    """A repair is meant to change the numbers, so they cannot show whether the port is right."""
    checked = check_repaired(port)
    if checked.verdict is not Verdict.EQUIVALENT:
        return replace(different, warnings=(*different.warnings, fault, checked.summary))
    summary = (
        f"{fault} So other numbers are expected. {different.summary} The port's gradients agree "
        "with its loss. If the repair is the only change, check the port with --repaired."
    )
    return replace(different, verdict=Verdict.INCONCLUSIVE, summary=summary, differences=())


def _as_repair(failed: Verification, port: Program, fault: str | None) -> Verification:
    """An original that cannot work leaves the port's own loss to check against."""
    if fault is None:
        return failed
    checked = check_repaired(port)
    if not checked.variables:  # Perhaps both lack their data.
        return replace(failed, warnings=(fault, checked.summary))
    return replace(checked, warnings=(fault, failed.summary, *checked.warnings))
