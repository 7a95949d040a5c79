"""The code that an analysis follows although the program does not run it, and how that went."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import NamedTuple

from tf2migrate.analysis.trace import Refusal
from tf2migrate.findings import Span


class Extra(NamedTuple):
    """An uncalled definition or a switched-off branch, in terms that simplifying leaves alone."""

    path: str
    owner: str  # For a method, the name of its class.
    label: str  # Its own name, or its test.


@dataclass
class Tries:
    spared: frozenset[Extra] = frozenset()  # These are not to be tried.
    made: dict[Extra, ast.stmt] = field(default_factory=dict)  # The definitions that were called.
    refused: dict[Extra, Refusal] = field(default_factory=dict)
    left_some: bool = False  # To a joint analysis.

    def to_blame(self, span: Span) -> set[Extra]:
        return set(self.refused) or {
            extra
            for extra, node in self.made.items()
            if extra.path == span.path and node.lineno <= span.line <= (node.end_lineno or 0)
        }
