"""contrib.summary: summaries that write themselves, to the writer that is open around them."""

import contextlib
import contextvars
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import tensorflow as tf

from tf2migrate.support.runtime.memory import _memory, once
from tf2migrate.support.variables.store import store

_open_writer: contextvars.ContextVar[Any] = contextvars.ContextVar("writer", default=None)
# The number of steps between records, and the variable that counts those. None records nothing.
_recording: contextvars.ContextVar[Any] = contextvars.ContextVar("recording", default=None)


@contextlib.contextmanager
def _set_inside(variable: Any, value: Any) -> Iterator[Any]:
    token = variable.set(value)
    try:
        yield value
    finally:
        variable.reset(token)


class SummaryFileWriter:
    """Writes the summaries that are made while it is the default."""

    def __init__(
        self,
        logdir: Any,
        max_queue: int | None = None,
        flush_millis: int | None = None,
        filename_suffix: str | None = None,
        name: str | None = None,
    ) -> None:
        self.file = logdir and tf.summary.create_file_writer(
            logdir, max_queue, flush_millis, filename_suffix
        )

    def as_default(self) -> Any:
        """A block in which it is the default."""
        return _set_inside(_open_writer, self)

    def set_as_default(self) -> None:
        """Make it the default from here on."""
        _open_writer.set(self)

    def flush(self) -> None:
        """Make sure that everything is in the file."""
        if self.file:
            self.file.flush()

    close = flush


def flush_summaries(writer: Any = None) -> None:
    """Flush a writer, by default the one that was open when the program first came here."""
    if writer := writer or once(_open_writer.get):
        writer.flush()


def record_summaries_every_n_global_steps(n: Any, global_step: Any = None) -> Any:
    """A block whose summaries are written when `n` divides the step."""
    counter = store.get_or_create_global_step() if global_step is None else global_step
    return _set_inside(_recording, (n, counter))


def always_record_summaries() -> Any:
    """A block whose summaries are written each time."""
    return _set_inside(_recording, (1, 0))


def never_record_summaries() -> Any:
    """A block whose summaries are not written."""
    return _set_inside(_recording, None)


class _Destination(NamedTuple):
    writer: Any
    recording: Any


def _write_record(destination: Any, summary: Any, step: Any) -> None:
    writer, recording = destination.writer, destination.recording
    if writer and writer.file and recording:
        is_due = tf.equal(recording[1] % recording[0], 0)
        with writer.file.as_default(), tf.summary.record_if(is_due):
            tf.summary.experimental.write_raw_pb(summary, tf.cast(step, tf.int64))


def _record(make: Callable[[str], Any], name: str, family: Any, step: Any, later: bool) -> None:
    name, family = (re.sub(r"[^-/\w.]", "_", text).lstrip("/") for text in (name, family or ""))
    group = f"{family}/" if family else ""
    if _memory.get():
        tag = store.unique_name(group + name)
    else:  # An eager program never numbered its tags.
        tag = f"{tf.get_current_name_scope()}/{store._prefix}{group}{name}".lstrip("/")
    step = store.get_or_create_global_step() if step is None else step
    destination = once(lambda: _Destination(_open_writer.get(), _recording.get()))
    if later:
        store.add_to_collection("records/destinations", destination)
        store.add_to_collection("records/summaries", make(group + tag))
        store.add_to_collection("records/steps", step)
    else:
        _write_record(destination, make(group + tag), step)


def write_all_records() -> list[Any]:
    """Write the summaries of this step that were left for `later`."""
    parts = [
        store.get_collection(f"records/{key}") for key in ("destinations", "summaries", "steps")
    ]
    for record in zip(*parts, strict=True):
        _write_record(*record)
    return [tf.no_op()]


def record_scalar(
    name: str, tensor: Any, family: Any = None, step: Any = None, *, later: bool = False
) -> None:
    """Write one number."""
    _record(
        lambda tag: tf.raw_ops.ScalarSummary(tags=tag, values=tensor), name, family, step, later
    )


def record_histogram(
    name: str, tensor: Any, family: Any = None, step: Any = None, *, later: bool = False
) -> None:
    """Write the distribution of the values."""
    values = tf.convert_to_tensor(tensor)
    _record(
        lambda tag: tf.raw_ops.HistogramSummary(tag=tag, values=values), name, family, step, later
    )


def record_image(
    name: str,
    tensor: Any,
    *,
    max_images: int = 3,
    family: Any = None,
    step: Any = None,
    later: bool = False,
) -> None:
    """Write the first images of a batch."""

    def make(tag: str) -> Any:
        return tf.raw_ops.ImageSummary(tag=tag, tensor=tensor, max_images=max_images)

    _record(make, name, family, step, later)
