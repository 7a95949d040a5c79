"""A step returns only what its run's caller keeps, and runs that want the same share one step."""

from __future__ import annotations

import ast
from dataclasses import replace

from tf2migrate.analysis.graph import Node, Role, Trait
from tf2migrate.analysis.values import NONE, Container, Items, Value, options
from tf2migrate.plan.kinds import Kinds
from tf2migrate.plan.plan import Display, Outer, Plan, RunSite, Source, Step, Style

_NOTHING = Outer("None")
_SHAPELY = Trait.STRUCTURED | Trait.MAYBE_NONE


def is_dense(value: Value) -> bool:
    found = [option for option in options(value) if option != NONE]
    return all(isinstance(o, Node) and o.role is not Role.OP and not o.has(_SHAPELY) for o in found)


def items_of(value: Value, time: int) -> tuple[Value, ...] | None:
    """The items of a plain list or tuple."""
    if not isinstance(value, Container) or value.fields or value.kind not in ("list", "tuple"):
        return None
    content = value.content(time)
    return content.every() if isinstance(content, Items) else None


def conversion(values: list[tuple[Value, int]]) -> str:
    """What turns fetched tensors into numpy values, with `{}` for them."""
    if all(is_dense(value) and value != NONE for value, _ in values):
        return "{}.numpy()"
    rows = [
        items_of(value, time) if getattr(value, "kind", "") == "list" else None
        for value, time in values
    ]
    return FLAT if all(row and all(map(is_dense, row)) for row in rows) else "support.to_numpy({})"


FLAT = "[t.numpy() for t in {}]"


def trim_results(plan: Plan, kinds: Kinds) -> Plan:
    shared: dict[tuple[object, ...], Step] = {}
    for site in plan.sites:
        if not site.step:
            continue
        step = replace(site.step, result=_kept(site, site.step.result, kinds))
        if plan.style is Style.FEEDS or step.result is None:
            site.conversion = "{}"
        key = step.anchor, step.is_before, step.calls, step.result, frozenset(step.parameters)
        site.step = shared.setdefault(key, step)
        site.step.needs_cast |= step.needs_cast
    return replace(plan, steps=list(shared.values()))


def _kept(site: RunSite, result: Source | None, kinds: Kinds) -> Source | None:
    parent = kinds.index.parent(site.node)
    fetches = [(run.fetches, run.site.time) for run in site.runs]
    if isinstance(parent, ast.Expr) or result == _NOTHING:
        return None
    items = result.items if isinstance(result, Display) and result.kind != "dict" else ()
    rows = [(items_of(value, time) or (), time) for value, time in fetches]
    place = getattr(parent.slice, "value", None) if isinstance(parent, ast.Subscript) else None
    if isinstance(place, int) and place < len(items):
        site.picks = parent
        site.conversion = conversion([(row[place], time) for row, time in rows])
        return None if items[place] == _NOTHING else items[place]
    assigned = parent.targets if isinstance(parent, ast.Assign) else []
    targets = getattr(assigned[0], "elts", []) if len(assigned) == 1 else []
    if not items or len(targets) != len(items) or any(isinstance(t, ast.Starred) for t in targets):
        site.conversion = conversion(fetches)
        return result
    keep = [i for i, target in enumerate(targets) if not _is_idle(target, items[i], site, kinds)]
    site.kept_targets = [targets[i] for i in keep]
    site.conversion = conversion([(row[i], time) for row, time in rows for i in keep])
    if len(keep) > 1:
        site.conversion = FLAT if site.conversion == "{}.numpy()" else "support.to_numpy({})"
        return Display("tuple", tuple(items[i] for i in keep))
    return items[keep[0]] if keep else None


def _is_idle(target: ast.expr, source: Source, site: RunSite, kinds: Kinds) -> bool:
    """Whether a target only receives a result that nobody wants."""
    if not isinstance(target, ast.Name) or not (target.id == "_" or source == _NOTHING):
        return False
    index, actions = kinds.index, (run.site.action for run in site.runs)
    writes = (w for a in actions for w in index.writes(a.start, a.end) if w.target is target)
    return not any(index.readers[write] for write in writes)
