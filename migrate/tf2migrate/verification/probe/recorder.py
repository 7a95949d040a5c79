"""Collects observations, divides them into events and steps, and decides when to stop.

An event is one `Session.run`, one call of a `tf.function`, or a stretch of eager code in which
no variable is written twice. A step is an event that updates variables.
"""

from __future__ import annotations

import collections
import json
import threading
from typing import Any, Callable

import numpy as np
import tensorflow as tf

from .digest import digest, expand
from .draws import Draws
from .internals import overwrite
from .loops import Loops
from .sites import Site, Sources

FORMAT_VERSION = 2
_EXTRA_EVENTS = 30
_CALLS_KEPT = 1000  # From one place in one round.
_INPUTS_KEPT = 16  # So many of those keep their inputs.
_OUTPUTS_KEPT = 10000  # Results, and as many printed texts. A port may have more of either.
_PORT_FACTOR = 8
_LONGEST_TEXT = 20000
_ARRAYS_KEPT = 32


class Watched:
    """A variable of the program, and what is known about it."""

    def __init__(self, variable: Any, index: int, role: str, site: Site) -> None:
        self.variable, self.index, self.role, self.site = variable, index, role, site
        self.shape = variable.shape.as_list() if variable.shape.is_fully_defined() else None
        self.draws: list[int] = []
        self.made_at_step = self.changes = 0
        self.alias: str | None = None
        self.last: Any = None
        self.dirty = True

    def describe(self) -> dict[str, Any]:
        return {
            "name": self.variable.name.rsplit(":", 1)[0],
            "alias": self.alias,
            "shape": self.shape,
            "dtype": self.variable.dtype.base_dtype.name,
            "trainable": bool(self.variable.trainable),
            "role": self.role,
            "site": self.site,
            "draws": self.draws,
        }


class Recorder:
    def __init__(
        self,
        job: dict[str, Any],
        sources: Sources,
        send: Callable[..., None],
        stop: Callable[[], None],
    ) -> None:
        self.job, self.sources, self.stop, self._send = job, sources, stop, send
        self.draws = Draws(job)
        self.loops = Loops(job["course"], lambda: bool(self._idle_train_ops()))
        self.missing_hooks: list[str] = []
        self.variables: list[Watched] = []
        self.by_identity: dict[int, Watched] = {}
        self.read_eager: Callable[[], list[tuple[Watched, Any]]] = list
        self.event = self.call = self.steps = 0
        self.expects_gradients = bool(job["expects_gradients"])
        self.train_ops: list[dict[str, Any]] = []
        self.losses: dict[Any, tuple[Any, Site]] = {}  # By the op that records their gradient.
        self.shuffles: list[Site] = []
        self.races: list[list[str]] = []
        self.restarts_race = False  # A run starts an iterator afresh, and also reads from it.
        self.running = 0  # Depth of calls into TensorFlow's runtime.
        self.creating = 0  # Depth of variable constructors.
        self.applying = 0  # Depth of optimizer updates.
        self.training_call = False
        self._observations: list[dict[str, Any]] = []
        self._skipped_calls: list[Site] = []
        self._printed: list[dict[str, Any]] = []
        self._calls: dict[Any, int] = collections.Counter()
        self._outputs = 0
        self._most_outputs = _OUTPUTS_KEPT * (1 if job["plan"] is None else _PORT_FACTOR)
        self._lock = threading.RLock()
        self._busy_events = 0
        self._round_began = (0, 0)  # The round, and the steps before it.
        self._has_gradient = self._has_applied = self._gradient_waits = False
        self._nudge = job["nudge"]
        self.steering: dict[int, list[Any]] = {}  # By variable: the gradients the port applied.
        if job["steering"]:
            with np.load(job["steering"]) as file:
                self.steering = {int(name): list(file[name]) for name in file.files}
        sizes = (np.abs(slope).max() for each in self.steering.values() for slope in each)
        self.largest_steered = float(max(sizes, default=0.0))

    def expect_gradients(self) -> None:
        """From now on only updates that follow a gradient count as steps."""
        if not self.expects_gradients:
            self.expects_gradients, self.steps = True, 0

    def observe(self, kind: str, array: Any, **details: Any) -> None:
        with self._lock:
            place = {"event": self.event, "call": self.call, "step": self.steps + 1}
            self.loops.has_trained |= kind == "computed"
            place["round"] = self.loops.now
            self._observations.append({"kind": kind, "array": array, **place, **details})
            if "variable" in details:
                self.loops.bytes += array.nbytes
                self.loops.observations += 1
            if kind in ("computed", "applied"):
                self._has_gradient = self._gradient_waits = True
                self._has_applied |= kind == "applied"

    def observe_call(self, site: Site, inputs: list[Any], results: list[Any]) -> None:
        self._calls[str(site), self.loops.now] += 1
        calls = self._calls[str(site), self.loops.now]
        is_full = self._outputs >= self._most_outputs
        if not self._has_gradient and (is_full or calls > _CALLS_KEPT):
            if results and site not in self._skipped_calls:
                self._skipped_calls.append(site)
            return
        self.observe("call", np.zeros(0), site=site)
        if self._has_gradient or calls <= _INPUTS_KEPT:
            for value in inputs[:_ARRAYS_KEPT]:
                self._observe_array("input", value, site)
        for value in results[:_ARRAYS_KEPT]:
            self._observe_array("result", value, site)

    def observe_read(self, value: Any) -> None:
        """Eager code makes no calls, so its results are the tensors that it turns into numbers."""
        if self._outputs < self._most_outputs:
            self._observe_array("read", value, self.sources.here())

    def _observe_array(self, kind: str, value: Any, site: Site) -> None:
        array = np.asarray(value)
        if array.dtype.kind in "biuf":
            self._outputs += kind != "input"
            details = {"shape": array.shape, "dtype": array.dtype.name}
            self.observe(kind, digest(array, brief=True), site=site, **details)

    def observe_printed(self, text: str, site: Site, statement: str) -> None:
        if text.strip() and len(self._printed) < self._most_outputs:
            place = {"site": site, "event": self.event, "step": self.steps + 1}
            is_early = not self._outputs and not self.loops.now
            details = {"statement": statement, "early": is_early, "round": self.loops.now}
            self._printed.append({"text": text[:_LONGEST_TEXT], **place, **details})

    def close_event(self, values: Any = None, site: Site = None) -> None:
        """End the event, given the (variable, value) pairs that may have changed in it."""
        with self._lock:
            changed = False
            for watched, value in self.read_eager() if values is None else values:
                changed |= self._take_value(watched, value, site)
            updated = changed or self._has_applied
            busy = updated or self._has_gradient
            self.draws.close_event(self.event, busy)
            self.event += 1
            self._busy_events += busy
            self._has_gradient = self._has_applied = False
            if updated and (self._gradient_waits or not self.expects_gradients):
                self.steps = self.loops.steps = self.steps + 1
                self._gradient_waits = False
                self._send(step=self.steps)
            if busy and self._has_enough():
                self.stop()

    def begin_call(self) -> None:
        """Note that a forward pass may start here."""
        self.call = self.loops.calls = self.call + 1
        self.draws.steps_trained = self.steps if self.expects_gradients else None
        self.apply_nudge()

    def apply_nudge(self) -> None:
        """For finite differences: move one variable just before the chosen forward pass."""
        nudge = self._nudge
        if nudge and nudge["call"] == self.call and nudge["variable"] < len(self.variables):
            self._nudge = None
            variable = self.variables[nudge["variable"]].variable
            value = variable.numpy()
            shift = expand(np.array(nudge["shift"]), np.size(value)).reshape(np.shape(value))
            overwrite(variable, tf.constant(value + shift, variable.dtype))

    def jittered(self, watched: Watched, value: Any) -> Any:
        """A first value moved by about a rounding error, or None if it is to stay."""
        size = self.job["jitter"]
        if not size or watched.last is not None or not watched.variable.dtype.is_floating:
            return None
        if not watched.variable.trainable or not np.any(value):
            return None
        ulp = np.finfo(value.dtype).eps if value.dtype.kind == "f" else 2.0**-7
        scale = size * max(ulp, 1e-8)  # TF1 rounds hyperparameters to float32 in any dtype.
        seed = watched.index + (self.job["jitter_pattern"] << 20)
        noise = np.random.RandomState(seed).uniform(-1, 1, np.shape(value))
        return (value * (1 + scale * noise)).astype(value.dtype)

    def save(self, path: str, **details: Any) -> None:
        observations = list(self._observations)
        arrays = [item["array"] for item in observations]
        header = {
            "version": FORMAT_VERSION,
            "steps": self.steps,
            "rounds": self.loops.now,
            "course": self.loops.course and {**self.loops.course, "decides": False},
            "cuts": self.loops.cuts,
            "expects_gradients": self.expects_gradients,
            "variables": [watched.describe() for watched in self.variables],
            "observations": [{k: v for k, v in o.items() if k != "array"} for o in observations],
            "arrays": [[array.dtype.str, array.size] for array in arrays],
            "printed": self._printed,
            "draws": self.draws.log,
            "races": self.races,
            "restarts_race": self.restarts_race,
            "shuffles": self.shuffles,
            "skipped_calls": self._skipped_calls,
            "idle_train_ops": self._idle_train_ops(),
            "missing_hooks": self.missing_hooks,
            **details,
        }
        with open(path, "wb") as file:
            np.savez(
                file,
                header=np.frombuffer(json.dumps(header).encode(), np.uint8),
                data=np.concatenate([np.zeros(0, np.uint8), *(a.view(np.uint8) for a in arrays)]),
            )

    def note_rewrite(self, watched: Watched) -> None:
        """Without gradients, training is writing a variable again; loading it once is not."""
        self.loops.has_trained |= not self.expects_gradients and watched.changes > 0

    def _take_value(self, watched: Watched, value: Any, site: Site) -> bool:
        was_noted, watched.dirty = watched.dirty, False
        new, old = digest(value), watched.last
        if old is not None and old.tobytes() == new.tobytes():
            return False
        watched.last = new
        if not was_noted:
            self.note_rewrite(watched)
        watched.changes += old is not None
        if watched.shape is None:
            watched.shape = list(np.shape(value))
        self.observe("value", new, variable=watched.index, site=site)
        return old is not None and watched.role != "optimizer"

    def _has_enough(self) -> bool:
        wanted: int | None = self.job["steps"]
        if wanted is not None:
            is_idle = self._busy_events >= _EXTRA_EVENTS * wanted and not self.job["course"]
            return self.steps >= wanted or is_idle
        # With no limit, stop only in a long loop that is not marked, and so cannot be left.
        loops = self.loops
        if self._round_began[0] != loops.round or not loops.has_trained:
            self._round_began = (loops.round, self.steps)
        steps = self.steps - self._round_began[1]
        return bool(steps > loops.course["rounds"] and loops.share_spent(steps) >= 1)

    def _idle_train_ops(self) -> list[Site]:
        return [op["site"] for op in self.train_ops if not op["runs"]]


def in_eager_code(recorder: Recorder) -> bool:
    """Whether the program's own Python is running now, and not a trace or a runtime callback."""
    is_main = threading.current_thread() is threading.main_thread()
    return is_main and not recorder.running and bool(tf.executing_eagerly())
