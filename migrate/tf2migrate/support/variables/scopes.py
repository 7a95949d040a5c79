"""TF1's rules for naming variables: name scopes, variable scopes and reuse."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from tf2migrate.support.runtime.memory import first_call, once

# As `reuse`: share a variable if it exists, and create it if not.
AUTO_REUSE = "auto"


@dataclasses.dataclass
class VariableScope:
    """A prefix for variable names, with the defaults of the variables made under it."""

    name: str = ""
    reuse: bool | str = False
    initializer: Any = None
    regularizer: Any = None
    dtype: Any = tf.float32
    original_name_scope: str = ""

    def reuse_variables(self) -> None:
        """From here on, `get_variable` returns existing variables."""
        self.reuse = True

    def set_initializer(self, initializer: Any) -> None:
        """The default from here on."""
        self.initializer = initializer

    def set_regularizer(self, regularizer: Any) -> None:
        """The default from here on."""
        self.regularizer = regularizer

    def set_dtype(self, dtype: Any) -> None:
        """The default from here on."""
        self.dtype = dtype


def _numbered(name: str) -> Iterator[str]:
    """The names that TF1 handed out in turn: W, W_1, W_2, ..."""
    return (f"{name}_{count}" if count else name for count in itertools.count())


class _Naming:
    """The open scopes and the names given out. Only a function's first call changes them."""

    def __init__(self) -> None:
        self._prefix = ""
        # if-used: get_variable_scope, variable_scope
        self._scope = VariableScope()
        self._names: set[str] = set()
        # if-used: variable_scope(default_name)
        self._opened: set[str] = set()

    def _claim(self, name: str) -> str:
        unique = next(free for free in _numbered(name) if free.lower() not in self._names)
        self._names.add(unique.lower())
        return unique

    def unique_name(self, name: str) -> Any:
        """`name` under the open name scopes, numbered if taken. A final "/" means "as it is"."""
        return once(lambda: name[:-1] if name.endswith("/") else self._claim(self._prefix + name))

    @contextlib.contextmanager
    def name_scope(
        self, name: str | None, default_name: str | None = None, values: Any = None
    ) -> Iterator[str]:
        """Prefix the names of `variable`s and summaries. An empty name goes back to the top."""
        if default_name and name is None:
            name = default_name
        prefix = self.unique_name(name) + "/" if name else ""
        # if-used: _WithMemory
        if not first_call():
            yield prefix
            return
        outer, self._prefix = self._prefix, prefix
        try:
            yield prefix
        finally:
            self._prefix = outer

    def get_variable_scope(self) -> Any:
        """The innermost open variable scope."""
        # if-used: _WithMemory
        as_first_seen = once(lambda: dataclasses.replace(self._scope))
        # if-used: _WithMemory
        if not first_call():
            return dataclasses.replace(as_first_seen)
        return self._scope

    def _inner_scope(self, name: Any, default_name: str | None, own_prefix: bool) -> Any:
        """The scope that `variable_scope` opens, and the name prefix inside it."""
        reopened = isinstance(name, VariableScope)
        label = name.name.split("/")[-1] if reopened else name
        if default_name is not None and name is None:
            label = default_name
        if label is None:
            raise TypeError("variable_scope needs a name or a default_name")
        prefix = self.unique_name(label) + "/" if label and own_prefix else self._prefix
        if reopened:
            return dataclasses.replace(name), prefix
        path = f"{self._scope.name}/{label}" if self._scope.name else label
        # if-used: variable_scope(default_name)
        if name is None:
            path = next(free for free in _numbered(path) if free not in self._opened)
        return dataclasses.replace(self._scope, name=path, original_name_scope=prefix), prefix

    @contextlib.contextmanager
    def variable_scope(
        self,
        name_or_scope: Any,
        default_name: str | None = None,
        values: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        *,
        reuse: Any = None,
        dtype: Any = None,
        auxiliary_name_scope: bool = True,
    ) -> Iterator[VariableScope]:
        """Prefix the names of all variables, and set the defaults of `get_variable`."""
        if reuse and name_or_scope is None:
            raise ValueError("reuse needs a named variable scope")
        scope, prefix = once(
            lambda: self._inner_scope(name_or_scope, default_name, auxiliary_name_scope)
        )
        scope = dataclasses.replace(scope)
        if reuse:
            scope.reuse = reuse
        if initializer is not None:
            scope.initializer = initializer
        if regularizer:
            scope.regularizer = regularizer
        if dtype:
            scope.dtype = dtype
        # if-used: _WithMemory
        if not first_call():
            yield scope
            return
        # if-used: variable_scope(default_name)
        opened = self._opened = self._opened | {scope.name}
        outer = self._scope, self._prefix
        self._scope, self._prefix = scope, prefix
        try:
            yield scope
        finally:
            self._scope, self._prefix = outer
            # Default names inside start afresh, so that a second visit finds the same variables.
            # if-used: variable_scope(default_name)
            self._opened = (
                opened
                if isinstance(name_or_scope, VariableScope)
                else {path for path in self._opened if not path.startswith(scope.name + "/")}
            )
