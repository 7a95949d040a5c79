"""Lets a function that runs at every step do its setup work only the first time."""

import contextvars
import copy
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

# What the running function made on its first call, and how far the present call has come.
_memory: contextvars.ContextVar[Any] = contextvars.ContextVar("memory", default=None)


class PerObject:
    """A decorator with state. On a method, each object gets its own."""

    run: Callable[..., Any]

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self.function = function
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

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self.made: list[Any] = []

    def run(self, *args: Any, **kwargs: Any) -> Any:
        token = _memory.set((self.made, iter(list(self.made))))
        try:
            return self.function(*args, **kwargs)
        finally:
            _memory.reset(token)


def once(make: Callable[[], Any]) -> Any:
    """Call `make` eagerly the first time here; later calls get the same result, in order."""
    memory: tuple[list[Any], Iterator[Any]] = _memory.get() or ([], iter(()))
    made, earlier = memory
    for result in earlier:
        if isinstance(result, Exception):
            raise result
        return result
    token = _memory.set(None)
    try:
        with tf.init_scope():
            made.append(make())
    except Exception as error:
        made.append(error)  # The caller may catch it, and must then go the same way each time.
        raise
    finally:
        _memory.reset(token)
    return made[-1]


def items_once(make: Callable[[], Any]) -> Iterator[Any]:
    """Like `once`, for a loop: every call gets the items that the first one got."""
    return copy.copy(once(lambda: itertools.tee(make(), 1)[0]))  # type: ignore[no-any-return]


def first_call() -> bool:
    """True only the first time that a `keeps_state` function comes here."""
    calls = once(list)
    calls.append(None)
    return len(calls) == 1
