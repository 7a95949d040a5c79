"""Reads what a probe wrote: a zip of plain numpy arrays with a JSON header, and no pickles."""

import io
import json
import math
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tf2migrate.verification.lines import Line, Place, place
from tf2migrate.verification.result import VerificationError

FORMAT_VERSION = 2
AFTER_ALL_STEPS = 1 << 30  # When files are read.
Array = NDArray[Any]
_UNNAMED = re.compile(r"(.*/)?[Vv]ariable(_\d+)?")
# Version 1 stopped after its steps, and knew nothing of what came later.
_ADDED_IN_VERSION_2: dict[str, Any] = {"course": None, "cuts": [], "rounds": 0, "volatile": []}


@dataclass(eq=False)
class Observation:
    """An array that the probe saw. Large ones arrive as signed sums (see probe/digest.py)."""

    kind: str
    array: Array
    event: int
    call: int
    step: int
    variable: int | None = None
    site: Place = None
    sparse: bool = False
    shape: tuple[int, ...] = ()
    dtype: str = ""
    round: int = 0
    index: int = 0

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(eq=False)
class Written:
    """A checkpoint, export or other file, with a sample of the numbers that it holds."""

    kind: str  # "checkpoint", "export", "model", "arrays", "text", "events" or "file".
    name: str
    location: str
    arrays: dict[str, Array] = field(default_factory=dict)
    lines: list[Line] = field(default_factory=list)

    @property
    def label(self) -> str:
        return min(self.name, self.location, key=len) if self.name.startswith("../") else self.name

    def is_same(self, other: "Written") -> bool:
        return self.name == other.name or self.location == other.location


@dataclass(eq=False)
class Variable:
    index: int
    name: str
    shape: tuple[int, ...]
    dtype: str
    trainable: bool
    role: str  # "model", "optimizer", "metric" or "rate".
    site: Place
    draws: list[int]
    alias: str | None = None  # What the author assigns it to.
    values: list[Observation] = field(default_factory=list)
    computed: list[Observation] = field(default_factory=list)
    applied: list[Observation] = field(default_factory=list)
    whole: list[Observation] = field(default_factory=list)  # Large gradients, on request.
    absent: list[Observation] = field(default_factory=list)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def gradients(self) -> list[Observation]:
        return self.applied or self.computed

    @property
    def is_named(self) -> bool:
        return not _UNNAMED.fullmatch(self.name)

    @property
    def title(self) -> str:
        return self.name if self.is_named else self.alias or self.name

    @property
    def label(self) -> str:
        """A name that tells it apart, even where every variable is called "Variable"."""
        return f"{self.title} ({self.site[0]}:{self.site[1]})" if self.site else self.title


class Recording:
    def __init__(self, header: dict[str, Any], arrays: list[Array]) -> None:
        self.header = header = _ADDED_IN_VERSION_2 | header
        self.version: int = header["version"]
        self.rounds: int = header["rounds"]
        self.cuts: list[dict[str, Any]] = header["cuts"]
        self.ending: str = header["ending"]  # "finished", "stopped" or "failed".
        self.steps: int = header["steps"]
        self.draws: list[dict[str, Any]] = header["draws"]
        self.variables = [
            Variable(index, **{**v, "shape": tuple(v["shape"] or ()), "site": place(v["site"])})
            for index, v in enumerate(header["variables"])
        ]
        self.observations = [
            Observation(array=arrays[i], index=i, **{**item, "site": place(item.get("site"))})
            for i, item in enumerate(header["observations"])
        ]
        self.printed = [Line.parse(**text) for text in header.pop("printed", ())]
        self.printed += map(_line, header.get("lines", ()))
        rest = iter(arrays[len(self.observations) :])
        self.written = [
            Written(kind, name, location, {key: next(rest) for key in keys}, [*map(_line, lines)])
            for kind, name, location, keys, lines in header.get("written", ())
        ]
        _tell_apart(self.variables)
        self.by_kind: dict[str, list[Observation]] = defaultdict(list)
        for item in self.observations:
            self.by_kind[item.kind].append(item)
            if item.variable is not None:
                name = "values" if item.kind == "value" else item.kind
                getattr(self.variables[item.variable], name).append(item)
        gradients = self.by_kind["computed"] + self.by_kind["applied"]
        self.first_gradient_event = min((item.event for item in gradients), default=None)

    def history(self, variable: Variable) -> list[Observation]:
        """Its values from the start of training on. How it got its start does not matter."""
        first = self.first_gradient_event
        earlier = sum(item.event < first for item in variable.values) if first is not None else 0
        return variable.values[max(earlier - 1, 0) :]

    def to_bytes(self, **extra: Any) -> bytes:
        arrays = [item.array for item in self.observations]
        arrays += [array for file in self.written for array in file.arrays.values()]
        header = self.header | extra
        header["arrays"] = [[array.dtype.str, array.size] for array in arrays]
        header["lines"] = [*map(_stored, self.printed)]
        header["written"] = [
            [file.kind, file.name, file.location, [*file.arrays], [*map(_stored, file.lines)]]
            for file in self.written
        ]
        buffer = io.BytesIO()
        np.savez_compressed(
            buffer,
            header=np.frombuffer(json.dumps(header).encode(), np.uint8),
            data=np.frombuffer(b"".join(array.tobytes() for array in arrays), np.uint8),
        )
        return buffer.getvalue()

    @classmethod
    def from_bytes(
        cls, data: bytes, name: str, hide: Callable[[Any], Any] = lambda text: text
    ) -> "Recording":
        try:
            with np.load(io.BytesIO(data), allow_pickle=False) as file:
                header = hide(json.loads(file["header"].tobytes()))
                if header["version"] == 1:
                    return cls(header, [file[str(i)] for i in range(len(header["observations"]))])
                if header["version"] != FORMAT_VERSION:
                    raise VerificationError(
                        f"{name} has format version {header['version']}, and this tf2migrate "
                        f"reads up to version {FORMAT_VERSION}; upgrade it, or emit the tests again"
                    )
                return cls(header, _unpack(file["data"], header["arrays"]))
        except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise VerificationError(f"{name} is not a tf2migrate recording") from error


def _unpack(data: Array, layout: list[tuple[str, int]]) -> list[Array]:
    arrays, offset = [], 0
    for dtype, size in layout:
        arrays.append(np.frombuffer(data, dtype, size, offset))
        offset += arrays[-1].nbytes
    return arrays


def _stored(line: Line) -> dict[str, Any]:
    return {each.name: getattr(line, each.name) for each in fields(line)}


def _line(stored: dict[str, Any]) -> Line:
    return Line(**{**stored, "site": place(stored["site"])})


def _tell_apart(variables: list[Variable]) -> None:
    """A helper or a loop may make many variables under one name."""
    sharing = defaultdict(list)
    for variable in variables:
        if variable.alias:
            sharing[variable.label].append(variable)
    for same in sharing.values():
        for number, variable in enumerate(same, 1) if len(same) > 1 else ():
            variable.alias = f"{variable.alias} #{number}"
