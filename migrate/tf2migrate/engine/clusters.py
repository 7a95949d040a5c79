"""Converts entries that share modules, so that each module has one form that suits them all."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field, replace

from tf2migrate.engine.attempt import Converter, Outcome, Terms
from tf2migrate.engine.companions import MOST_TAKEN_ALONG, Companions
from tf2migrate.engine.twins import NoTwin, twin_path, with_twins
from tf2migrate.findings import Finding, Kind, Span

_MOST_JOINT_TRIES = 6


@dataclass
class Settled:
    """What became of some entries. Only those in `reported` were asked for."""

    entries: list[str]
    reported: list[str]
    outcome: Outcome
    twins: dict[str, str] = field(default_factory=dict)  # Module: the new file for its text.
    notes: list[Finding] = field(default_factory=list)


def _note(entry: str, message: str, kind: Kind = Kind.MANUAL) -> Finding:
    return Finding(Span(entry, 1, 1, 1, 1), "shared-module", kind, message)


class Cluster:
    """`alone` has each required entry's own outcome, if that is known yet. `optional` ones may be
    taken along.
    """

    def __init__(
        self,
        converter: Converter,
        alone: Mapping[str, Outcome | None],
        optional: list[str],
        bridge_edits: Callable[[str], bool] = lambda _: False,
    ) -> None:
        self.bridge_edits = bridge_edits
        self.converter, self.programs = converter, converter.programs
        self.required = list(alone)
        companions = Companions(converter, self.required, optional)
        known = {entry: own for entry, own in alone.items() if own} or companions.at_first_try()
        self.alone = {entry: known.get(entry) or converter.alone(entry) for entry in alone}
        changing = {path for outcome in self.alone.values() for path in outcome.texts}
        taken, self.untried = companions.using(changing)
        self.optional = [*taken, *self.untried]
        for entry in taken:
            self.alone[entry] = known.get(entry) or converter.alone(entry, lists_all=False)
        self.misfits: dict[str, Outcome] = {}  # They convert, but not with those tried first.
        self.in_use: dict[str, str] = {}  # Module: a settled program that imports it.
        self.twinned: set[str] = set()
        self._joint: dict[tuple[str, ...], Outcome] = {}

    def settle(self) -> list[Settled]:
        """Misfits get another round once the others have moved to their own copies of modules."""
        done: list[Settled] = []
        while settled := self._round():
            done += settled
            for each in settled:
                self.twinned.update(each.twins)
                for entry in each.entries:
                    del self.alone[entry]
                    imported = {*self.programs.files(entry)} - each.twins.keys()
                    self.in_use |= dict.fromkeys(imported, entry)
            self.alone |= {e: own for e, own in self.misfits.items() if e in self.required}
            self.misfits = {}
        left = [entry for entry in self.required if entry in self.alone]
        return [*done, *(Settled([entry], [entry], self.alone[entry]) for entry in left)]

    def _round(self) -> list[Settled]:
        while True:
            able = [entry for entry, outcome in self.alone.items() if not outcome.refusal]
            refused = [e for e in self.required if e in self.alone and e not in able]
            # What a refused program imports must stay as it is.
            frozen = {path: entry for entry in refused for path in self.programs.files(entry)}
            frozen = self.in_use | frozen
            # A joint analysis is slow, and wasted on entries that cannot have their twins anyway.
            groups = self._tied(able, self._merged(able).texts)
            if None in [self._with_twins(g, self._merged(g).texts, frozen) for g in groups]:
                continue
            settled = [self._settle(group, frozen) for group in self._groups(able)]
            if all(settled):
                return list(filter(None, settled))

    def _tied(self, entries: list[str], changing: Container[str]) -> list[list[str]]:
        """Only a module that changes ties its users together."""
        groups = self.programs.clusters(entries, changing)
        return [group for group in groups if not set(group).isdisjoint(self.required)]

    def _groups(self, entries: list[str]) -> list[list[str]]:
        """A joint analysis may change more modules, which then tie more entries."""
        changing = set(self._merged(entries).texts)
        while True:
            groups = self._tied(entries, changing)
            changed = {path for group in groups for path in self._together(group).texts}
            if changed <= changing:
                return groups
            changing |= changed

    def _with_twins(
        self, entries: list[str], texts: dict[str, str], frozen: dict[str, str]
    ) -> dict[str, str] | None:
        """None if a module can have no twin. The entries that need it are then refused."""
        # What the bridge is about to edit needs a twin too, even if its text stays as it is.
        shared = (
            path for entry in entries for path in self.programs.files(entry) if path in frozen
        )
        kept = {p: self.programs.project.load(p).text for p in shared if self.bridge_edits(p)}
        try:
            texts = with_twins(self.programs, entries, kept | texts, frozen)
            if taken := self.twinned & texts.keys() & frozen.keys():
                raise NoTwin(min(taken))
        except NoTwin as failure:
            for entry in entries:
                if failure.path in self.programs.files(entry):
                    self._block(entry, failure.path, frozen[failure.path])
            return None
        return texts

    def _settle(self, entries: list[str], frozen: dict[str, str]) -> Settled | None:
        """None if some entries had to be refused, which may change the others' lot."""
        outcome = self._together(entries)
        if outcome.refusal:
            self._drop_misfits(entries, outcome)
            return None
        if (texts := self._with_twins(entries, outcome.texts, frozen)) is None:
            return None
        twins = {path: twin_path(path) for path in texts if path in frozen}
        notes = [
            _note(
                path,
                f"{frozen[path]} needs another form of this module, so {entries[0]} gets {new}.",
                Kind.REWRITE,
            )
            for path, new in twins.items()
        ]
        for entry in self.optional:
            changed = sorted((texts.keys() - twins.keys()) & set(self.programs.files(entry)))
            if entry not in entries and changed:
                notes.append(self._left_out(entry, changed, entries[0]))
        reported = [entry for entry in entries if entry in self.required]
        return Settled(entries, reported, replace(outcome, texts=texts), twins, notes)

    def _left_out(self, script: str, changed: list[str], chosen: str) -> Finding:
        if script in self.untried:
            message = (
                f"This script imports {changed[0]}, which was converted for {chosen}, and may not "
                f"work with it. More than {MOST_TAKEN_ALONG} do, so none was tried. To convert "
                f"it too, add `--entry {script}` and start from the original."
            )
        elif script in changed:
            message = (
                f"This file was converted as a module of {chosen}. Its `__main__` block could not "
                f"be converted along with it, so running it as a script may fail. To see why, run "
                f"`check --entry {script}` on the original."
            )
        else:
            message = (
                f"This script imports {changed[0]}, which was converted for {chosen}. The script "
                f"itself is still TF1, and may not work with it. To see why, run "
                f"`check --entry {script}` on the original."
            )
        return _note(script, message)

    def _together(self, entries: list[str]) -> Outcome:
        """The outcomes merged if they agree on every file, or else one from a joint analysis."""
        forms: dict[str, set[str | None]] = {}
        for entry in entries:
            for path in self.programs.files(entry):
                forms.setdefault(path, set()).add(self.alone[entry].texts.get(path))
        merged = self._merged(entries)
        if not merged.is_provisional and all(len(texts) == 1 for texts in forms.values()):
            return merged
        if tuple(entries) not in self._joint:
            self._joint[tuple(entries)] = self.converter.convert(entries, Terms(lists_all=False))
        return self._joint[tuple(entries)]

    def _merged(self, entries: list[str]) -> Outcome:
        outcomes = [self.alone[entry] for entry in entries]
        return Outcome(
            {path: text for outcome in outcomes for path, text in outcome.texts.items()},
            {name for outcome in outcomes for name in outcome.support},
            [finding for outcome in outcomes for finding in outcome.findings],
            uses_input=any(outcome.uses_input for outcome in outcomes),
            plan="".join(dict.fromkeys(outcome.plan for outcome in outcomes)),
            is_provisional=any(outcome.is_provisional for outcome in outcomes),
        )

    def _drop_misfits(self, entries: list[str], failure: Outcome) -> None:
        """Keep the first entry, and those that can be converted together with the ones kept."""
        kept = entries[:1]
        if kept == entries:  # Its outcome was provisional.
            self.alone[entries[0]] = failure
        for entry in entries[1:]:
            tried = [*kept, entry]
            can_try = tried != entries and len(entries) <= _MOST_JOINT_TRIES
            outcome = self._together(tried) if can_try else failure
            if outcome.refusal:
                message = f"Together with {kept[0]}: {outcome.refusal.message}"
                refusal = replace(outcome.refusal, message=message)
                self.misfits[entry] = self.alone[entry]
                self.alone[entry] = Outcome(refusal=refusal)
            else:
                kept = tried

    def _block(self, entry: str, module: str, other: str) -> None:
        if module == other:
            why = f"it imports {module}, which is also a script, and is left as TF1"
        elif module == entry:
            why = f"{other} imports it, and is left as TF1"
        else:
            why = f"it shares {module} with {other}, which is left as TF1"
        message = (
            f"Nothing in this program blocks it, but {why}. Clear what blocks {other}, or convert "
            f"without it by giving only `--entry {entry}`."
        )
        self.alone[entry] = Outcome(refusal=_note(entry, message))
