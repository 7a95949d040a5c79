"""Sends each program to the converter, to the bridge, or to one after the other."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from tf2migrate.analysis.trace import Refusal
from tf2migrate.bridge.restoring import Unbridged
from tf2migrate.engine.attempt import Outcome, Terms
from tf2migrate.engine.bridging import Bridger
from tf2migrate.engine.clusters import Cluster, Settled
from tf2migrate.engine.garbage import collecting_afterwards
from tf2migrate.engine.normalizing import NormalizingConverter
from tf2migrate.engine.programs import Programs
from tf2migrate.findings import BridgeChoice, Finding, Kind, Span
from tf2migrate.rule import Rule
from tf2migrate.source import SourceError

_NOT_ATTEMPTED = Finding(Span("", 1, 1, 1, 1), "", Kind.MANUAL, "")  # Never shown.


@dataclass
class Bridged(Settled):
    """`entries` also has the native programs that import some of the same files."""

    blockers: dict[str, list[Finding]] = field(default_factory=dict)  # Of each reported entry.
    bridge_files: dict[str, set[str]] = field(default_factory=dict)  # The names that each needs.


class Router(NormalizingConverter):
    def __init__(
        self,
        programs: Programs,
        rules: Sequence[Rule],
        disabled: Collection[str],
        fast: bool,
        *,
        bridge: BridgeChoice,
        refusals: Mapping[str, Finding],
    ) -> None:
        super().__init__(programs, rules, disabled, fast)
        assert isinstance(programs.project, Unbridged)
        self.restored, self.bridge, self.refusals = programs.project.changed, bridge, refusals
        self.bridger = Bridger(programs, disabled, self.old_tensorflow)

    def convert(self, entries: Sequence[str], terms: Terms) -> Outcome:
        if refusal := next(filter(None, map(self.refusals.get, entries)), None):
            return Outcome(refusal=refusal)
        if self.bridge == "all":
            return self._unattempted(entries)
        outcome = super().convert(entries, terms)
        paths = () if outcome.refusal else (p for e in entries for p in self.programs.files(e))
        restored = {path: self.restored[path].text for path in paths if path in self.restored}
        return replace(outcome, texts=restored | outcome.texts)

    def _unattempted(self, entries: Sequence[str]) -> Outcome:
        try:
            with collecting_afterwards():
                is_old = any(map(self.bridger.is_old, entries))
                obstacle = next(filter(None, map(self.bridger.obstacle, entries)), None)
        except SourceError as error:
            return Outcome(refusal=Finding(error.span, "unreadable", Kind.MANUAL, error.message))
        return Outcome(refusal=obstacle or (_NOT_ATTEMPTED if is_old else None))

    def settle(self, alone: Mapping[str, Outcome | None], optional: list[str]) -> list[Settled]:
        """What becomes of programs that share modules. See `Cluster` for the arguments."""
        if self.bridge == "none":
            return Cluster(self, alone, optional).settle()
        settled = Cluster(self, alone, optional, self.bridger.edits).settle()
        with collecting_afterwards():
            return self._with_bridged(settled, optional)

    def _with_bridged(self, settled: list[Settled], optional: list[str]) -> list[Settled]:
        refused = {s.entries[0]: s.outcome for s in settled if self._can_bridge(s)}
        if not refused:
            return settled
        others = [each for each in settled if each.entries[0] not in refused]
        blockers = {
            entry: [f for f in (*o.findings, o.refusal) if f and self.bridge != "all"]
            for entry, o in refused.items()
        }
        try:
            outcome, bridge_files = self.bridger.bridge(list(refused))
        except Refusal as failure:
            left = (Outcome(findings=blockers[e], refusal=failure.finding) for e in refused)
            return [*others, *(Settled([e], [e], o) for e, o in zip(refused, left, strict=True))]
        natives = [each for each in others if not each.outcome.refusal]
        sharing = [
            entry
            for each in natives
            for entry in each.entries
            if outcome.texts.keys() & {*self.programs.files(entry)} - each.twins.keys()
        ]
        settled_natively = {entry for each in natives for entry in each.entries}
        bridged_files = {path for entry in refused for path in self.programs.files(entry)}
        left_out = [*optional, *(each.entries[0] for each in others)]
        notes = [
            note
            for entry in left_out
            if entry not in settled_natively and entry not in bridged_files
            for note in self._left_out(entry, outcome)
        ]
        entries = [*refused, *sharing]
        return [*others, Bridged(entries, [*refused], outcome, {}, notes, blockers, bridge_files)]

    def _left_out(self, entry: str, bridged: Outcome) -> Iterator[Finding]:
        shared = bridged.texts.keys() & filter(self.bridger.edits, self.programs.files(entry))
        if shared and entry not in shared:
            message = (
                f"This script imports {min(shared)}, which now gets TensorFlow from the bridge. "
                "Bridge the script too."
            )
            yield Finding(Span(entry, 1, 1, 1, 1), "shared-module", Kind.MANUAL, message)

    def _can_bridge(self, settled: Settled) -> bool:
        """A refused program stands alone. One that is right for TF2 has no use for a bridge."""
        refusal = settled.outcome.refusal
        if not refusal or refusal.rule == "shared-module":
            return bool(refusal)
        return self._unattempted(settled.entries).refusal == _NOT_ATTEMPTED
