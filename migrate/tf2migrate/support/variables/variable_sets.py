"""Variables in sets, and looked up by name, neither of which TF2 offers."""

from collections.abc import Iterable, Iterator, MutableSet
from typing import Any

from tf2migrate.support.variables.store import store


class VariableSet(MutableSet[Any]):
    """A set that knows its members by identity, and lists them in the order they came."""

    def __init__(self, variables: Iterable[Any] = ()) -> None:
        self._members = {id(variable): variable for variable in variables}

    def __contains__(self, variable: object) -> bool:
        return id(variable) in self._members

    def __iter__(self) -> Iterator[Any]:
        return iter(self._members.values())

    def __len__(self) -> int:
        return len(self._members)

    def add(self, value: Any) -> None:
        self._members[id(value)] = value

    def discard(self, value: Any) -> None:
        self._members.pop(id(value), None)

    def update(self, variables: Iterable[Any]) -> None:
        self._members.update((id(variable), variable) for variable in variables)


def variable_named(name: str) -> Any:
    """The variable that has this TF1 name, such as "dense/kernel:0"."""
    for variable in (*store.global_variables(), *store.local_variables()):
        if variable.name == name:
            return variable
    raise KeyError(f"No variable is named {name!r}, and TF2 finds no other tensor by its name.")
