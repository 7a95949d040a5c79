"""Reads what a probe wrote: a zip of plain numpy arrays with a JSON header, and no pickles."""

import io
import json
import math
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tf2migrate.verification.result import VerificationError

FORMAT_VERSION = 1
Array = NDArray[Any]
Place = tuple[str, int] | None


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
    def label(self) -> str:
        """A name that tells it apart, even where every variable is called "Variable"."""
        return f"{self.name} ({self.site[0]}:{self.site[1]})" if self.site else self.name


class Recording:
    def __init__(self, header: dict[str, Any], arrays: list[Array]) -> None:
        self.header, self._arrays = header, arrays
        self.ending: str = header["ending"]  # "finished", "stopped" or "failed".
        self.steps: int = header["steps"]
        self.draws: list[dict[str, Any]] = header["draws"]
        self.variables = [
            Variable(index, **{**v, "shape": tuple(v["shape"] or ()), "site": place(v["site"])})
            for index, v in enumerate(header["variables"])
        ]
        self.observations = [
            Observation(array=array, **{**item, "site": place(item.get("site"))})
            for item, array in zip(header["observations"], arrays, strict=True)
        ]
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
        header = np.frombuffer(json.dumps({**self.header, **extra}).encode(), np.uint8)
        arrays: dict[str, Any] = {str(index): array for index, array in enumerate(self._arrays)}
        buffer = io.BytesIO()
        np.savez_compressed(buffer, header=header, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, name: str) -> "Recording":
        try:
            with np.load(io.BytesIO(data), allow_pickle=False) as file:
                header = json.loads(file["header"].tobytes())
                if header["version"] != FORMAT_VERSION:
                    raise VerificationError(
                        f"{name} has format version {header['version']}, and this tf2migrate "
                        f"reads version {FORMAT_VERSION}; emit the tests again"
                    )
                return cls(header, [file[str(i)] for i in range(len(header["observations"]))])
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise VerificationError(f"{name} is not a tf2migrate recording") from error


def place(site: Any) -> Place:
    return (site[0], site[1]) if site else None
