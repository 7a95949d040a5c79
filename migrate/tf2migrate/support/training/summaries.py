"""TF1's summaries: string tensors that a step returns and a FileWriter then writes."""

import itertools
import os
import platform
import re
from collections.abc import Callable, Iterable, Iterator
from time import time as _now
from typing import Any

import tensorflow as tf

from tf2migrate.support.libraries.messages import Event, Summary, _message_class
from tf2migrate.support.variables.store import store


def _add_summary(
    make: Callable[[str], Any], name: str, collections: Iterable[str] | None, family: str | None
) -> Any:
    """Call `make` with TF1's tag: the name, cleaned, under the open scopes, numbered if taken."""
    name, family = (re.sub(r"[^-/\w.]", "_", text).lstrip("/") for text in (name, family or ""))
    group = f"{family}/" if family else ""
    with store.name_scope(group + name) as scope:
        summary = make(group + scope.rstrip("/"))
        for key in ["summaries"] if collections is None else collections:
            store.add_to_collection(key, summary)
    return summary


def scalar_summary(
    name: str, tensor: Any, collections: Iterable[str] | None = None, family: str | None = None
) -> Any:
    """A serialized Summary of one number."""
    return _add_summary(
        lambda tag: tf.raw_ops.ScalarSummary(tags=tag, values=tensor), name, collections, family
    )


def histogram_summary(
    name: str, values: Any, collections: Iterable[str] | None = None, family: str | None = None
) -> Any:
    """A serialized Summary of the distribution of the values."""

    def make(tag: str) -> Any:
        return tf.raw_ops.HistogramSummary(tag=tag, values=tf.convert_to_tensor(values))

    return _add_summary(make, name, collections, family)


def tensor_summary(
    name: str, tensor: Any, *, collections: Iterable[str] | None = None, family: str | None = None
) -> Any:
    """A serialized Summary that holds the whole tensor."""

    def make(tag: str) -> Any:
        return tf.raw_ops.TensorSummaryV2(tag=tag, tensor=tensor, serialized_summary_metadata=b"")

    return _add_summary(make, name, collections, family)


def image_summary(
    name: str,
    tensor: Any,
    max_outputs: int = 3,
    collections: Iterable[str] | None = None,
    family: str | None = None,
) -> Any:
    """A serialized Summary of the first images of a batch."""

    def make(tag: str) -> Any:
        return tf.raw_ops.ImageSummary(tag=tag, tensor=tensor, max_images=max_outputs)

    return _add_summary(make, name, collections, family)


def audio_summary(
    name: str,
    tensor: Any,
    sample_rate: Any,
    max_outputs: int = 3,
    collections: Iterable[str] | None = None,
    family: str | None = None,
) -> Any:
    """A serialized Summary of the first sounds of a batch."""

    def make(tag: str) -> Any:
        return tf.raw_ops.AudioSummaryV2(
            tag=tag, tensor=tensor, sample_rate=sample_rate, max_outputs=max_outputs
        )

    return _add_summary(make, name, collections, family)


def text_summary(name: str, tensor: Any, collections: Iterable[str] | None = None) -> Any:
    """A serialized Summary of a string tensor."""
    metadata = _message_class("SummaryMetadata")(plugin_data={"plugin_name": "text"})

    def make(tag: str) -> Any:
        return tf.raw_ops.TensorSummaryV2(
            tag=tag, tensor=tensor, serialized_summary_metadata=metadata.SerializeToString()
        )

    return _add_summary(make, name, collections, None)


def merge_summaries(
    inputs: Iterable[Any], collections: Iterable[str] | None = None, name: str | None = None
) -> Any:
    """One serialized Summary with the values of several."""
    merged = tf.raw_ops.MergeSummary(inputs=[tf.convert_to_tensor(each) for each in inputs])
    for key in collections or ():
        store.add_to_collection(key, merged)
    return merged


def merge_all_summaries(
    key: str = "summaries", scope: str | None = None, name: str | None = None
) -> Any:
    """The collected summaries as one, or None if there are none."""
    summaries = store.get_collection(key, scope)
    return merge_summaries(summaries) if summaries else None


class FileWriter:
    """Writes summaries to an event file for TensorBoard. Each is flushed at once."""

    def __init__(
        self,
        logdir: Any,
        *,
        max_queue: int = 10,
        flush_secs: float = 120,
        filename_suffix: str | None = None,
    ) -> None:
        self._logdir = str(logdir)
        self._suffix = platform.node() + (filename_suffix or "")
        self._file: Any = None
        self.reopen()

    def __enter__(self) -> "FileWriter":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def get_logdir(self) -> str:
        """The folder of the event file."""
        return self._logdir

    def reopen(self) -> None:
        """Start a new event file, unless one is open."""
        if self._file is None:
            tf.io.gfile.makedirs(self._logdir)
            stem = os.path.join(self._logdir, "events.out.tfevents")
            paths = (f"{stem}.{at}.{self._suffix}" for at in itertools.count(int(_now())))
            self._file = tf.io.TFRecordWriter(next(p for p in paths if not tf.io.gfile.exists(p)))
            self.add_event(Event(wall_time=_now(), file_version="brain.Event:2"))

    def add_event(self, event: Any) -> None:
        """Write an Event. As in TF1, a closed writer drops it with a warning."""
        if self._file is None:
            tf.get_logger().warning("The FileWriter for %s is closed", self._logdir)
            return
        self._file.write(event.SerializeToString())
        self._file.flush()

    def add_summary(self, summary: Any, global_step: Any = None) -> None:
        """Write a Summary, serialized or not."""
        summary = summary.numpy() if tf.is_tensor(summary) else summary
        summary = Summary.FromString(summary) if isinstance(summary, bytes) else summary
        step = None if global_step is None else int(global_step)
        self.add_event(Event(wall_time=_now(), step=step, summary=summary))

    def flush(self) -> None:
        """Does nothing, since each event is flushed as it is added."""

    def close(self) -> None:
        """Close the event file."""
        if self._file is not None:
            self._file.close()
        self._file = None


def summary_iterator(path: Any) -> Iterator[Any]:
    """The Events in an event file."""
    return (Event.FromString(record.numpy()) for record in tf.data.TFRecordDataset(str(path)))
