"""Looks members up along the ancestry of a class."""

from tf2migrate.analysis.heap import Cell
from tf2migrate.analysis.values import Class, External, Instance, Value


def find_in_class(cls: Class, name: str, after: Class | None = None) -> Cell | None:
    start = cls.ancestry.index(after) + 1 if after in cls.ancestry and after else 0
    for ancestor in cls.ancestry[start:]:
        cell = ancestor.scope.cells.get(name) if isinstance(ancestor, Class) else None
        if cell and cell.current:
            return cell
    return None


def foreign_base(cls: Class | None) -> Value | None:
    """The first base class from outside the project."""
    bases = (base for base in (cls.ancestry if cls else ()) if not isinstance(base, Class))
    return next((base for base in bases if base != External("builtins.object")), None)


def defines(owner: Instance, method: str) -> bool:
    return bool(owner.of and find_in_class(owner.of, method))
