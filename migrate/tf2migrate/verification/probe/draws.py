"""Aligns random numbers. The original gives each draw a key; the port replays the keys in order.

A draw's values depend on its key alone. Each draw also comes with a fingerprint of the real
generator's state, so that a program which would repeat its numbers repeats them here too.
"""

from __future__ import annotations

import collections
import threading
import zlib
from typing import Any

import numpy as np

from .sites import Site

_CHUNK = 1 << 20
_UNPLANNED = 1 << 30
_USES = {"setup": "setup", "dataset": "ahead", "queue": "ahead"}
# Where a draw of the port looks for its counterpart, by its setting.
_SEARCHES = {
    "setup": ("setup", "running", "ahead"),
    "eager": ("setup", "running", "ahead"),
    "pipeline": ("ahead", "running", "setup"),
    "training": ("running", "ahead", "setup"),
    "other": ("running", "ahead", "setup"),
}


def seed_of(job: dict[str, Any]) -> int:
    return int((job["course"] or {}).get("seed", 0))


class Source:
    """One random op in a graph, or one eager call."""

    def __init__(self, index: int, kind: str, site: Site, creating: bool) -> None:
        self.index, self.kind, self.site = index, kind, site
        self.initial = creating  # It gives a variable its first value.
        self.pipeline: str | None = None  # It runs ahead of the steps, in a "dataset" or "queue".
        self.loop = index  # The index of the first source in the same loop.
        self.runs = 0
        self.op: Any = None
        self.size: int | None = None
        self.live: bool | None = None
        self.reserved: dict[str, Any] | None = None
        self.serials: list[int] = []


class Draws:
    def __init__(self, job: dict[str, Any]) -> None:
        self._log: list[dict[str, Any]] = []
        self._ahead: list[tuple[Any, dict[str, Any]]] = []
        self.sources: dict[Any, Source] = {}  # By op.
        self.loops: dict[Any, int] = {}  # The index of the first source in each.
        self.made = 0
        self.steps_trained: int | None = None  # None until the program has gradients.
        self._mode = job["draw_mode"]
        self._seed = [seed_of(job)] if seed_of(job) else []
        self._replays = job["plan"] is not None
        self._chosen = {int(serial): key for serial, key in job["chosen_keys"].items()}
        self._redraws = {int(serial): first for serial, first in job["redraws"].items()}
        self._by_serial: dict[int, dict[str, Any]] = {}
        self._queues: dict[Any, Any] = collections.defaultdict(collections.deque)
        self._unused = job["unused_sources"].get("port", [])
        for draw in job["plan"] or []:
            if draw.get("source") not in job["unused_sources"].get("original", []):
                use = draw.get("pipeline") or draw["phase"]
                self._queues[draw["kind"], draw["size"], _USES.get(use, "running")].append(draw)
        self._pending: list[tuple[Any, dict[str, Any]]] = []
        self._seen: dict[Any, tuple[list[int], bool]] = {}
        self._serial = self._event = 0
        self._unclaimed: list[dict[str, Any]] = []
        self._lock = threading.Lock()

    @property
    def log(self) -> list[dict[str, Any]]:
        """Where a pipeline's draws fall among the steps is chance, so they come last."""
        with self._lock:
            return self._log + [draw for _, draw in sorted(self._ahead, key=lambda item: item[0])]

    def new_source(self, kind: str, site: Site, creating: bool) -> Source:
        self.made += 1
        return Source(self.made, kind, site, creating)

    def take(self, source: Source, size: int, fingerprint: bytes, setting: str) -> Any:
        """The values of the next draw. `setting` is one of `_SEARCHES`."""
        with self._lock:
            draw: dict[str, Any] = {
                "serial": self._serial,
                "kind": source.kind,
                "size": size,
                "site": source.site,
                "source": source.index,
            }
            self._by_serial[self._serial] = draw
            self._serial += 1
            source.serials.append(self._serial - 1)
            identity = (source.kind, size, fingerprint)
            earlier, it_mattered = self._seen.get(identity, (None, False))
            matters = setting != "other"
            first = self._by_serial.get(self._redraws.get(draw["serial"], -1))
            if first and first is not draw:
                key, setting = first["key"], "setup"
            elif source.index in self._unused:
                key = [_UNPLANNED, self._serial]
            elif self._replays:
                planned = source.reserved or self._next_planned(source.kind, size, setting)
                source.reserved = None
                key = planned["key"] if planned else [_UNPLANNED, self._serial]
                key = self._chosen.get(draw["serial"], key)
                draw["planned"] = planned is not None
                if earlier and earlier != key and (it_mattered or not matters):
                    key, draw["repeated"] = earlier, True
            else:
                key = earlier or self._new_key(source, setting) + self._seed
            self._seen[identity] = (key, matters or it_mattered)
            draw.update(key=key, phase="setup" if setting == "setup" else None)
            if setting == "pipeline":
                draw.update(phase="setup", pipeline=source.pipeline, event=self._event)
                # A dataset runs its functions in order; a session runs a queue's ops in any.
                order = (source.runs, source.index) if source.pipeline == "queue" else (0, 0)
                self._ahead.append((order, draw))
            else:
                self._pending.append(((source.loop, source.runs, source.index), draw))
            if source.op is None:
                self._unclaimed.append(draw)
            source.runs += 1
        return _values(source.kind, size, key)

    def among(self, ops: set[Any]) -> list[Source]:
        return sorted((self.sources[op] for op in ops if op in self.sources), key=lambda s: s.index)

    def reserve(self, sources: list[Source]) -> None:
        """Initializers in a graph run in any order, so they get their keys beforehand."""
        for source in sorted(set(sources), key=lambda source: source.index):
            source.initial = True
            if source.size:
                source.reserved = self._next_planned(source.kind, source.size, "setup")

    def _next_planned(self, kind: str, size: int, setting: str) -> dict[str, Any] | None:
        running = self._queues[kind, size, "running"]
        if setting == "training" and any(draw["phase"] == "step" for draw in running):
            while running[0]["phase"] != "step":  # An evaluation that drew less than it did.
                running.popleft()
        order = (self._queues[kind, size, use] for use in _SEARCHES[setting])
        return next((queue.popleft() for queue in order if queue), None)

    def claim(self, size: int) -> list[int]:
        """The eager draws behind a variable of `size` elements that was just made."""
        claimed = [d for d in self._unclaimed if d["size"] == size or d["phase"] == "setup"]
        self._unclaimed = []
        for draw in claimed:
            draw["phase"] = "setup"
        return [draw["serial"] for draw in claimed]

    def note_redraw(self, serials: list[int], is_untrained: bool) -> None:
        """A variable that began with these draws is assigned: note any like them since."""
        for first in (self._by_serial[serial] for serial in serials):
            for draw in self._unclaimed:
                if (draw["kind"], draw["size"]) == (first["kind"], first["size"]):
                    draw["redraws" if is_untrained else "restarts"] = first["serial"]
                    self._unclaimed.remove(draw)
                    break

    def close_event(self, event: int, busy: bool) -> None:
        """Log the event's draws in the order of the program's text, not of their execution."""
        with self._lock:
            for _, draw in sorted(self._pending, key=lambda item: item[0]):
                draw.update(event=event, phase=draw["phase"] or ("step" if busy else "evaluation"))
                self._log.append(draw)
            self._pending, self._event = [], event + 1

    def _new_key(self, source: Source, setting: str) -> list[int]:
        if source.initial and self._mode == "shared":
            return [0]
        if source.initial and self.steps_trained is not None:
            return [source.index, self.steps_trained]  # A port need not initialise twice over.
        if self._mode == "distinct" or setting == "setup":
            return [source.index, source.runs]
        return [0, 0 if setting == "pipeline" else self._event]


def _values(kind: str, size: int, key: list[int]) -> Any:
    """RandomState's streams are frozen, so every numpy gives the same numbers."""
    state = np.random.RandomState([zlib.crc32(kind.encode()), size % 2**32, len(key), *key])
    values = np.empty(size, np.float32)
    for start in range(0, size, _CHUNK):
        count = min(_CHUNK, size - start)
        if kind in ("normal", "truncated normal"):
            chunk = state.standard_normal(count)
            while kind != "normal" and np.abs(chunk).max() > 2:
                outside = np.abs(chunk) > 2
                chunk[outside] = state.standard_normal(int(outside.sum()))
        else:
            chunk = np.floor(state.random_sample(count) * 2**23) / 2**23
        values[start : start + count] = chunk
    return values
