"""Where a step stands: in the class of the object that it runs, or beside what it needs."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field

from tf2migrate.analysis.graph import Node, nodes_in
from tf2migrate.analysis.heap import Write
from tf2migrate.analysis.trace import Action, Frame, Run
from tf2migrate.analysis.values import Instance, Value
from tf2migrate.plan.index import Index
from tf2migrate.plan.kinds import Kinds, fetched
from tf2migrate.plan.plan import Block, Execution
from tf2migrate.plan.polish.conditions import require
from tf2migrate.plan.polish.paths import Path, paths_from, scopes_around, visible_names


@dataclass
class Home:
    """A call or a module whose names a step closes over, or an object whose method it is."""

    frame: Frame
    paths: dict[Value, Path]
    receiver: Instance | None = None
    mention: str = ""  # What the run's own code calls that object.
    roots: list[Write] = field(default_factory=list)  # They set the names that the step uses.

    @property
    def self_name(self) -> str:
        return _self_name(self.frame) if self.receiver else ""

    def path_to(self, value: Value) -> str:
        require(value in self.paths)
        text, root, _ = self.paths[value]
        self.roots += [root] if root else []
        return text

    def can_take(self, run: Execution, block: Block) -> bool:
        """Whether code in a run's brackets means the same where the step stands."""
        plain = [slot for slot in block.parameters if not slot.holds_names]
        frame, repeated = run.frame, run.actions[0].repeated
        if block.remembers or block.lifted or any(slot.changes for slot in plain):
            return False
        if self.receiver:
            is_own = frame.receiver is self.receiver and _self_name(frame) == self.self_name
            is_near = block.source is self.frame.source
            is_outermost = frame.scope.parent in (None, frame.scope.module())
            return not plain and is_near and is_outermost and (is_own or not frame.receiver)
        self.roots += (run.given[slot].write for slot in plain if slot in run.given)
        depths = (read.write.action.repeated for read in run.given.values())
        is_lasting = all(not depth or depth < repeated for depth in depths)
        return is_lasting and (frame is self.frame or not (plain or frame.receiver))

    def anchor(self, run: Run, needs: Iterable[Action]) -> tuple[ast.stmt, bool]:
        """The statement that the step follows, or with True, that it goes before."""
        if self.receiver:
            assert isinstance(self.frame.node, ast.stmt)
            return self.frame.node, False
        needs = [*needs, *(w.action for w in self.roots if not isinstance(w.target, ast.arg))]
        chain = list(run.site.action.chain())
        rows = [[a for a in action.chain() if a.frame is self.frame] for action in needs]
        last = max(filter(None, rows), key=lambda row: row[0].start, default=[])
        apart = [action for action in last if action not in chain]
        require(apart or not last)
        # Inside the branch that has what it needs, or else in the run's own.
        guards = {guard for action in needs for guard in action.guards} & {*chain[0].guards}
        if after := [action for action in apart if guards.issubset(action.guards)]:
            return after[-1].statement, False
        around = [a for a in chain if a.frame is self.frame and guards.issubset(a.guards)]
        require(around and not (last and around[-1].repeated))
        return around[-1].statement, True


def choose_home(run: Run, needed: dict[Execution, Block], fed: set[Node], kinds: Kinds) -> Home:
    site, around = run.site, list(scopes_around(run.site.frame))
    inline = {e: block for e, block in needed.items() if is_in_fetch(block, run, kinds.index)}
    placed = [execution for execution in needed if execution not in inline]
    loose = [execution.frame for execution in placed if not needed[execution].is_method]
    require(all(frame.scope in around for frame in loose))
    methods = {e.frame.receiver: e.frame for e in placed if needed[e].is_method}
    objects = [owner for owner in methods if isinstance(owner, Instance)]
    handed = (node for e in needed for pair in e.received() for node in nodes_in(*pair))
    inputs = [node for node in handed if node in kinds.inputs or node in fed]
    held = [*objects, *inputs, *(node for node in fetched(run) if node not in kinds.per_step)]
    for owner in reversed(objects) if not loose else ():
        paths = paths_from([(owner, Path(_self_name(methods[owner])))], site.time)
        home = Home(methods[owner], paths, owner, _mention(owner, run, kinds.index))
        is_in_reach = home.mention and all(part in paths for part in held)
        if is_in_reach and all(home.can_take(*pair) for pair in inline.items()):
            return home
    births = [*(owner.born for owner in objects), *(node.site.action for node in inputs)]
    frames = {*loose, *(action.frame for born in births for action in born.chain())}
    fallback = around[-1].frame if placed or inputs else site.frame
    frame = next((scope.frame for scope in around if scope.frame in frames), fallback)
    home = Home(frame, paths_from(list(visible_names(frame, site.time)), site.time))
    require(all(home.can_take(*pair) for pair in inline.items()))
    require(not isinstance(frame.node, ast.Lambda) and not any(scope.is_class for scope in around))
    return home


def is_in_fetch(block: Block, run: Run, index: Index) -> bool:
    return index.is_inside(block.parts[0], run.fetch_node)


def _self_name(frame: Frame) -> str:
    given = frame.node.args if isinstance(frame.node, ast.FunctionDef) else None
    return next((p.arg for p in (*given.posonlyargs, *given.args)), "") if given else ""


def _mention(owner: Instance, run: Run, index: Index) -> str:
    site = run.site
    if site.frame.receiver is owner:
        return _self_name(site.frame)
    mentions = {
        ast.unparse(read.site.node)
        for read in index.reads(site.action.start, site.time)
        if read.value is owner and isinstance(read.site.node, ast.expr)
        if index.is_inside(read.site.node, site.node)
    }
    return mentions.pop() if len(mentions) == 1 else ""
