"""A stand-in module."""

from __future__ import annotations

import types
from typing import Any, Callable


class Namespace(types.ModuleType):
    """Has the given members, and then those of each module in `behind`, loaded on first use."""

    def __init__(self, name: str, *behind: Callable[[], Any], **members: Any) -> None:
        super().__init__(name)
        vars(self).update(members, _behind=behind)

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            names = set(vars(self)).union(*(dir(load()) for load in self._behind))
            return [name for name in names if not name.startswith("_") and hasattr(self, name)]
        if not name.startswith("__"):
            for load in self._behind:
                if hasattr(load(), name):
                    return getattr(load(), name)
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
