"""Compares what the two sides wrote. The port may write more."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from tf2migrate.verification.printed import Texts
from tf2migrate.verification.recording import AFTER_ALL_STEPS, Recording, Variable, Written
from tf2migrate.verification.tolerance import Tolerance, distance, magnitude
from tf2migrate.verification.tracks import Mismatch, Track

_MODELS = ("checkpoint", "export", "model")
_NOUNS = {"checkpoint": "the checkpoint", "export": "the SavedModel", "model": "the model"}


@dataclass
class Files:
    agreed: int = 0
    mismatches: list[Mismatch] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)  # Both wrote them; the contents are unknown.
    warnings: list[str] = field(default_factory=list)


def compare_files(
    original: Recording, port: Recording, tracks: Mapping[Variable, Track], tolerance: Tolerance
) -> Files:
    outcome = Files()
    ours = [file for file in original.written if file.kind != "events"]
    spare = [file for file in port.written if not any(file.is_same(one) for one in ours)]
    for file in ours:
        label = f"{_NOUNS.get(file.kind, 'the file')} {file.label}"
        named = [other for other in port.written if other.is_same(file)]
        twins = named or [other for other in spare if _may_replace(other, file, tolerance)]
        faults = [next(_faults(file, twin, tracks, tolerance), None) for twin in twins]
        if None not in faults:
            text = f"the original writes {label}, and the port does not"
            text = f"{label} {faults[0]}" if twins else text
            outcome.mismatches.append(
                Mismatch("file", original.steps, 1 << 61, text, is_certain=not twins)
            )
            continue
        twin = twins[faults.index(None)]
        spare = [other for other in spare if other is not twin]
        if not named and name_key(file) not in tolerance.volatile:
            outcome.warnings.append(f"The port saves {label} as {twin.label}, in another format.")
        if (file.arrays and twin.arrays) or file.kind == "text":
            outcome.agreed += 1
        else:
            outcome.unread.append(file.label)
    if len(ours) < len(original.written) and all(f.kind != "events" for f in port.written):
        outcome.warnings.append("The original writes TensorBoard events, and the port does not.")
    return outcome


def array_key(file: Written, name: str) -> str:
    return f"{file.name}:{name}"


def name_key(file: Written) -> str:
    return f"name:{file.name}"


def _may_replace(other: Written, file: Written, tolerance: Tolerance) -> bool:
    if name_key(file) in tolerance.volatile and other.kind == file.kind:
        return bool(file.kind in _MODELS or _suffix(other) == _suffix(file))
    if other.kind == "model" and file.kind == "model":
        return other.name.endswith((".keras", ".weights.h5")) and _stem(other) == _stem(file)
    if other.kind == "checkpoint" and any(".ATTRIBUTES" in name for name in other.arrays):
        # TF2's own ways to save number their checkpoints, and have a name of their own.
        default = str(PurePosixPath(file.name).with_name("ckpt"))
        return file.kind == "checkpoint" and _stem(other) in (_stem(file), default)
    return other.kind == "model" and file.kind in _MODELS


def _stem(file: Written) -> str:
    return re.sub(r"(-\d+|(\.weights)?\.(h5|hdf5|keras))$", "", file.name)


def _suffix(file: Written) -> str:
    return re.sub(r".*\.", "", file.name.rpartition("/")[2]).strip("0123456789")


def _faults(
    file: Written, twin: Written, tracks: Mapping[Variable, Track], tolerance: Tolerance
) -> Iterator[str]:
    if file.kind in _MODELS:
        yield from _lost_variables(file, twin, tracks) if twin.arrays else ()
        return
    for name, array in file.arrays.items():
        key = array_key(file, name)
        if key in tolerance.volatile:
            continue
        if name not in twin.arrays:
            yield f"has no array {name} in the port"
            continue
        error, allowed = tolerance.measure(key, AFTER_ALL_STEPS, array, twin.arrays[name])
        if error > allowed:
            yield f"holds other numbers in the port: off by {error:.3g} of {magnitude(array):.3g}"
    for gap in Texts(file.name, file.lines, tolerance).gaps(twin.lines):
        found = f"has {gap.found}" if gap.found else "lacks it"
        yield f"has {gap.expected} in line {gap.line.event}, where the port's {found}"


def _lost_variables(
    file: Written, twin: Written, tracks: Mapping[Variable, Track]
) -> Iterator[str]:
    """A saved value may be as far from the original's as the variable ever was, and no farther."""
    for one, track in tracks.items():
        if one.name in file.arrays and one.role == track.other.role == "model":
            saved = file.arrays[one.name]
            offered = [twin.arrays[one.name]] if one.name in twin.arrays else []
            allowed = 2 * track.largest_gap + 1e-6 * magnitude(saved)
            if not any(distance(saved, a) <= allowed for a in [*offered, *twin.arrays.values()]):
                lack = "holds another value of" if offered else "lacks the original's value of"
                yield f"{lack} {one.label} in the port"
