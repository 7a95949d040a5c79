"""Functions whose calls share their variables."""

import types
from collections.abc import Callable
from typing import Any

from tf2migrate.support.runtime.memory import once
from tf2migrate.support.variables.store import store


def make_template(name_: str, func_: Callable[..., Any], **kwargs: Any) -> Callable[..., Any]:
    """`func_`, whose first call makes its variables in a scope of their own; later ones share."""
    lasting = once(lambda: types.SimpleNamespace(scope=None))

    def template(*args: Any, **more: Any) -> Any:
        known = once(lambda: lasting.scope)
        with store.variable_scope(known, name_, reuse=known and True) as scope:
            lasting.scope = lasting.scope or scope
            return func_(*args, **{**kwargs, **more})

    return template
