"""What a run wrote, as a user thinks of it: checkpoints, exports and data, not single files."""

import contextlib
import filecmp
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np

from tf2migrate.verification import checkpoints
from tf2migrate.verification.changes import FileChange
from tf2migrate.verification.lines import Line
from tf2migrate.verification.recording import AFTER_ALL_STEPS, Array, Written

_CACHES = re.compile(r"(^|/)(__pycache__|\.cache|\.config|\.keras|\.matplotlib|\.nv)/|\.py[co]$")
# They describe a graph or list other files, which a port does in its own way or not at all.
_BOOKKEEPING = re.compile(r"(^|/)(checkpoint|graph\.pbtxt)$|\.meta$|\.data-\d+-of-\d+$")
_MODEL_SUFFIXES = (".h5", ".hdf5", ".keras")
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".dat", ".out")
_LOG = re.compile(r"log(?!it)", re.IGNORECASE)
_HDF5 = b"\x89HDF"
_TENSOR_SAMPLE = 256
_ARRAY_SAMPLE = 1 << 16
_TEXT_NUMBERS = 20000
_TEXT_SIZE = 1 << 21


def read(changes: Sequence[FileChange], hide: Callable[[str], str]) -> list[Written]:
    """`hide` takes secrets out of names and texts."""
    changes = [
        replace(c, name=hide(c.name), location=hide(c.location))
        for c in changes
        if not _was_only_opened(c)
    ]
    present = {c.location: c for c in changes if c.content and not _CACHES.search(c.location)}
    exports = tuple(
        n.removesuffix("saved_model.pb") for n in present if n.endswith("/saved_model.pb")
    )
    found = []
    for location, change in present.items():
        is_part = location.startswith(exports) and not location.endswith("/saved_model.pb")
        if not is_part and not _BOOKKEEPING.search(location):
            found.append(_describe(change, present, hide))
    return found


def _was_only_opened(change: FileChange) -> bool:
    """Old h5py opened every file for writing, and marks a file for as long as it is open."""
    if change.content is None:
        return False
    real = Path(change.location).expanduser()
    with contextlib.suppress(OSError), change.content.open("rb") as file:
        is_untouched = real.stat().st_mtime_ns == change.content.stat().st_mtime_ns
        if is_untouched or file.read(len(_HDF5)) == _HDF5:
            return filecmp.cmp(real, change.content, shallow=False)
    return False


def _describe(
    change: FileChange, present: dict[str, FileChange], hide: Callable[[str], str]
) -> Written:
    assert change.content
    path, file = PurePosixPath(change.location), Written("file", change.name, change.location)
    # What cannot be read as its name suggests is still a file that was written.
    with contextlib.suppress(OSError, ValueError, IndexError, EOFError, zipfile.BadZipFile):
        if path.name == "saved_model.pb":
            folder = PurePosixPath(change.name).parent.as_posix()
            tensors = _tensors(f"{path.parent}/variables/variables", present)
            return Written("export", folder, str(path.parent), tensors)
        if path.suffix == ".index" and (tensors := _tensors(str(path.with_suffix("")), present)):
            prefix = change.name.removesuffix(".index")
            return Written("checkpoint", prefix, str(path.with_suffix("")), tensors)
        if "tfevents" in path.name:
            return replace(file, kind="events")
        if path.suffix in _MODEL_SUFFIXES:
            return replace(file, kind="model")
        if path.suffix in (".npy", ".npz"):
            return replace(file, kind="arrays", arrays=dict(_arrays(change.content)))
        if path.suffix in _TEXT_SUFFIXES:
            with change.content.open(encoding="utf-8", errors="replace") as text:
                lines = [*_lines(hide(text.read(_TEXT_SIZE)), bool(_LOG.search(path.name)))]
            return replace(file, kind="text", lines=lines)
    return file


def _lines(text: str, is_log: bool) -> Iterator[Line]:
    """Up to a count of numbers, which unlike a length does not depend on how they are written."""
    left = _TEXT_NUMBERS
    for number, row in enumerate(text.split("\n"), 1):
        line = Line.parse(row, early=is_log, event=number, step=AFTER_ALL_STEPS)
        if len(line.numbers) >= left:
            in_array = [position for position in line.in_array if position < left]
            yield replace(line, numbers=line.numbers[:left], in_array=in_array)
            return
        left -= len(line.numbers)
        if line.numbers:
            yield line


def _tensors(prefix: str, present: dict[str, FileChange]) -> dict[str, Array]:
    shards = [
        c.content for n, c in present.items() if n.startswith(f"{prefix}.data-") and c.content
    ]
    index = present.get(f"{prefix}.index")
    if not index or not index.content:
        return {}
    tensors = checkpoints.float_tensors(index.content, shards)
    return {name: _sample(values, _TENSOR_SAMPLE) for name, values in tensors}


def _arrays(path: Path) -> Iterator[tuple[str, Array]]:
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    with contextlib.nullcontext({"": loaded}) if isinstance(loaded, np.ndarray) else loaded as file:
        for name, array in file.items():
            if array.dtype.kind in "biuf":
                yield f"{name}{list(array.shape)}", _sample(array.reshape(-1), _ARRAY_SAMPLE)


def _sample(values: Array, most: int) -> Array:
    return np.array(values[np.linspace(0, values.size - 1, min(most, values.size), dtype=int)])
