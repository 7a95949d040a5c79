"""Marks the syntax that the output will not contain, so that nothing is kept for its sake."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tf2migrate.analysis.call import Call, maker_of
from tf2migrate.analysis.graph import Node, Trait, ancestors
from tf2migrate.analysis.trace import Site, between
from tf2migrate.analysis.values import Instance, Value
from tf2migrate.plan.index import Index
from tf2migrate.plan.kinds import fetched
from tf2migrate.plan.plan import RunSite

FIELD = re.compile(r"\{(\w+)\}")


def is_removed(value: Value) -> bool:
    call = maker_of(value)
    return bool(call and call.spelling.removed)


def discard_unused(index: Index, call: Call) -> None:
    """Mark what a spelling leaves out."""
    spelling, node = call.spelling, call.site.node
    if not call.written:
        return
    if spelling.removed:
        index.discard(node)
    elif spelling.expression is not None:
        used = FIELD.findall(" ".join((*spelling.statements, spelling.expression)))
        for name in ("self", *call.bound):
            if name not in used and "positional" not in used and (name != "self" or call.receiver):
                index.discard(call.source_of(name))
    for edit in spelling.arguments:
        if edit.template is None or "{}" not in edit.template:
            index.discard(edit.node)


def dead_methods(index: Index) -> Iterator[Site]:
    """The uses of a session, such as `run = sess.run`, that would now fail."""
    for site, owner in index.trace.facts.methods_kept:
        is_run = isinstance(owner, Node) and getattr(site.node, "attr", "") in ("run", "eval")
        if is_run or is_removed(owner):
            yield site


def idle_effects(index: Index) -> list[Node]:
    """The assigns and the like that no run fetches, one for each place."""
    trace = index.trace
    ran = ancestors([*(node for run in trace.runs for node in fetched(run)), *trace.facts.exported])
    effects = [node for node in trace.nodes if node.has(Trait.EFFECT)]
    running = {node.expression for node in effects if node in ran}
    return [
        node for place, node in {n.expression: n for n in effects}.items() if place not in running
    ]


def is_all_of_statement(index: Index, effect: Node) -> bool:
    """Also where a branch of `tf.cond`, which cannot be split, only gives it a name."""
    parent, function = index.parent(effect.expression), effect.site.frame.node
    span = effect.site.action.start, effect.site.time
    if any(write.target and write.cell.history[0][0] < span[0] for write in index.writes(*span)):
        return False
    if between(index.trace.side_effects, lambda site: site.time, *span):
        return False
    if not isinstance(parent, ast.Assign) or function not in index.trace.facts.branch_functions:
        return isinstance(parent, ast.Expr)
    target = parent.targets[0]
    uses = (n for n in ast.walk(function) if getattr(n, "id", None) == getattr(target, "id", ""))
    return len(parent.targets) == 1 and list(uses) == [target]


def mark_dropped(
    index: Index, sites: list[RunSite], idle: list[ast.stmt], roots: list[ast.expr]
) -> None:
    """Start afresh, since rules may have changed their spellings. `roots` are those of blocks."""
    index.gone.clear()
    index.gone |= index.spelt_out
    for call in index.trace.calls:
        discard_unused(index, call)
    for root in index.gone.intersection(roots):  # Its code moves out of the argument that goes.
        inside = list(ast.walk(root))
        index.gone.difference_update(inside[1:])
        for call in (call for node in inside for call in index.calls_at.get(node, ())):
            discard_unused(index, call)
    for site in dead_methods(index):
        index.discard(getattr(site.node, "value", None))
    for statement in (*idle, *(a.statement for a in index.trace.facts.removed_statements)):
        index.discard(statement)
    for run_site in sites:
        node, run = run_site.node, run_site.runs[0]
        kept = [run.fetch_node, None if run_site.is_in_place else run.feed_node]
        if (texts := run_site.initializes) is not None:
            kept = [run.fetch_node] * any("{}" in text for text in texts)
            kept += [run.feed_node] * any("feed" in text for text in texts)
        receiver = node.func.value if isinstance(node.func, ast.Attribute) else node.func
        for part in (receiver, *node.args, *(keyword.value for keyword in node.keywords)):
            if not any(index.is_inside(keep, part) for keep in kept if keep):
                index.discard(part)


def dropped_but_acting(index: Index) -> Iterator[tuple[ast.expr, Site]]:
    """A session, a graph or an option goes from a call, but what getting it does must stay."""
    trace = index.trace
    # An outside call in an option, such as for the time or the number of cores, only asks.
    acting = {
        outer.node: outer
        for site in (*trace.side_effects, *(run.site for run in trace.runs))
        for outer in site.callers()
        if outer is not site or getattr(getattr(site.node, "func", None), "id", "") == "next"
        if outer.node in index.gone
    }
    for write in trace.writes:
        caller, owner = write.action.frame.caller, write.cell.owner
        made = owner.born.start if isinstance(owner, Instance) else write.cell.history[0][0]
        if caller and made < caller.time and getattr(owner, "made_by", None) is not caller.node:
            acting |= {s.node: s for s in caller.callers() if s.node in index.gone}
        elif isinstance(write.target, ast.Call) and write.target in index.gone:
            if write.cell.history[0][0] < write.action.start:
                acting[write.target] = Site(write.target, write.action.frame, write.action, 0)
    # A lambda has no statements of its own, so its writes are told by their time.
    for frame in (frame for frame in trace.frames if isinstance(frame.node, ast.Lambda)):
        if (caller := frame.caller) and caller.node in index.gone:
            changed = (write.cell for write in index.writes(caller.time, frame.end))
            if any(cell.history[0][0] < caller.time for cell in changed):
                acting[caller.node] = caller
    for node, site in acting.items():
        is_outermost = not any(outer in acting for outer in list(index.ancestry(node))[1:])
        if isinstance(node, ast.expr) and is_outermost and not index.is_gone(site.action.statement):
            yield node, site
