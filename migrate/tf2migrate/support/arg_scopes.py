"""Default arguments for a block of layers, as slim had them."""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator
from typing import Any

from tf2migrate.support.memory import once

# For each function, the keyword arguments that the open `arg_scope`s give it.
_scoped_arguments: contextvars.ContextVar[Any] = contextvars.ContextVar("arguments", default=None)


@contextlib.contextmanager
def arg_scope(list_ops_or_scope: Any, **kwargs: Any) -> Iterator[dict[Any, Any]]:
    """Give the listed functions default arguments, or reopen a scope that was saved."""
    if isinstance(list_ops_or_scope, dict):
        if kwargs:
            raise ValueError("a saved arg_scope takes no further arguments")
        scope = dict(list_ops_or_scope)
    else:
        scope = dict(_scoped_arguments.get() or {})
        for function in list_ops_or_scope:
            if not hasattr(function, "takes_arg_scope"):
                raise ValueError(f"{function} is not decorated with add_arg_scope")
            scope[function] = {**scope.get(function, {}), **kwargs}
    token = _scoped_arguments.set(scope)
    try:
        yield scope
    finally:
        _scoped_arguments.reset(token)


def add_arg_scope(func: Callable[..., Any]) -> Callable[..., Any]:
    """Let `arg_scope` set defaults for `func`."""

    @functools.wraps(func)
    def scoped(*args: Any, **kwargs: Any) -> Any:
        present = (_scoped_arguments.get() or {}).get(scoped, {})
        # A later step may run outside the scope that was open the first time.
        defaults = {key: present.get(key, value) for key, value in once(lambda: present).items()}
        return func(*args, **{**defaults, **kwargs})

    vars(scoped)["takes_arg_scope"] = True
    return scoped
