"""Default arguments for a block of layers, as slim had them."""

import contextlib
import contextvars
import functools
from collections import ChainMap
from collections.abc import Callable, Iterator
from typing import Any

from tf2migrate.support.runtime.memory import _block, once

# For each function, the keyword arguments that the open `arg_scope`s give it.
_scoped_arguments: contextvars.ContextVar[Any] = contextvars.ContextVar("arguments", default=None)


def arg_scope(list_ops_or_scope: Any, **kwargs: Any) -> Any:
    """Give the listed functions default arguments, or reopen a scope that was saved."""
    if isinstance(list_ops_or_scope, dict) and kwargs:
        raise ValueError("a saved arg_scope takes no further arguments")
    # The layers keep this very dict, so each step that comes here hands them its own tensors.
    latest: dict[str, Any] = once(dict)
    latest.update(kwargs)
    return _opened_arg_scope(list_ops_or_scope, latest)


@contextlib.contextmanager
def _opened_arg_scope(functions: Any, defaults: dict[str, Any]) -> Iterator[dict[Any, Any]]:
    if isinstance(functions, dict):
        scope = dict(functions)
    else:
        scope = dict(_scoped_arguments.get() or {})
        for function in functions:
            if not hasattr(function, "takes_arg_scope"):
                raise ValueError(f"{function} is not decorated with add_arg_scope")
            scope[function] = ChainMap(defaults, scope.get(function, {}))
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
        defaults = dict(once(lambda: present))
        # if-used: _Block
        if block := _block.get():
            defaults = block.value_of(defaults)
        return func(*args, **defaults | kwargs)

    vars(scoped)["takes_arg_scope"] = True
    return scoped
