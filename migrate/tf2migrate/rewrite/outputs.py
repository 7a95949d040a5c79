"""Steps whose fetches are chosen at run time, and the `Output`s that take the tensors' names."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from tf2migrate.analysis.graph import Node
from tf2migrate.analysis.heap import Cell, Place
from tf2migrate.analysis.trace import Action, Refusal
from tf2migrate.rewrite.editor import unused
from tf2migrate.rewrite.reach import Standpoint, find_paths
from tf2migrate.rewrite.sources import Demand
from tf2migrate.rewrite.standins import Anchor, Slot
from tf2migrate.rewrite.steps import Placer, Step
from tf2migrate.rewrite.units import receiver_name


def _clusters(demands: list[Demand]) -> list[list[Demand]]:
    """Demands share a step if they share a run, or a frame that builds for them."""
    clusters: list[tuple[set[object], list[Demand]]] = []
    for demand in demands:
        marks: set[object] = {demand.run, *(work.frame for work in demand.works)}
        joined = [cluster for cluster in clusters if cluster[0] & marks]
        clusters = [cluster for cluster in clusters if cluster not in joined]
        members = [d for cluster in joined for d in cluster[1]] + [demand]
        clusters.append((marks.union(*(cluster[0] for cluster in joined)), members))
    return [members for _, members in clusters]


def _refusal(demand: Demand, cause: str) -> Refusal:
    return demand.run.site.refuse(f"{cause} Use a separate run for each alternative.", "sessions")


class Outputs:
    def __init__(self, placer: Placer, shared: Callable[[Step], Step]) -> None:
        self.placer, self.shared = placer, shared
        self.standins, self.model = placer.standins, placer.model
        self._attributes: dict[tuple[Step, str], str] = {}  # Of objects made elsewhere, by path.
        self._lent: list[tuple[Slot, Demand, Step]] = []

    def connect(self, demands: list[Demand]) -> None:
        for members in _clusters(demands):
            own = self.placer.place(members, is_chosen=True)
            places = {demand: self._place_of(demand, own) for demand in members}
            names: dict[Slot | str, str] = {}
            for place in dict.fromkeys(places.values()):
                label = place.rpartition(".")[2] if isinstance(place, str) else place[1]
                names[place] = unused(label, set(names.values()))
            own.outputs = {demand: names[place] for demand, place in places.items()}
            step = self.shared(own)
            prefix = f"{receiver_name(own.frame)}." if own.is_method else ""
            for place, name in names.items():
                if isinstance(place, str):
                    self._attributes[step, place] = name
                    continue
                if (
                    place in self.standins.anchors
                    and self.standins.anchors[place].function is not step
                ):
                    raise self._run_elsewhere(members[0], place)
                self.standins.anchors[place] = Anchor(step, prefix, own.home, name)

    def check_lent(self) -> None:
        """An attribute that is replaced from outside must have no other job from then on."""
        for slot, demand, step in self._lent:
            if slot in self.standins.anchors:
                raise self._run_elsewhere(demand, slot)
            if any(use.start > step.time for use in self.standins.real_uses[demand.fetches]):
                raise _refusal(demand, f"`{slot[1]}` is chosen at run time, and built on later.")

    @staticmethod
    def _run_elsewhere(demand: Demand, slot: Slot) -> Refusal:
        cause = f"`{slot[1]}` is both chosen at run time here and passed to a run elsewhere."
        return _refusal(demand, cause)

    def _place_of(self, demand: Demand, step: Step) -> Slot | str:
        """The result beside the step that holds what is fetched, or else the path to it."""
        found = self.standins.slot_of(demand.fetches)
        if found and not self.model.fed.isdisjoint(self.model.carried(demand.fetches)):
            raise _refusal(demand, f"`{found[1].name}` is both fed and chosen at run time.")
        if found and self.placer.is_read_after(found, step.home):
            if found[0].frame is step.frame:
                return self.standins.slot(*found)
            if path := self._attribute_path(demand, step, found[1]):
                self._lent.append((self.standins.slot(*found), demand, step))
                return path
        raise _refusal(
            demand,
            "What this runs is chosen at run time, among tensors that are not all named in one "
            "function or its objects.",
        )

    def _attribute_path(self, demand: Demand, step: Step, cell: Cell) -> str | None:
        if cell.place is not Place.ATTRIBUTE or not isinstance(demand.fetches, Node):
            return None
        if step.goes_before or len(self.model.actions_of[step.home.statement]) > 1:
            return None
        start = Standpoint(step.frame, step.time, step.time)
        for path in find_paths(self.placer.division, demand, start, lambda v: v is cell.owner):
            self.standins.kept.update(o for write in path.writes for o in write.origins())
            return f"{path.text}.{cell.name}"
        return None

    def lines(self) -> Iterator[tuple[Action, str]]:
        for (step, path), name in self._attributes.items():
            editor = self.model.editor(step.frame)
            prefix = f"{receiver_name(step.frame)}." if step.is_method else ""
            made = editor.code("support.Output(") + f"{prefix}{step.name}, {editor.string(name)})"
            yield step.home, f"{path} = {made}"
