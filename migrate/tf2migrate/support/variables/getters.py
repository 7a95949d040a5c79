"""Variable scopes that hand out other variables than the ones that are asked for."""

import contextlib
import inspect
from collections.abc import Iterator
from typing import Any

from tf2migrate.support.variables.store import store


@contextlib.contextmanager
def scope_with_getter(*args: Any, custom_getter: Any = None, **options: Any) -> Iterator[Any]:
    """A variable scope in which `custom_getter(getter, name, ...)` answers `get_variable`."""
    attributes, plain = vars(store), store.get_variable
    outer = attributes.get("get_variable")

    def through_getter(*given: Any, **named: Any) -> Any:
        arguments = inspect.signature(type(store).get_variable).bind(store, *given, **named)
        arguments.apply_defaults()
        _, name, *rest = arguments.arguments.items()
        scope = store.get_variable_scope()
        prefix = scope.name + "/" if scope.name else ""

        def getter(name: str, **settings: Any) -> Any:
            return plain(name.removeprefix(prefix), **settings)

        return custom_getter(getter, name=prefix + name[1], **dict(rest))

    with store.variable_scope(*args, **options) as scope:
        if custom_getter:
            attributes["get_variable"] = through_getter
        try:
            yield scope
        finally:
            attributes.pop("get_variable", None)
            attributes.update({"get_variable": outer} if outer else {})
