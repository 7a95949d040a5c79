"""Timelines of single runs, from TF2's profiler, in the format of Chrome's trace viewer."""

import contextlib
import json
import pathlib
import tempfile
from collections.abc import Iterator
from typing import Any

import tensorflow as tf
from google.protobuf import empty_pb2, unknown_fields


def _fields(message: bytes) -> dict[int, list[Any]]:
    """By number, since TensorFlow does not export the classes of its profiles."""
    found: dict[int, list[Any]] = {}
    for field in unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message)):
        found.setdefault(field.field_number, []).append(field.data)
    return found


def _trace_events(profile: bytes) -> Iterator[dict[str, Any]]:
    """A profile has a plane for each device, and in that a line of events for each thread."""
    for plane in map(_fields, _fields(profile).get(1, [])):
        kinds = (_fields(_fields(entry)[2][0]) for entry in plane.get(4, []))
        names = {kind.get(1, [0])[0]: kind.get(2, [b""])[0].decode() for kind in kinds}
        for line in map(_fields, plane.get(3, [])):
            for event in map(_fields, line.get(4, [])):
                kind, offset, duration = (event.get(number, [0])[0] for number in (1, 2, 3))
                yield {
                    "ph": "X",
                    "name": names[kind],
                    "pid": plane[2][0].decode(),
                    "tid": line.get(2, [b""])[0].decode(),
                    "ts": line.get(3, [0])[0] / 1e3 + offset / 1e6,
                    "dur": duration / 1e6,
                }


class RunMetadata:
    """Holds the events of the last run that was `profiled` with it."""

    def __init__(self) -> None:
        self.step_stats: list[dict[str, Any]] = []


@contextlib.contextmanager
def profiled(metadata: RunMetadata | None) -> Iterator[None]:
    """Note in `metadata`, if there is one, what TensorFlow does inside."""
    if metadata is None:
        yield
        return
    with tempfile.TemporaryDirectory() as folder:
        with tf.profiler.experimental.Profile(folder):
            yield
        profiles = (path.read_bytes() for path in pathlib.Path(folder).rglob("*.xplane.pb"))
        metadata.step_stats = [event for profile in profiles for event in _trace_events(profile)]


class Timeline:
    """When each op of a run started, and how long it took."""

    def __init__(self, step_stats: list[dict[str, Any]]) -> None:
        self.events = step_stats

    def generate_chrome_trace_format(
        self, show_dataflow: bool = True, show_memory: bool = False
    ) -> str:
        """JSON for chrome://tracing or Perfetto. It shows neither dataflow nor memory."""
        return json.dumps({"traceEvents": self.events})
