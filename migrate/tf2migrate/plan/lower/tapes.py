"""How each gradient is taken: by its block's tape, by a tape of its own, or by the graph."""

from __future__ import annotations

import ast
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from tf2migrate.analysis.call import Call
from tf2migrate.analysis.graph import (
    Node,
    Role,
    Trait,
    ancestors,
    differentiable_ancestors,
    in_order,
)
from tf2migrate.analysis.syntax import is_path
from tf2migrate.plan.index import Index
from tf2migrate.plan.kinds import Kinds
from tf2migrate.plan.lower.builders import Builders
from tf2migrate.plan.plan import Block, LocalTape


def _gradients(index: Index) -> dict[ast.AST, dict[Call, list[Node]]]:
    found: dict[ast.AST, dict[Call, list[Node]]] = defaultdict(lambda: defaultdict(list))
    for node in index.trace.nodes:
        if node.has(Trait.GRADIENT) and node.call:
            found[node.expression][node.call].append(node)
    return found


def taped_gradients(builders: Builders) -> dict[ast.AST, Call]:
    """Those of variables, in a builder. Each starts a block, whose tape sees the forward pass."""
    gradients = _gradients(builders.index)
    every = [node for calls in gradients.values() for nodes in calls.values() for node in nodes]
    differentiated = ancestors(target for node in every for target in node.targets)

    def suits(call: Call, node: Node) -> bool:
        sources, given = node.sources, call.source_of(node.source_parameter)
        must_watch = any(source.has(Trait.UNTRAINABLE) for source in sources)
        return (
            node in builders.kinds.per_step
            and node not in differentiated
            and not call.needs_graph
            and call.site.frame.node in builders.functions
            and builders.can_reach(call.site)
            and call.source_of(node.target_parameter) is not None
            and all(source.role is Role.VARIABLE for source in sources)
            and (not must_watch or _is_listing(given))
        )

    found = {
        place: next(iter(calls))
        for place, calls in gradients.items()
        if all(suits(call, node) for call, nodes in calls.items() for node in nodes)
    }
    counts = Counter(call.site.action.statement for call in found.values())
    for place, call in found.items():
        builders.open_around(call.site, whole=counts[call.site.action.statement] > 1)
        node = gradients[place][call][0]
        call.target = call.source_of(node.target_parameter)
        sources = (s for nodes in gradients[place].values() for n in nodes for s in n.sources)
        if any(source.has(Trait.UNTRAINABLE) for source in sources):
            call.watched = call.source_of(node.source_parameter)
        for other in gradients[place]:
            other.tape = "tape"
    for call in (call for calls in gradients.values() for call in calls):
        call.planned = True
    return found


def _is_listing(node: ast.expr | None) -> bool:
    return node is not None and all(map(is_path, getattr(node, "elts", [node])))


def local_tapes(builders: Builders, blocks: Iterable[Block]) -> list[LocalTape]:
    """For the other gradients, a tape around the statements that lead from their sources."""
    index, found = builders.index, []
    block_of = {statement: block for block in blocks for statement in block.statements}
    for calls in _gradients(index).values():
        first, every = next(iter(calls)), [node for nodes in calls.values() for node in nodes]
        is_eager = builders.kinds.per_step.isdisjoint(every)
        if first.tape or (not is_eager and any(call.needs_graph for call in calls)):
            continue
        tapes = [_own_tape(index, call, nodes, is_eager) for call, nodes in calls.items()]
        made = [tape for tape in tapes if tape]
        tape = min(made, key=lambda tape: tape.first, default=None)
        if (
            tape
            and len(made) == len(tapes)
            and len({(id(t.body), t.persistent) for t in made}) == 1
        ):
            spanned = tape.body[tape.first : tape.body.index(tape.user) + 1]
            homes = {block_of.get(statement) for statement in spanned}
            is_split = tape.function in builders.functions and not any(
                outer in block_of for outer in index.ancestry(index.parent(tape.user))
            )
            if is_eager or not is_split or (len(homes) == 1 and None not in homes):
                tape.watched = next((other.watched for other in made if other.watched), None)
                tape.calls = list(calls)
                found.append(tape)
                continue
        if is_eager:
            raise first.site.refuse(
                "TF2 must start recording before the source of this gradient is used, and that "
                "happens in other code. Compute the target in the same function as the gradient.",
                "gradients",
            )
    return found


def _own_tape(index: Index, call: Call, nodes: list[Node], is_eager: bool) -> LocalTape | None:
    node, frame = nodes[0], call.site.frame
    sources = {source for each in nodes for source in each.sources}
    of_variables = any(source.role is Role.VARIABLE for source in sources)
    passed: set[Node] = set()
    for other in in_order(ancestors(node.targets, stop=sources.__contains__) - sources):
        if any(
            i in sources or i in passed or (of_variables and i.role is Role.VARIABLE)
            for i in other.inputs
        ) or (of_variables and other.has(Trait.VARYING)):
            passed.add(other)
    chains = [[a for a in other.site.action.chain() if a.frame is frame] for other in passed]
    if isinstance(frame.node, ast.Lambda) or not chains or not all(chains):
        return None
    for depth, action in enumerate(a for a in call.site.action.chain() if a.frame is frame):
        peers = [next((a for a in c if a.parent is action.parent), None) for c in chains]
        if None in peers and is_eager:
            continue
        found, body = [peer for peer in peers if peer], index.siblings(action.statement)
        if None in peers or any(peer.statement not in body for peer in found):
            return None
        earliest = min(found, key=lambda peer: peer.start)
        first, own = body.index(earliest.statement), body.index(action.statement)
        persistent = depth > 0 or action in found
        repeated = len({peer.statement for peer in found}) < len(set(found))
        if (persistent and not is_eager) or first > own or repeated:
            return None
        watched = call.source_of(node.source_parameter)
        automatic = all(s.role is Role.VARIABLE and not s.has(Trait.UNTRAINABLE) for s in sources)
        if not automatic and not _is_known_by(index, watched, earliest.start):
            return None
        last = own if persistent else own - 1
        target = call.source_of(node.target_parameter)
        name = f"{target.id}_tape" if isinstance(target, ast.Name) else "inner_tape"
        kept = None if automatic else watched
        return LocalTape(frame.node, name, body, first, last, action.statement, kept, persistent)
    return None


def _is_known_by(index: Index, expression: ast.expr | None, time: int) -> bool:
    if not expression or not _is_listing(expression):
        return False
    nodes = set(ast.walk(expression))
    own = [read for read in index.trace.reads_at(nodes) if read.site.time > time][: len(nodes)]
    first = {read.site.node: read for read in reversed(own)}
    return all(read.write.time < time for read in first.values())


def taken_in_branches(kinds: Kinds) -> dict[Node, Node]:
    """The gradients that a branch or a loop takes of a tensor from outside, each with that tensor.

    TF2 only follows what the branch itself computes, so it must compute the tensor again.
    """
    found = {}
    inner = [n for n in in_order(kinds.per_step) if n.has(Trait.GRADIENT) and _is_in_branch(n)]
    inner = [node for node in inner if not _is_vectorized(node, kinds.index)]
    for user, outer in (pair for gradient in inner for pair in _ways_out(gradient)):
        varies = (n.has(Trait.RANDOM | Trait.EFFECT) or n in kinds.fed for n in ancestors([outer]))
        if any(varies) or user not in inner or user.targets != [outer] or not target_of(user):
            raise user.site.refuse(
                "Inside a branch, TF2 cannot take the gradient of what is computed outside it. "
                "Compute the gradients before the branch, and apply them inside.",
                "gradients",
            )
        found[user] = outer
    return found


def _is_vectorized(node: Node, index: Index) -> bool:
    """Such a body is traced into the graph around it."""
    calls = (call for site in node.site.callers() for call in index.calls_at.get(site.node, ()))
    return any(call.name.endswith((".pfor", ".vectorized_map")) for call in calls)


def _is_in_branch(node: Node) -> bool:
    return bool(node.is_traced)


def _ways_out(gradient: Node) -> Iterator[tuple[Node, Node]]:
    """Where a gradient would leave its branch on the way to a source: from a node to its input."""
    sources = set(gradient.sources)
    of_variables = any(source.role is Role.VARIABLE for source in sources)
    reached = ancestors([gradient], lambda n: n in sources or not _is_in_branch(n), control=False)
    for user in filter(_is_in_branch, reached - sources):
        for outer in set(user.inputs) - sources:
            if outer.role is Role.TENSOR and not _is_in_branch(outer):
                behind = differentiable_ancestors([outer])
                has_weights = any(n.role is Role.VARIABLE or n.has(Trait.VARYING) for n in behind)
                if behind & sources or (of_variables and has_weights):
                    yield user, outer


def target_of(gradient: Node) -> ast.expr | None:
    return gradient.call.source_of(gradient.target_parameter) if gradient.call else None
