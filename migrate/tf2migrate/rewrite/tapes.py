"""Chooses how each gradient is taken: by the step's tape, by a tape of its own, or by the graph."""

from __future__ import annotations

import ast
from collections import defaultdict
from dataclasses import dataclass

from tf2migrate.analysis.call import Call
from tf2migrate.analysis.graph import Node, Role, Trait, ancestors, in_order
from tf2migrate.analysis.syntax import is_path
from tf2migrate.emit.editor import Editor
from tf2migrate.emit.text import View
from tf2migrate.rewrite.units import Division


@dataclass
class _Tape:
    """A `with` around `body[first:last + 1]`, which starts to watch at `watch_at`."""

    editor: Editor
    name: str
    body: list[ast.stmt]
    first: int
    last: int
    watch_at: int
    watched: ast.expr | None
    persistent: bool = False


class Tapes:
    def __init__(self, division: Division) -> None:
        self.division, self.model = division, division.model
        self.by_step: set[Node] = set()
        self._local: list[_Tape] = []
        gradients = [node for node in self.model.trace.nodes if node.has(Trait.GRADIENT)]
        self._differentiated = ancestors(t for node in gradients for t in node.info["targets"])
        by_call: dict[ast.AST, dict[Call, list[Node]]] = defaultdict(lambda: defaultdict(list))
        for node in gradients:
            assert node.call
            by_call[node.expression][node.call].append(node)
        for calls in by_call.values():
            name = self._choose({call: nodes[0] for call, nodes in calls.items()}, calls)
            for call in calls:
                call.tape, call.planned = name, True

    def _choose(self, firsts: dict[Call, Node], calls: dict[Call, list[Node]]) -> str | None:
        every = [node for nodes in calls.values() for node in nodes]
        editor = self.model.editor(every[0].site.frame)
        if any(call.needs_graph for call in calls) and self.model.per_step.issuperset(every):
            return None
        if all(map(self._suits_step, every)):
            self.by_step.update(every)
            return editor.local("tape")
        eager = not any(node in self.model.per_step for node in every)
        tapes = [self._own_tape(call, node, eager) for call, node in firsts.items()]
        found = [tape for tape in tapes if tape]
        if len(found) == len(tapes) and len({(id(t.body), t.persistent) for t in found}) == 1:
            tape = min(found, key=lambda tape: tape.first)
            tape.watched = next((other.watched for other in found if other.watched), None)
            target = next(iter(firsts)).source_of(every[0].info["target parameter"])
            tape.name = editor.fresh(
                f"{target.id}_tape" if isinstance(target, ast.Name) else "tape"
            )
            self._local.append(tape)
            return tape.name
        if eager:
            raise every[0].site.refuse(
                "TF2 must start recording before the source of this gradient is used, and that "
                "happens in other code. Compute the target in the same function as the gradient.",
                "gradients",
            )
        return None

    def _suits_step(self, node: Node) -> bool:
        work = self.division.work_of(node.site.action)
        return (
            work is not None
            and node.site.frame is work.frame
            and node not in self._differentiated
            and all(source.role is Role.VARIABLE for source in node.info["sources"])
            and not any(
                self.division.work_of(other.site.action) is work
                for other in ancestors(node.info["targets"])
                if self.model.computes(other)
            )
        )

    def _own_tape(self, call: Call, node: Node, eager: bool) -> _Tape | None:
        """A tape around the statements from the sources to the target, if they are near."""
        frame, editor = node.site.frame, self.model.editor(node.site.frame)
        sources = set(node.info["sources"])
        of_variables = any(source.role is Role.VARIABLE for source in sources)
        between: set[Node] = set()
        for other in in_order(ancestors(node.info["targets"], stop=sources.__contains__) - sources):
            if any(
                i in sources or i in between or (of_variables and i.role is Role.VARIABLE)
                for i in other.inputs
            ) or (of_variables and other.has(Trait.VARYING)):
                between.add(other)
        chains = [
            [action for action in other.site.action.chain() if action.frame is frame]
            for other in between
        ]
        if isinstance(frame.node, ast.Lambda) or not chains or not all(chains):
            return None
        work = self.division.work_of(node.site.action)
        for depth, action in enumerate(a for a in node.site.action.chain() if a.frame is frame):
            peers = [next((a for a in c if a.parent is action.parent), None) for c in chains]
            if None in peers and eager:
                continue
            found = [peer for peer in peers if peer]
            if None in peers or (work and any(self.division.work_of(p) is not work for p in found)):
                return None
            body = editor.siblings(action.statement)
            if any(peer.statement not in body for peer in found):
                return None
            start = min(peer.start for peer in found)
            first, own = (
                body.index(min(found, key=lambda p: p.start).statement),
                body.index(action.statement),
            )
            persistent = depth > 0 or action in found
            repeated = len({peer.statement for peer in found}) < len(set(found))
            if (persistent and not eager) or first > own or repeated:
                return None
            watched = call.source_of(node.info["source parameter"])
            automatic = all(
                s.role is Role.VARIABLE and not s.has(Trait.UNTRAINABLE) for s in sources
            )
            if not automatic and not self._is_known_by(watched, start):
                return None
            last = own if persistent else own - 1
            return _Tape(
                editor, "", body, first, last, first, None if automatic else watched, persistent
            )
        return None

    def _is_known_by(self, expression: ast.expr | None, time: int) -> bool:
        parts = getattr(expression, "elts", [expression])
        if not expression or not all(map(is_path, parts)):
            return False
        nodes = set(ast.walk(expression))
        reads = self.model.trace.reads_at(nodes)
        own = [read for read in reads if read.site.time > time][: len(nodes)]
        first = {read.site.node: read for read in reversed(own)}
        return all(read.write.time < time for read in first.values())

    def apply(self) -> None:
        # Tapes must nest: one that ends later also opens no later than those that it overlaps.
        tapes = sorted(self._local, key=lambda tape: tape.last)
        for index, tape in enumerate(tapes):
            for earlier in reversed(tapes[:index]):
                if earlier.body is tape.body and earlier.last >= tape.first:
                    tape.first = min(tape.first, earlier.first)
        for tape in reversed(tapes):
            editor, options = tape.editor, "persistent=True" if tape.persistent else ""
            header = editor.code(f"with tf.GradientTape({options}) as {tape.name}:")
            editor.wrapped.setdefault(tape.body[tape.first], []).append(
                (tape.body[tape.last], header)
            )
            editor.touch(tape.body[tape.first])
            if tape.watched:
                statement = tape.body[tape.watch_at]
                editor.prefixed.setdefault(statement, []).append(
                    lambda view, tape=tape: _watch(tape, view)  # type: ignore[misc]
                )
                editor.touch(statement)


def _watch(tape: _Tape, view: View) -> str:
    assert tape.watched
    return f"{tape.name}.watch({tape.editor.render(tape.watched, view)})"
