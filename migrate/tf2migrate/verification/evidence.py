"""Puts a comparison into words and into a `Verification`."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from tf2migrate.verification.calls import losses
from tf2migrate.verification.comparison import Comparison
from tf2migrate.verification.limits import limits, listed
from tf2migrate.verification.lines import Place, place
from tf2migrate.verification.program import Program
from tf2migrate.verification.recording import Recording, Variable
from tf2migrate.verification.result import (
    Difference,
    Site,
    SourcePair,
    StepError,
    Unexercised,
    VariableMatch,
    Verdict,
    Verification,
)
from tf2migrate.verification.tracks import Mismatch
from tf2migrate.verification.workspace import Tree

_MISSING_DATA = ("FileNotFoundError", "NotFoundError", "URLError", "OSError", "ConnectionError")
_MISSING_NAMES = ("AttributeError", "ImportError", "ModuleNotFoundError")


def bare(verdict: Verdict, summary: str, original: Program | None, port: Program) -> Verification:
    settings, tree = port.settings, port.tree
    return Verification(
        verdict,
        tree.entry,
        summary,
        original_environment=original.runner.environment if original else "",
        converted_environment=port.runner.environment,
        converted=tree.root / tree.entry if tree.single else tree.root,
        args=settings.args,
        cwd=settings.cwd,
        rtol=settings.rtol,
        atol=settings.atol,
        sources=sources(original.tree if original else port.other, port, []),
    )


def original_failed(original: Program, port: Program, recording: Recording) -> Verification:
    kind = recording.header["error"]["type"]
    advice = ""
    if kind in _MISSING_DATA:
        advice = " If its data is out of reach, compare the models with assert_gradients_match."
    elif kind in _MISSING_NAMES and "embedded" in original.runner.environment:
        advice = " Install what it lacks, or run it on real TF 1.15 with --tf1-python."
    summary = f"The original fails{failure(recording)}.{advice}"
    return bare(Verdict.INCONCLUSIVE, summary, original, port)


def failure(recording: Recording) -> str:
    error = recording.header["error"]
    where = f" at {error['site'][0]}:{error['site'][1]}" if error["site"] else ""
    blame = " inside tf2migrate's probe" if error["in_probe"] else ""
    return f"{where}{blame} with {error['type']}: {error['message'].rstrip('.')}"


def port_failure(recording: Recording, port: Program) -> tuple[Verdict, Difference]:
    """A package that is not installed, or a fault in the probe, says nothing about the port."""
    error = recording.header["error"]
    name = error["message"].removeprefix("No module named ").strip("'")
    is_third_party = not name.startswith(("tensorflow", "keras", "tf2_support")) and not any(
        tree and any(tree.root.rglob(name.replace(".", "/") + ".py"))
        for tree in (port.tree, port.other)
        if error["type"] == "ModuleNotFoundError" and name.replace(".", "_").isidentifier()
    )
    absent = error["type"] == "ModuleNotFoundError" and is_third_party
    where = sites(port, [place(error["site"])])
    message = f"The port fails{failure(recording)}."
    difference = Difference("failure", recording.steps + 1, message, sites=where)
    return Verdict.INCONCLUSIVE if absent or error["in_probe"] else Verdict.DIFFERENT, difference


def conclude(
    comparison: Comparison, original: Program | None, port: Program, notes: Sequence[str] = ()
) -> Verification:
    ours, theirs = comparison.original, comparison.port
    mismatches = comparison.mismatches
    differences = [_difference(mismatch, original, port) for mismatch in mismatches]
    if theirs.ending == "failed" and (comparison.only_port_fails or differences):
        verdict, crash = port_failure(theirs, port)
        differences, summary = [crash] if verdict is Verdict.DIFFERENT else [], crash.message
    elif differences:
        verdict = Verdict.DIFFERENT
        summary = " ".join([differences[0].message, *comparison.hints()])
    else:
        verdict, summary = _agreement(comparison)
        if verdict is Verdict.EQUIVALENT and (cause := _unfinished(comparison)):
            verdict, summary = Verdict.INCONCLUSIVE, f"{cause} Up to there: {summary}"
    is_embedded = original is not None and "embedded" in original.runner.environment
    files = [*ours.header["files"], *theirs.header["files"]]
    our_losses = losses(ours)
    return replace(
        bare(verdict, summary, original, port),
        steps=ours.steps,
        reached_end=ours.ending == theirs.ending == "finished",
        limits=tuple(limits(comparison, is_embedded)),
        differences=tuple(differences),
        variables=tuple(_variables(comparison, original, port)),
        original_losses=our_losses,
        converted_losses=losses(theirs)[: len(our_losses) or ours.steps],
        warnings=(*notes, *_warnings(comparison), *comparison.files.warnings),
        unexercised=tuple(dict.fromkeys(_unexercised(comparison, original, port))),
        sources=sources(original.tree if original else None, port, files),
    )


def sources(before: Tree | None, port: Program, files: list[str]) -> tuple[SourcePair, ...]:
    if before is None:
        return ()
    entry = SourcePair(port.tree.entry, before.read(before.entry), port.tree.read(port.tree.entry))
    others = sorted(set(files) - {before.entry, port.tree.entry})
    return (entry, *(SourcePair(p, before.read(p), port.tree.read(p)) for p in others))


def sites(program: Program | None, places: Iterable[Place]) -> tuple[Site, ...]:
    unique = dict.fromkeys(filter(None, places))
    if program is None:  # A stored recording has the original's lines but not their text.
        return tuple(Site("original", *each) for each in unique)
    return tuple(site for each in unique if (site := program.site(each)))


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _unfinished(comparison: Comparison) -> str | None:
    ours = comparison.original
    if ours.ending == "failed":
        subject = "With its loops shortened, the" if ours.cuts else "The"
        return f"{subject} original fails{failure(ours)}."
    for side, recording in (("original", ours), ("port", comparison.port)):
        if recording.ending == "stopped" and ours.version > 1:
            site = recording.header["last_site"]
            where = f" at {site[0]}:{site[1]}" if site else ""
            return f"The {side} was stopped{where}, in a long loop that cannot be left."
    if ours.cuts and not ours.rounds and ours.header["idle_train_ops"]:
        return "The original had not begun to train when a long loop was left."
    return None


def _outputs(comparison: Comparison) -> str | None:
    counts = {
        "result": comparison.results.agreed,
        "printed number": comparison.printed.numbers_agreed,
        "file": comparison.files.agreed,
    }
    parts = [count(number, noun) for noun, number in counts.items() if number]
    verb = "agrees" if sum(counts.values()) == 1 else "agree"
    return f"{listed(parts)} {verb}." if parts else None


def _agreement(comparison: Comparison) -> tuple[Verdict, str]:
    tracks, results = comparison.tracks.values(), comparison.results
    outputs = _outputs(comparison)
    if not comparison.compared_training:
        computed = results.agreed or any(not line.early for line in comparison.printed.agreed)
        if computed and outputs and not results.uncompared:
            return Verdict.EQUIVALENT, f"Nothing is trained; {outputs}"
        if where := next(filter(None, results.uncompared), None):
            return Verdict.INCONCLUSIVE, (
                f"Nothing is trained, and a result of the run at {where[0]}:{where[1]} was not "
                "found among the port's."
            )
        return Verdict.INCONCLUSIVE, (
            "Nothing was compared: the original computed no gradient and updated no variable "
            "that the port has too."
        )
    slopes = [error.relative for track in tracks for error in track.gradient_errors]
    trained = sum(bool(track.gradient_errors) for track in tracks)
    moved = sum(bool(track.value_errors) for track in tracks)
    parts = [f"the gradients of {count(trained, 'variable')}"] if trained else []
    parts += [f"the updates of {count(moved, 'variable')}"] if moved else []
    steps = comparison.original.steps
    text = " and ".join(parts) + " agree" + (f" over {count(steps, 'step')}" if steps else "")
    largest = max(slopes, default=None)
    text += "." if largest is None else f" (largest relative gradient error {largest:.1e})."
    return Verdict.EQUIVALENT, text[0].upper() + text[1:] + (f" {outputs}" if outputs else "")


def _difference(mismatch: Mismatch, original: Program | None, port: Program) -> Difference:
    when = f"At step {mismatch.step}" if mismatch.step else "Before training"
    if mismatch.is_output:
        when = f"After step {mismatch.step}" if mismatch.step else "Before any step"
    if mismatch.kind in ("file", "loop length"):
        when = "In the whole run"
    return Difference(
        mismatch.kind,
        mismatch.step,
        f"{when}, {mismatch.text}.",
        mismatch.variable.label if mismatch.variable else None,
        mismatch.error,
        mismatch.allowed,
        sites(port, mismatch.converted_sites) + sites(original, mismatch.original_sites),
    )


def _variables(
    comparison: Comparison, original: Program | None, port: Program
) -> Iterator[VariableMatch]:
    for one, track in comparison.tracks.items():
        yield VariableMatch(
            one.label,
            track.other.label,
            one.shape,
            sites(original, [one.site]) + sites(port, [track.other.site]),
            _worst_by_step(track.gradient_errors),
            _worst_by_step(track.value_errors),
        )
    for one in comparison.alone:
        yield VariableMatch(one.label, None, one.shape, sites(original, [one.site]))
    for other in comparison.added:
        yield VariableMatch(None, other.label, other.shape, sites(port, [other.site]))


def _worst_by_step(errors: list[StepError]) -> tuple[StepError, ...]:
    ranked = sorted(errors, key=lambda e: (e.step, not e.within_tolerance, e.relative))
    return tuple({error.step: error for error in ranked}.values())


def _warnings(comparison: Comparison) -> Iterator[str]:
    for one, track in comparison.tracks.items():
        if _is_sparse(one) and track.other.gradients and not _is_sparse(track.other):
            yield f"The gradient of {one.label} was sparse and is now dense, which can be slower."
    if comparison.mismatches:
        return
    pairs = zip(losses(comparison.original), losses(comparison.port), strict=False)
    apart = [not math.isclose(a, b, rel_tol=1e-2, abs_tol=1e-6) for a, b in pairs if a == a]
    if any(apart):
        yield (
            f"The losses differ from step {apart.index(True) + 1}, though the gradients agree. In "
            "TF1 a loss fetched with its train op may be read after the update."
        )
    slopes = comparison.original.by_kind["computed"]
    if broken := [item.step for item in slopes if not math.isfinite(item.array.sum(dtype=float))]:
        yield f"Both programs compute gradients that are not finite, from step {broken[0]}."


def _is_sparse(variable: Variable) -> bool:
    return any(item.sparse for item in variable.gradients)


def _unexercised(
    comparison: Comparison, original: Program | None, port: Program
) -> Iterator[Unexercised]:
    def item(kind: str, message: str, program: Program | None, where: Place) -> Unexercised:
        return Unexercised(kind, message, next(iter(sites(program, [where])), None))

    ours = comparison.original
    for where in ours.header["idle_train_ops"]:
        yield item("train op", "this train op never ran", original, place(where))
    for one, track in comparison.tracks.items():
        if track.gradients_unseen:
            yield item(
                "variable", f"the port shows no gradient for {one.title}", original, one.site
            )
        elif track.drowned:
            text = f"the updates of {one.title} are no larger than rounding noise"
            yield item("variable", text, original, one.site)
        elif one.trainable and not one.gradients and len(track.history) == 1:
            yield item("variable", f"{one.title} was never trained", original, one.site)
    for one in comparison.alone:
        yield item("variable", f"{one.title} has no counterpart in the port", original, one.site)
    for one in ours.variables:
        if not one.values and one.role == "model":
            yield item("variable", f"{one.title} was never initialised", original, one.site)
    for where in comparison.results.uncompared:
        yield item("result", "no call of the port lines up with this one", original, where)
    for where in dict.fromkeys(comparison.printed.unsteady_sites):
        yield item("print", "numbers that change from run to run were left out", original, where)
    recorded = {call.site for call in ours.by_kind["call"]}
    for where in map(place, ours.header.get("skipped_calls", ())):
        if where not in recorded or not comparison.compared_training:
            yield item("result", "it came after too many other calls to be kept", original, where)
    for where in ours.header["shuffles"]:
        yield item("shuffle", "both sides ran without this shuffle", original, place(where))
    yield from unreached(ours, original, ("run site", "save", "branch"))
    yield from unreached(comparison.port, port, ("step function",))


def unreached(
    recording: Recording, program: Program | None, kinds: tuple[str, ...]
) -> Iterator[Unexercised]:
    for kind in kinds:
        found = sorted(tuple(e["site"]) for e in recording.header["unreached"] if e["kind"] == kind)
        for site in sites(program, found):
            yield Unexercised(kind, f"this {kind} was never reached", site)
