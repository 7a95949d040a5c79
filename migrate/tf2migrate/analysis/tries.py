"""The code that an analysis follows although the program does not run it, and how that went."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from tf2migrate.findings import Finding, Span


class Extra(Enum):
    """Why the program does not run some code."""

    UNCALLED = auto()  # Nothing calls this definition.
    ARGUMENT = auto()  # A constant that the code passes rules this branch out.
    SETTING = auto()  # One that people edit does.


class Failure(NamedTuple):
    extra: Extra
    refusal: Finding


@dataclass
class Tries:
    kept: list[tuple[Extra, Span]] = field(default_factory=list)
    given_up: dict[ast.AST, Failure] = field(default_factory=dict)
    depth: int = 0  # How many are under way.
    wasted: int = 0  # The effort of those that were given up.
    left_some: bool = False  # To a joint analysis.

    def refusals(self, extra: Extra) -> list[Finding]:
        return [failure.refusal for failure in self.given_up.values() if failure.extra is extra]

    def around(self, span: Span) -> Extra | None:
        """Why a place is not run, if it lies in code that was followed all the same."""
        for extra, kept in self.kept:
            if kept.path == span.path and kept.line <= span.line <= kept.end_line:
                return extra
        return None
