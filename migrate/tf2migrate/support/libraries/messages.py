"""The protocol buffers that TF1 exported and TF2 only uses."""

from typing import Any

import tensorflow as tf
from google.protobuf import message_factory


def _message_class(name: str) -> Any:
    """One of the protocol buffer classes that TensorFlow has registered."""
    pool = tf.train.Example.DESCRIPTOR.file.pool
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("tensorflow." + name))


# Values for TensorBoard, made in Python: Summary(value=[Summary.Value(tag=..., simple_value=...)]).
Summary = _message_class("Summary")

# The `histo` field of a Summary.Value.
HistogramProto = _message_class("HistogramProto")

# One record of an event file.
Event = _message_class("Event")
