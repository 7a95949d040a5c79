"""Lets a function that runs at every step do its setup work only the first time."""

import collections
import contextvars
import copy
import functools
import itertools
import sys
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

# The running function with a memory, its frame, and how often it has come to each `once`.
_memory: contextvars.ContextVar[Any] = contextvars.ContextVar("memory", default=None)
# The running function that was given to `build`, if there is one.
_block: contextvars.ContextVar[Any] = contextvars.ContextVar("block", default=None)


class _WithMemory:
    """A function inside which `once` remembers its results."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.has_run = function, False
        self.made: dict[Any, list[Any]] = {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        token = _memory.set((self, sys._getframe(), collections.Counter()))
        try:
            result = self.function(*args, **kwargs)
        finally:
            _memory.reset(token)
        self.has_run = True
        return result


class PerObject:
    """A decorator with state. On a method, each object gets its own."""

    wrapper: Any

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function, self.run = function, self.wrapper(function)
        outer = getattr(function, "__qualname__", "").rpartition(".")[0]
        self.needs_object = bool(outer) and outer[-1] != ">" and not hasattr(function, "__self__")

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        method = type(self)(self.function.__get__(instance))
        return vars(instance).setdefault(self.function.__name__, method)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.needs_object:  # A metaclass has wrapped the method, and `__get__` was skipped.
            return self.__get__(args[0])(*args[1:], **kwargs)
        return self.run(*args, **kwargs)


class keeps_state(PerObject):
    """Decorates a function or method, so that `once` inside it remembers its results."""

    wrapper = _WithMemory


def _call_path(outermost: Any) -> tuple[Any, ...]:
    """The lines that led here. TensorFlow's own differ between traced and eager calls."""
    path, frame = [], sys._getframe(3)
    while frame is not outermost and frame.f_back:
        if not frame.f_globals.get("__name__", "").startswith(("tensorflow.", "keras.")):
            path.append((frame.f_code, frame.f_lineno))
        frame = frame.f_back
    return tuple(path)


def once(make: Callable[[], Any]) -> Any:
    """Call `make` eagerly the first time here; later calls get the same result, in order."""
    # if-used: _WithMemory
    if running := _memory.get():
        return _remembered(make, *running)
    with tf.init_scope():
        return make()


def _remembered(make: Callable[[], Any], memory: _WithMemory, frame: Any, counts: Any) -> Any:
    path = _call_path(frame)
    results, count = memory.made.setdefault(path, []), counts[path]
    counts[path] += 1
    if memory.has_run and not results:
        raise RuntimeError(f"{memory.function} has gone another way than at its first call")
    if not memory.has_run and count == len(results):
        forgetful = contextvars.copy_context()
        forgetful.run(_memory.set, None)
        try:
            with tf.init_scope():
                results.append(forgetful.run(make))
        except Exception as error:
            results.append(error)  # The caller may catch it, and must go the same way each time.
    result = results[count % len(results)]  # A loop's body may be traced again, or run eagerly.
    if isinstance(result, Exception):
        raise result
    return result


def items_once(make: Callable[[], Any]) -> Iterator[Any]:
    """Like `once`, for a loop: every call gets the items that the first one got."""
    return copy.copy(once(lambda: itertools.tee(make(), 1)[0]))  # type: ignore[no-any-return]


def first_call() -> bool:
    """True only the first time that a function with a memory comes here."""
    calls = once(list)
    calls.append(None)
    return len(calls) == 1
