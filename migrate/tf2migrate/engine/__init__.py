"""Converts a project: finds its programs, and converts those that share modules together."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import chain

from tf2migrate.engine.attempt import Converter, Outcome
from tf2migrate.engine.catalog import load_rules
from tf2migrate.engine.clusters import Cluster, Settled
from tf2migrate.engine.programs import Programs
from tf2migrate.engine.repairing import RepairingConverter
from tf2migrate.engine.results import Results
from tf2migrate.engine.workers import workers
from tf2migrate.findings import Conversion
from tf2migrate.rule import Rule
from tf2migrate.source import Project


def all_rules(plugins: Sequence[str] = ()) -> Sequence[Rule]:
    return sorted(load_rules(tuple(plugins)), key=lambda rule: rule.id)


def convert_project(
    project: Project,
    entries: Sequence[str] = (),
    *,
    fast: bool = False,
    plugins: Sequence[str] = (),
    disabled: Collection[str] = (),
    edits: bool = True,
) -> Conversion:
    programs = Programs(project)
    converter = RepairingConverter(programs, load_rules(tuple(plugins)), disabled, fast)
    wanted = dict.fromkeys(entries or programs.entries)
    scripts = [p for e in entries for p in programs.files(e) if programs.outline(p).has_main_guard]
    scripts = [path for path in scripts if programs.uses_tensorflow(path)]
    everything = list(wanted | dict.fromkeys([*programs.entries, *scripts]))
    clusters = [c for c in programs.clusters(everything) if not wanted.keys().isdisjoint(c)]
    results = Results(programs, edits)
    with workers(converter, len(wanted)) as each:
        alone = dict(zip(wanted, each(_convert_alone, wanted), strict=True))
        jobs = [
            (
                {e: alone.pop(e) for e in cluster if e in wanted},
                [e for e in cluster if e not in wanted],
            )
            for cluster in clusters
        ]
        for settled in chain.from_iterable(each(_settle, jobs)):
            results.add(settled)
    return results.conversion()


def _convert_alone(converter: Converter, entry: str) -> Outcome:
    return converter.convert([entry])


def _settle(converter: Converter, job: tuple[dict[str, Outcome], list[str]]) -> list[Settled]:
    return Cluster(converter, *job).settle()
