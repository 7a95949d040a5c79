"""Where the keys of all feeds are plain to see, steps take parameters and no `Input` is left."""

from __future__ import annotations

import ast
import re
from dataclasses import replace

from tf2migrate.analysis.graph import Node, Role, nodes_in
from tf2migrate.analysis.heap import Cell, Write
from tf2migrate.analysis.trace import Run
from tf2migrate.analysis.values import (
    NONE,
    Const,
    Container,
    Entries,
    Entry,
    Items,
    Unknown,
    Value,
    options,
    within,
)
from tf2migrate.plan.index import Index
from tf2migrate.plan.kinds import Kinds
from tf2migrate.plan.plan import (
    Display,
    Fed,
    Outer,
    Plan,
    RunSite,
    Source,
    Step,
    Style,
    leaves,
)


def take_parameters(plan: Plan, kinds: Kinds) -> Plan | None:
    if plan.looked_up or not _inputs_are_plain(kinds):
        return None
    keys: dict[ast.expr, str] = {}
    sites = [
        _with_parameters(site, plan, keys, kinds.index) if site.step else site
        for site in plan.sites
    ]
    if None in sites:
        return None
    found = [site for site in sites if site]
    steps = [site.step for site in found if site.step]
    return replace(plan, style=Style.PARAMETERS, sites=found, steps=steps, feed_keys=keys)


def label(path: str) -> str:
    """`model.x` gives `x`, `feeds["y"]` gives `y`, and `inputs[0]` gives `inputs0`."""
    words = re.findall(r"\w+", path)
    word = "".join(words[max(n for n, each in enumerate(words) if not each[0].isdigit()) :])
    return word.lstrip("_") if word.lstrip("_")[:1].isalpha() else word


def _inputs_are_plain(kinds: Kinds) -> bool:
    """Specs of one shape are equal, so only feeds that go straight to runs may be keyed by them."""
    trace = kinds.trace
    if any(node.needs_input for node in kinds.inputs):
        return False
    for look in trace.inspections:
        if look.how.endswith(("identity", "type", "name")) and not kinds.inputs.isdisjoint(
            nodes_in(look.value)
        ):
            return False
    given = (option for run in trace.runs for option in options(run.feed_value or NONE))
    fed = {table.cell for table in given if isinstance(table, Container)}
    keyed = {write.cell for write in trace.writes if _has_named_key(write, kinds)}
    return keyed <= fed and all(_is_only_filled_and_fed(cell, kinds.index) for cell in keyed)


def _has_named_key(write: Write, kinds: Kinds) -> bool:
    entries = write.value.known if isinstance(write.value, Entries) else ()
    return any(kinds.named(entry.key) for entry in entries)


def _is_only_filled_and_fed(feed: Cell, index: Index) -> bool:
    """By `{key: ...}` and `feed[key] = ...`, whose keys can become strings."""
    runs = {run.site.node for run in index.trace.runs}
    writes = [write for _, write in feed.history if not write.joined]
    stores = {write.action for write in writes if _stores_item(write)}
    reads = (read.site for write in writes for read in index.readers[write])
    is_filled = all(isinstance(w.target, ast.Dict) or w.action in stores for w in writes)
    return is_filled and all(site.node in runs or site.action in stores for site in reads)


def _stores_item(write: Write) -> bool:
    match write.action.statement:
        case ast.Assign([ast.Subscript(ast.Name(name))], value):
            return not any(getattr(node, "id", "") == name for node in ast.walk(value))
    return False


def _with_parameters(
    site: RunSite, plan: Plan, keys: dict[ast.expr, str], index: Index
) -> RunSite | None:
    step, written = site.step, site.runs[0].feed_node
    assert step
    is_literal = written is None or (isinstance(written, ast.Dict) and None not in written.keys)
    values = (
        dict(zip(written.keys, written.values, strict=True))
        if isinstance(written, ast.Dict)
        else {}
    )
    sources = [given for call in step.calls for _, given in (*call.arguments, *call.extras)]
    used = {
        leaf.path
        for s in (*sources, step.result)
        if s
        for leaf in leaves(s)
        if isinstance(leaf, Fed)
    }
    rows, needs_cast, defaults = set(), False, {}
    for run in site.runs:
        paths, row = plan.inputs[run], []
        if not _keys_are_known(run) or (is_literal and len(values) != len(run.feeds)):
            return None
        for entry in run.feeds if is_literal else _as_declared(run, paths):
            assert isinstance(entry.key, Node)
            path, value = paths.get(entry.key), values.get(entry.spelt[0]) if is_literal else None
            is_idle = value and not index.has_call(value)
            if path not in used and is_idle:
                continue
            if not path or not (
                is_literal
                or all(keys.setdefault(k, label(path)) == label(path) for k in entry.spelt if k)
            ):
                return None
            row.append((path, value))
            needs_cast |= _needs_cast(entry.key, entry.value)
        for node, path in paths.items():
            if path in used and path not in dict(row):
                if not isinstance(default := node.default, Const):
                    return None
                defaults[path] = Outer(f"tf.constant({default.value!r})")
        rows.add(tuple(row))
    arguments = list(next(iter(rows)))
    labels = [label(path) for path, _ in arguments]
    if (
        len(rows) > 1
        or len(set(labels)) < len(labels)
        or (step.receiver and any("[" in p for p, _ in arguments))
    ):
        return None
    step = replace(step, parameters=tuple(dict(arguments)), needs_cast=needs_cast)
    return replace(site, step=_without(step, defaults), arguments=arguments)


def _as_declared(run: Run, paths: dict[Node, str]) -> list[Entry]:
    """A run's feeds, in an order that does not depend on how its dict was filled."""

    def place(entry: Entry) -> tuple[int, str]:
        assert isinstance(entry.key, Node)
        return entry.key.site.span.line, paths.get(entry.key, "")

    return sorted(run.feeds, key=place)


def _keys_are_known(run: Run) -> bool:
    is_given = NONE not in options(run.feed_value) if run.feed_value else True
    return is_given and all(
        entry.certain and isinstance(entry.key, Node) and None not in entry.spelt
        for entry in run.feeds
    )


def _without(step: Step, defaults: dict[str, Outer]) -> Step:
    """The step with defaults in place of the inputs that are not fed."""

    def changed(source: Source) -> Source:
        if isinstance(source, Display):
            return replace(source, items=tuple(map(changed, source.items)))
        return defaults.get(source.path, source) if isinstance(source, Fed) else source

    calls = tuple(
        replace(
            call,
            arguments=tuple((slot, changed(given)) for slot, given in call.arguments),
            extras=tuple((name, changed(given)) for name, given in call.extras),
        )
        for call in step.calls
    )
    return replace(step, calls=calls, result=step.result and changed(step.result))


def _needs_cast(key: Node, value: Value) -> bool:
    """A signature takes any array, and any numbers for floats. It does not parse a list of text."""
    if key.role is not Role.PLACEHOLDER:
        return True  # It is no spec, but a traced tensor.
    kind = key.dtype_kind
    if kind == "float":
        return _may_list_text(value)
    return not all(_fits(option, kind) for option in options(value))


def _may_list_text(value: Value) -> bool:
    """As the rows of a CSV file do, whose fields a feed took for numbers."""
    parts = list(within(value))
    is_listed = any(isinstance(part, Container) for part in parts)
    return any(
        not isinstance(part.value, int | float)
        if isinstance(part, Const)
        else isinstance(part, Unknown) and not part.array and (is_listed or "split" in part.reason)
        for part in parts
    )


def _fits(value: Value, kind: str) -> bool:
    if isinstance(value, Container) and isinstance(items := value.content(), Items):
        scalars = [option for item in items.every() for option in options(item)]
        return all(not isinstance(item, Unknown) and _fits(item, kind) for item in scalars)
    if isinstance(value, Const):
        return type(value.value).__name__ == kind
    return isinstance(value, Unknown) and value.array
