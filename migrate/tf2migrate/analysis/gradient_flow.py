"""Which sources a gradient reaches, and where the paths to the others break.

Only a path that is seen, with a break that is certain, counts. What the analysis cannot follow
is taken to work.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from tf2migrate.analysis.eager.keras_objects import written_name
from tf2migrate.analysis.eager.records import Gradient
from tf2migrate.analysis.graph import Node, Role, Trait, ancestors, in_order

_NOT_EXPECTED = tuple(
    "stop_gradient shape shape_n size rank _like range sequence_mask equal less greater Lt LtE Gt "
    "GtE is_nan is_inf is_finite multinomial categorical".split()
)
_SUMS = ("Add", "Sub", "USub", ".add", ".add_n", ".reduce_mean", ".reduce_sum")
_SCALINGS = ("Mult", "Div", ".cast", ".convert_to_tensor", ".constant")
_LONGEST_PATH = 7


def cut_of(node: Node) -> str:
    """Why no gradient passes a node: "op", "numpy", "assign" or "meant". Empty where one does."""
    if node.eager.is_recorded:
        return node.eager.cut
    if node.has(Trait.NO_GRADIENT):
        return "meant" if node.symbol.endswith(_NOT_EXPECTED) else "op"
    dtype = node.call["dtype"] if node.call and node.symbol == "tf.cast" else None
    return "op" if "int" in getattr(dtype, "name", "") else ""


class Flow:
    def __init__(self, gradient: Gradient) -> None:
        self.gradient, self.tape = gradient, gradient.tape
        self.sources = set(gradient.sources)
        self.reached = self._reached_from(gradient.targets)
        if self.tape and self._are_sources_vague():
            self._assume_sources()
        # The simplest explanation comes first: a path that only lacks the tape, then one with a
        # cut under the tape. Else the actions and rewards of earlier steps would get the blame.
        missed = self.sources - self.reached
        self._passes: Callable[[Node], bool]
        for self._passes in (_no_cut, self._is_under_tape, _any_cut):  # noqa: B020
            self._needs = ancestors(gradient.targets, self._ends_search, control=False)
            if missed & self._needs:
                break

    def _is_under_tape(self, cut: Node) -> bool:
        return self.tape is None or self.tape in cut.eager.tapes

    def _are_sources_vague(self) -> bool:
        if any(source.eager.is_guessed or source.eager.is_opaque for source in self.sources):
            return True
        # Unknown code may be what connects them to the target.
        behind = ancestors(self.gradient.targets, control=False)
        return not self.sources & behind and any(node.symbol == "anything" for node in behind)

    def _assume_sources(self) -> None:
        """Where the sources are not known, it is only certain that a dead loss reaches none."""
        behind = ancestors(self.gradient.targets, lambda n: cut_of(n) == "meant", control=False)
        variables = {node for node in behind if node.role is Role.VARIABLE}
        is_alive = any(node.role is Role.VARIABLE or node in self.sources for node in self.reached)
        if self.tape and self.tape.is_new:
            self.sources = {v for v in variables | self.sources if v.symbol != "anything"}
        elif is_alive:
            self.sources = {s for s in self.sources if s.symbol != "anything"}
        else:
            self.sources |= variables

    def is_unrecorded(self, node: Node) -> bool:
        return (
            self.tape is not None
            and node.role is Role.TENSOR
            and self.tape not in node.eager.tapes
            and (self.tape.is_new or not node.eager.is_opaque)
        )

    def _breaks(self, node: Node) -> bool:
        return bool(cut_of(node)) or self.is_unrecorded(node)

    def _ends_search(self, node: Node) -> bool:
        kind = cut_of(node)
        return node in self.sources or kind == "meant" or bool(kind and not self._passes(node))

    def _reached_from(self, targets: Iterable[Node]) -> set[Node]:
        return ancestors(targets, self._breaks, control=False)

    @cached_property
    def _users(self) -> dict[Node, list[Node]]:
        users = defaultdict(list)
        for node in in_order(self._needs):
            for need in () if self._ends_search(node) else node.inputs:
                users[need].append(node)
        return users

    def between(self, sources: Iterable[Node]) -> set[Node]:
        """The nodes on the paths from `sources` to the target."""
        found: set[Node] = set()
        waiting = list(sources)
        while waiting:
            fresh = [user for user in self._users.get(waiting.pop(), ()) if user not in found]
            found.update(fresh)
            waiting += fresh
        return found

    @cached_property
    def cut_off(self) -> list[Node]:
        """The sources that the target depends on, but whose gradient is None."""
        return in_order((self.sources & self._needs) - self.reached)

    @cached_property
    def unconnected(self) -> list[Node]:
        return in_order(self.sources - ancestors(self.gradient.targets, control=False))

    @cached_property
    def idle_terms(self) -> list[Node]:
        """Summands of the target that depend on sources, and give none of them a gradient."""
        dependent, found = self.between(self.sources), []
        waiting, seen = list(self.gradient.targets), set()
        while waiting:
            if (node := waiting.pop()) in seen or node not in dependent:
                continue
            seen.add(node)
            if not self._reached_from([node]) & self.sources:
                # One from another tape is a running total, or a constant by design.
                if not any(t is not self.tape and not _is_open(t, self) for t in node.eager.tapes):
                    found.append(node)
            elif node.symbol.endswith(("Add", ".add", ".add_n")) or (
                node.symbol.endswith(_SUMS + _SCALINGS) and len(node.inputs) == 1
            ):
                waiting += node.inputs
        return [node for node in found if self._is_reduced(node, dependent)]

    @staticmethod
    def _is_reduced(term: Node, dependent: set[Node]) -> bool:
        """A loss term ends in a mean or a sum; a baseline or a residual input does not."""
        while not any(word in term.symbol for word in ("mean", "sum", "loss", "norm")):
            inner = [need for need in term.inputs if need in dependent]
            if len(inner) != 1 or not term.symbol.endswith((*_SUMS, *_SCALINGS, "float", "numpy")):
                return False
            term = inner[0]
        return True

    @cached_property
    def _idle_parts(self) -> set[Node]:
        """All behind the idle terms, and behind what one branch uses in the place of a source."""
        stand_ins = [
            node
            for node in self.reached - self.sources
            if (bare := self.sources.intersection(node.eager.in_place_of))
            if self.is_unrecorded(node) and bare & ancestors([node], self._ends_search)
        ]
        return ancestors([*self.idle_terms, *stand_ins], self._ends_search, control=False)

    @cached_property
    def lost(self) -> set[Node]:
        """The nodes that should carry a gradient and do not."""
        return self.between(self.cut_off) | (self._idle_parts & self.between(self.sources))

    @cached_property
    def affected(self) -> list[Node]:
        return in_order({*self.cut_off, *(self._idle_parts & self.sources)})

    def cuts(self, *kinds: str) -> list[Node]:
        return in_order(node for node in self.lost if cut_of(node) in kinds)

    def unrecorded(self) -> list[Node]:
        return in_order(node for node in self.lost if self.is_unrecorded(node))

    def sources_of(self, node: Node) -> list[Node]:
        behind = ancestors([node], self._ends_search, control=False)
        return [source for source in self.affected if source in behind]

    def path(self, broken: Node) -> str:
        """From a source to the target, line by line, with the break marked."""
        before, after = [broken], [broken]
        while needs := [n for n in before[0].inputs if n in self.lost or n in self.affected]:
            before.insert(0, needs[0])
            if needs[0] in self.sources:
                break
        while users := self._users.get(after[-1]):
            after.append(users[-1])
        here, source = broken.site.span, before[0]

        def place(node: Node) -> str:
            span = node.site.span
            text = f"line {span.line}" if span.path == here.path else f"{span.path}:{span.line}"
            return f"[{text}: breaks]" if (span.path, span.line) == (here.path, here.line) else text

        places = list(dict.fromkeys(map(place, [*before[1:], *after])))
        if len(places) > _LONGEST_PATH:
            places = list(dict.fromkeys([places[0], "...", place(broken), places[-1]]))
        return " -> ".join([names_of([source]), *places, "the loss"])


def _no_cut(cut: Node) -> bool:
    return False


def _any_cut(cut: Node) -> bool:
    return True


def _is_open(tape: object, flow: Flow) -> bool:
    return any(tape in target.eager.tapes for target in flow.gradient.targets)


def names_of(variables: Iterable[Node]) -> str:
    names = list(
        dict.fromkeys(
            "the model's weights" if node.eager.is_guessed else f"`{written_name(node)}`"
            for node in variables
        )
    )
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")
