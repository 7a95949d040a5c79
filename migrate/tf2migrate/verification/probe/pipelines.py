"""Makes datasets and queues give their examples in order.

The two versions shuffle differently, so neither side shuffles; the shuffles are counted.
"""

from __future__ import annotations

import inspect
from typing import Any

import tensorflow as tf

from .internals import ancestors, hook, internal
from .recorder import Recorder

_FIFO_OPTIONS = ("component_types", "shapes", "capacity", "shared_name", "name")


def install(recorder: Recorder) -> None:
    def note_shuffle() -> None:
        recorder.shuffles.append(recorder.sources.here())

    def in_order(original: Any, dataset: Any, *args: Any, **kwargs: Any) -> Any:
        note_shuffle()
        return dataset

    for dataset in (tf.compat.v1.data.Dataset, tf.compat.v2.data.Dataset):
        hook(dataset, "shuffle")(in_order)

    queues = internal("ops.gen_data_flow_ops")

    @hook(queues, "random_shuffle_queue_v2")
    def queue(original: Any, *args: Any, **kwargs: Any) -> Any:
        note_shuffle()
        given = inspect.signature(original).bind(*args, **kwargs).arguments
        return queues.fifo_queue_v2(**{key: given[key] for key in _FIFO_OPTIONS if key in given})

    @hook(internal("training.input"), "input_producer")
    def producer(original: Any, *args: Any, **kwargs: Any) -> Any:
        bound = inspect.signature(original).bind(*args, **kwargs)
        rows = tf.convert_to_tensor(bound.arguments["input_tensor"]).shape[:1].num_elements()
        if bound.arguments.get("shuffle", True) and (rows or 0) > 1:
            note_shuffle()
        bound.arguments["shuffle"] = False
        return original(*bound.args, **bound.kwargs)

    @hook(internal("training.queue_runner_impl").QueueRunner, "create_threads")
    def start(original: Any, runner: Any, *args: Any, **kwargs: Any) -> Any:
        """Threads that do the same work would deliver it in any order."""
        fills = runner._enqueue_ops = list(dict.fromkeys(runner.enqueue_ops))
        for source in recorder.draws.among(ancestors(fills, set())):
            source.pipeline = "queue"
        return original(runner, *args, **kwargs)
