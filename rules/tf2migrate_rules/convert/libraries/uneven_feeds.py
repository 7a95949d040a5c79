"""Feeds that list numbers beside arrays of one element. The bridge mends them as it runs."""

import ast
import re
from collections.abc import Iterator

from tf2migrate.rule import (
    Const,
    Container,
    Entry,
    Items,
    Node,
    Program,
    Unknown,
    Value,
    nodes_in,
    options,
    within,
)
from tf2migrate_rules.convert.libraries import one_element_arrays
from tf2migrate_rules.convert.libraries.library_uses import Use, Uses, files_of
from tf2migrate_rules.convert.libraries.ragged_arrays import results_held_as_objects
from tf2migrate_rules.convert.libraries.scalars import is_scalar

_NUMBER = re.compile(r"\b(argmax|argmin|choice|max|mean|min|norm|std|sum)\b")


def _may_have_axis(item: Value) -> bool:
    if not isinstance(item, Unknown):
        return False
    fetches = [node for fetch in item.fetched for node in nodes_in(fetch)]
    is_numpy = item.array or "numpy." in item.reason
    return (
        not all(map(is_scalar, fetches))
        if fetches
        else is_numpy and not _NUMBER.search(item.reason)
    )


def _is_mixed(rows: Value) -> bool:
    content = rows.content() if isinstance(rows, Container) else None
    if not isinstance(content, Items):
        return False
    items = [option for item in content.every() for option in options(item)]
    arrays = [item for item in items if isinstance(item, Unknown) and _may_have_axis(item)]
    if any(item.fetched for item in arrays):
        # The items of other arrays are numbers too, and a list that grows blurs the two.
        is_alike = all(item in arrays and item.fetched for item in items)
        return bool(content.rest) or not is_alike
    numbers = (isinstance(item, Const) or getattr(item, "scalar", False) for item in items)
    return bool(arrays) and (any(numbers) or not all(item.array for item in arrays))


def _values(uses: Uses, entry: Entry) -> Iterator[Use]:
    """Where the source gives the entry its value."""
    for frame, editor in files_of(uses.program):
        for key in (key for key in entry.spelt if key in editor.parents):
            match holder := editor.parents[key]:
                case ast.Dict(keys, values):
                    yield Use(uses, frame, values[keys.index(key)])
                case ast.Subscript() if isinstance(store := editor.parents[holder], ast.Assign):
                    yield Use(uses, frame, store.value)


@one_element_arrays.rule.check
def even_feeds(program: Program) -> None:
    uses, found = Uses(program), dict[ast.expr, Use]()
    as_objects = results_held_as_objects(program)
    for entry in (entry for run in program.trace.runs for entry in run.feeds):
        is_dense = all(
            isinstance(key, Node) and "sparse" not in key.symbol for key in options(entry.key)
        )
        fetched = (getattr(option, "fetched", ()) for option in options(entry.value))
        has_objects = not all(map(as_objects.isdisjoint, fetched))
        if is_dense and (has_objects or any(map(_is_mixed, within(entry.value)))):
            found |= {use.node: use for use in _values(uses, entry)}
    for value, use in found.items():
        use.wrap(value, "support.evened({})")
