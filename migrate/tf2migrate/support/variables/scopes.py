"""TF1's rules for naming variables: name scopes, variable scopes and reuse."""

import contextlib
import dataclasses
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


class _Naming:
    """The open scopes and the names given out. Only a function's first call changes them."""

    def __init__(self) -> None:
        self._prefix = ""
        self._scope = VariableScope()
        self._names: set[str] = set()
        self._opened: set[str] = set()

    def _claim(self, name: str) -> str:
        unique, count = name, 0
        while unique.lower() in self._names:
            count += 1
            unique = f"{name}_{count}"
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
        name = default_name if name is None else name
        prefix = self.unique_name(name) + "/" if name else ""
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
        as_first_seen = once(lambda: dataclasses.replace(self._scope))
        return self._scope if first_call() else dataclasses.replace(as_first_seen)

    def _inner_scope(self, name: Any, default_name: str | None, own_prefix: bool) -> Any:
        """The scope that `variable_scope` opens, and the name prefix inside it."""
        reopened = isinstance(name, VariableScope)
        label = name.name.split("/")[-1] if reopened else default_name if name is None else name
        if label is None:
            raise TypeError("variable_scope needs a name or a default_name")
        prefix = self.unique_name(label) + "/" if label and own_prefix else self._prefix
        if reopened:
            return dataclasses.replace(name), prefix
        path = base = f"{self._scope.name}/{label}" if self._scope.name else label
        count = 0
        while name is None and path in self._opened:
            count += 1
            path = f"{base}_{count}"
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
        scope = dataclasses.replace(
            scope,
            reuse=reuse or scope.reuse,
            initializer=scope.initializer if initializer is None else initializer,
            regularizer=regularizer or scope.regularizer,
            dtype=dtype or scope.dtype,
        )
        if not first_call():
            yield scope
            return
        self._opened.add(scope.name)
        opened, outer = set(self._opened), (self._scope, self._prefix)
        self._scope, self._prefix = scope, prefix
        try:
            yield scope
        finally:
            self._scope, self._prefix = outer
            # Default names inside start afresh, so that a second visit finds the same variables.
            if isinstance(name_or_scope, VariableScope):
                self._opened = opened
            else:
                self._opened = {s for s in self._opened if not s.startswith(scope.name + "/")}
