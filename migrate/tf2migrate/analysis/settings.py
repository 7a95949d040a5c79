"""What the tests on a flag tell about later tests on it, such as which branches go together."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field

from tf2migrate.analysis.heap import Cell, Place
from tf2migrate.analysis.syntax import is_path
from tf2migrate.analysis.trace import Guards
from tf2migrate.analysis.values import Const, Unknown, Value, options


@dataclass(frozen=True, slots=True)
class Domain(Value):
    """The constants that a flag may equal, or with `is_inverse` all others."""

    values: frozenset[object] = frozenset()
    is_inverse: bool = False

    def __invert__(self) -> Domain:
        return Domain(self.values, not self.is_inverse)

    def __and__(self, other: Domain) -> Domain:
        if self.is_inverse and other.is_inverse:
            return Domain(self.values | other.values, True)
        listed, rest = (other, self) if self.is_inverse else (self, other)
        return Domain(
            listed.values - rest.values if rest.is_inverse else listed.values & rest.values
        )

    def __bool__(self) -> bool:
        return self.is_inverse or bool(self.values)


@dataclass(eq=False)
class Setting:
    """One flag, tested either for its truth or against constants."""

    value: Value
    known: Cell = field(default_factory=lambda: Cell(Place.ATTRIBUTE, "<domain>", None))
    forks: dict[Domain, dict[int, None]] = field(default_factory=dict)  # By what takes branch 0.

    def possible(self) -> Domain:
        write, excluded = self.known.current, ~Domain()
        if not write or not write.on_every_path:
            return ~Domain()
        for option in options(write.value):
            assert isinstance(option, Domain)
            excluded &= ~option
        return ~excluded

    def implied(self, domain: Domain) -> Guards:
        """The branches of earlier forks that these values took."""
        return tuple(
            (fork, 1 - number)
            for first, forks in self.forks.items()
            for number, side in enumerate((first, ~first))
            if not domain & side
            for fork in forks
        )


def condition(test: ast.expr, read: dict[ast.AST, Value]) -> tuple[ast.expr, bool, Domain] | None:
    """What a test looks at, whether only at its truth, and the values that pass.

    `read` has the values that its names and attributes gave.
    """
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        inner = condition(test.operand, read)
        return inner and (inner[0], inner[1], ~inner[2])
    if is_path(test):
        return test, True, Domain(frozenset([True]))
    if not isinstance(test, ast.Compare) or len(test.ops) > 1 or not is_path(test.left):
        return None
    op, other = test.ops[0], test.comparators[0]
    is_listing = isinstance(op, ast.In | ast.NotIn) and isinstance(other, ast.List | ast.Tuple)
    if not is_listing and not isinstance(op, ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
        return None
    if isinstance(op, ast.Is | ast.IsNot) and ast.unparse(other) != "None":
        return None  # `1 is True` is false, though they are equal.
    items = getattr(other, "elts", []) if is_listing else [other]
    values = [item.value for item in items if isinstance(item, ast.Constant)]
    if isinstance(read.get(test.left), Unknown) and not values:
        named = (read.get(item) for item in items if is_path(item))
        values = [v.value for v in named if isinstance(v, Const) and not v.setting]
    domain = Domain(frozenset(values), isinstance(op, ast.NotEq | ast.NotIn | ast.IsNot))
    return (test.left, False, domain) if len(values) == len(items) else None
