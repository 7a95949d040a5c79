"""TensorFlow's queues as TF1 used them, and the threads that fill them."""

import _thread
import atexit
import contextlib
import functools
import threading
import uuid
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from tf2migrate.support.data.iterators import _waited_for
from tf2migrate.support.data.readers import input_dataset


class _Queue:
    """The rest of a step waits for a dequeue, and the program's end frees the blocked threads."""

    close: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        closer = threading.Thread(target=self._close_at_end, daemon=True)
        closer.start()
        atexit.register(closer.join)

    def _close_at_end(self) -> None:
        threading.main_thread().join()
        self.close(cancel_pending_enqueues=True)

    def dequeue(self, name: str | None = None) -> Any:
        """The next element; tf.errors.OutOfRangeError once the queue is closed and empty."""
        return _waited_for(super().dequeue(name))  # type: ignore[misc]

    def dequeue_many(self, n: Any, name: str | None = None) -> Any:
        """A batch of `n` elements."""
        return _waited_for(super().dequeue_many(n, name))  # type: ignore[misc]

    def dequeue_up_to(self, n: Any, name: str | None = None) -> Any:
        """A batch of `n` elements, or of those that are left in a closed queue."""
        return _waited_for(super().dequeue_up_to(n, name))  # type: ignore[misc]


class FIFOQueue(_Queue, tf.queue.FIFOQueue):  # type: ignore[misc]
    """Gives its elements in order."""


class PaddingFIFOQueue(_Queue, tf.queue.PaddingFIFOQueue):  # type: ignore[misc]
    """Gives its elements in order, padded with zeros to the largest of a batch."""


class RandomShuffleQueue(_Queue, tf.queue.RandomShuffleQueue):  # type: ignore[misc]
    """Gives its elements in random order."""


class PriorityQueue(_Queue, tf.queue.PriorityQueue):  # type: ignore[misc]
    """Gives first the element whose first part is smallest."""


class QueueRunner:
    """Calls each of `fills` over and over in a thread, and closes the queue when all run dry."""

    def __init__(self, queue: Any, fills: Sequence[Callable[[], Any]]) -> None:
        self.queue, self.fills = queue, fills
        self.exceptions_raised: list[Exception] = []
        self._filling: list[threading.Thread] = []

    def create_threads(
        self, coord: Any = None, daemon: bool = False, start: bool = False
    ) -> list[threading.Thread]:
        """The threads, or none if it already has some at work."""
        if self._filling:
            return []
        make = functools.partial(threading.Thread, daemon=daemon)
        self._filling = [make(target=self._fill, args=(fill, coord)) for fill in self.fills]
        closing = [make(target=self._close_on_stop, args=[coord])] if coord else []
        threads = self._filling + closing
        for thread in threads:
            if coord:
                coord.register_thread(thread)
            if start:
                thread.start()
        return threads

    def _fill(self, fill: Callable[[], Any], coord: Any) -> None:
        try:
            while not (coord and coord.should_stop()):
                fill()
        except (tf.errors.OutOfRangeError, tf.errors.CancelledError):
            pass  # The input is used up, or the queue is closed.
        except Exception as error:
            self.exceptions_raised.append(error)
            if not coord:
                _thread.interrupt_main()  # Or a closed queue would pass for the end of the data.
                raise
            coord.request_stop(error)
        finally:
            self._filling.remove(threading.current_thread())
            if not self._filling:
                with contextlib.suppress(tf.errors.CancelledError):  # It is closed already.
                    self.queue.close()

    def _close_on_stop(self, coord: Any) -> None:
        coord.wait_for_stop()
        self.queue.close(cancel_pending_enqueues=True)


_waiting_runners: list[QueueRunner] = []


def add_queue_runner(qr: QueueRunner) -> None:
    """Have `start_queue_runners` start this one."""
    _waiting_runners.append(qr)


def start_queue_runners(coord: Any = None, daemon: bool = True, start: bool = True) -> list[Any]:
    """The threads of all runners that were added since the last call."""
    runners, _waiting_runners[:] = list(_waiting_runners), []
    return [thread for qr in runners for thread in qr.create_threads(coord, daemon, start)]


def input_queue(
    tensors: Any,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
) -> Any:
    """A queue that a runner fills with the rows of a tensor, epoch after epoch."""
    rows = input_dataset(tensors, num_epochs, shuffle, seed)
    queue = FIFOQueue(capacity, [rows.element_spec.dtype], [rows.element_spec.shape])
    chunks = iter(rows.batch(256))
    add_queue_runner(QueueRunner(queue, [lambda: queue.enqueue_many([chunks.get_next()])]))
    return queue


def read_records(reader: Any, queue: Any, num_records: Any = None) -> Any:
    """The next key and record from the files that a queue names, or up to `num_records` of each."""
    if not hasattr(reader, "handle"):
        with tf.init_scope():
            make = getattr(tf.raw_ops, f"{type(reader).__name__}V2")
            reader.handle = make(**getattr(reader, "options", {}), shared_name=str(uuid.uuid4()))
    handles = {"reader_handle": reader.handle, "queue_handle": queue.queue_ref}
    if num_records is None:
        return _waited_for(tf.raw_ops.ReaderReadV2(**handles))
    return _waited_for(tf.raw_ops.ReaderReadUpToV2(**handles, num_records=num_records))


class BatchQueue:
    """The queue behind TF1's batchers. It takes its types and shapes from the first `enqueue`."""

    def __init__(
        self,
        capacity: int = 32,
        min_after_dequeue: int | None = None,
        seed: int | None = None,
        enqueue_many: bool = False,
        shapes: Any = None,
        dynamic_pad: bool = False,
        allow_smaller_final_batch: bool = False,
    ) -> None:
        self._kind: Any = PaddingFIFOQueue if dynamic_pad else FIFOQueue
        self._options: dict[str, Any] = {"capacity": capacity}
        if min_after_dequeue is not None:
            self._kind = RandomShuffleQueue
            self._options.update(min_after_dequeue=min_after_dequeue, seed=seed)
        self._takes_many, self._shapes = enqueue_many, shapes
        self._gives_fewer = allow_smaller_final_batch

    def enqueue(self, tensors: Any) -> None:
        """Add an example, or with `enqueue_many` a batch of them: a list or a dict of tensors."""
        self._keys = sorted(tensors) if isinstance(tensors, dict) else None
        given = [tensors[key] for key in self._keys] if self._keys else list(tensors)
        self._sparse = [part.dtype if isinstance(part, tf.SparseTensor) else None for part in given]
        pack = tf.io.serialize_many_sparse if self._takes_many else tf.io.serialize_sparse
        parts = [
            tf.convert_to_tensor(part) if dtype is None else pack(part)
            for part, dtype in zip(given, self._sparse, strict=True)
        ]
        if not hasattr(self, "_queue"):
            own = [part.shape[self._takes_many :] for part in parts]
            choices = zip(own, self._shapes or own, self._sparse, strict=True)
            shapes = [asked if dtype is None else [3] for _, asked, dtype in choices]
            with tf.init_scope():
                dtypes = [part.dtype for part in parts]
                self._queue = self._kind(dtypes=dtypes, shapes=shapes, **self._options)
        (self._queue.enqueue_many if self._takes_many else self._queue.enqueue)(parts)

    def dequeue(self, batch_size: Any = None) -> Any:
        """A batch, or without a size one element. A list of one tensor gives that tensor."""
        take = self._queue.dequeue_up_to if self._gives_fewer else self._queue.dequeue_many
        taken = self._queue.dequeue() if batch_size is None else take(batch_size)
        unpack = tf.raw_ops.DeserializeSparse
        parts = [
            part if dtype is None else tf.SparseTensor(*unpack(serialized_sparse=part, dtype=dtype))
            for part, dtype in zip(tf.nest.flatten(taken), self._sparse, strict=True)
        ]
        if self._keys:
            return dict(zip(self._keys, parts, strict=True))
        return parts[0] if len(parts) == 1 else parts

    def close(self, cancel_pending_enqueues: bool = False) -> None:
        """Take no more examples."""
        self._queue.close(cancel_pending_enqueues)
