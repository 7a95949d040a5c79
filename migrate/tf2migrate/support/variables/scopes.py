"""A variable scope, and how TF1 numbered the names in one."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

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
