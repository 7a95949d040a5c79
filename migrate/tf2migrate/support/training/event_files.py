"""The private modules with which programs wrote TensorBoard's events by hand."""

import os
import platform
import types
from time import time as _now
from typing import Any

import tensorflow as tf

from tf2migrate.support.libraries.messages import Event


class EventsWriter:
    """Writes Events to a file whose name starts with `file_prefix`."""

    def __init__(self, file_prefix: Any) -> None:
        self._path = f"{os.fsdecode(file_prefix)}.out.tfevents.{int(_now())}.{platform.node()}"
        self._file = tf.io.TFRecordWriter(self._path)
        self.WriteEvent(Event(wall_time=_now(), file_version="brain.Event:2"))

    def WriteEvent(self, event: Any) -> None:
        """Add an Event."""
        self._file.write(event.SerializeToString())

    def FileName(self) -> bytes:
        """The path of the file."""
        return os.fsencode(self._path)

    def Flush(self) -> None:
        """Make sure that everything is in the file."""
        self._file.flush()

    def Close(self) -> None:
        """Close the file."""
        self._file.close()


# For code that keeps one of these modules in an attribute.
event_pb2 = types.SimpleNamespace(Event=Event)
pywrap_tensorflow = types.SimpleNamespace(EventsWriter=EventsWriter)
