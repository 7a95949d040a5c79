"""Converts a project: finds its programs, and converts those that share modules together."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from tf2migrate.bridge.restoring import Unbridged
from tf2migrate.engine.attempt import Outcome
from tf2migrate.engine.catalog import load_rules
from tf2migrate.engine.clusters import Settled
from tf2migrate.engine.garbage import collecting_afterwards
from tf2migrate.engine.graph_files import with_lost_graphs
from tf2migrate.engine.programs import Programs
from tf2migrate.engine.results import Results
from tf2migrate.engine.routing import Router
from tf2migrate.engine.workers import workers
from tf2migrate.findings import BridgeChoice, Conversion, Finding
from tf2migrate.progress import Listener, announced, tell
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
    bridge: BridgeChoice = "none",
    refusals: Mapping[str, Finding] | None = None,
    touching: Collection[str] | None = None,
    progress: Listener | None = None,
) -> Conversion:
    """`refusals` has entries that are not to be converted, each with its reason.

    With `touching`, programs that have nothing to do with those files are passed over.
    """
    tell(progress, f"Looking for programs in {len(project.paths)} files")
    unbridged = Unbridged(project)
    programs = Programs(unbridged)
    rules = () if bridge == "all" else load_rules(tuple(plugins))
    router = Router(programs, rules, disabled, fast, bridge=bridge, refusals=refusals or {})
    wanted = dict.fromkeys(entries or programs.entries)
    scripts = [p for e in entries for p in programs.files(e) if programs.outline(p).has_main_guard]
    scripts = [path for path in scripts if programs.uses_tensorflow(path)]
    everything = list(wanted | dict.fromkeys([*programs.entries, *scripts]))
    clusters = [c for c in programs.clusters(everything) if not wanted.keys().isdisjoint(c)]
    # What is said of a loaded graph depends on the programs that save one.
    if touching is not None and not any(
        programs.outline(p).loads_graph for p in touching if p in project.paths
    ):
        clusters = [c for c in clusters if any(p in touching for e in c for p in programs.files(e))]
        kept = {entry for cluster in clusters for entry in cluster}
        wanted = dict.fromkeys(entry for entry in wanted if entry in kept)
    results = Results(programs, unbridged, edits)
    # Bridging is so quick that workers would spend more on parsing each file once more.
    is_quick = bridge == "all"
    with collecting_afterwards(), workers(router, 1 if is_quick else len(wanted)) as each:
        # The only entry of a cluster may first be tried with the scripts that it takes along.
        asked = [[entry for entry in cluster if entry in wanted] for cluster in clusters]
        early = [entry for own in asked if len(own) > 1 for entry in own]
        alone: dict[str, Outcome] = {}
        groups = programs.on_one_model(early) if bridge != "all" else []
        grouped = {entry for group in groups for entry in group}
        batch = [*groups, *([entry] for entry in early if entry not in grouped)]
        while batch:
            activities = [f"Analysing {group[0]}" for group in batch]
            for outcomes in announced(each(_convert, batch), activities, progress):
                alone |= outcomes
            batch = [[entry] for entry in early if entry not in alone]
        jobs = [
            ({e: alone.pop(e, None) for e in own}, [e for e in cluster if e not in wanted])
            for own, cluster in zip(asked, clusters, strict=True)
        ]
        activities = [
            f"Settling the modules of {first}" if others else f"Analysing {first}"
            for first, *others in asked
        ]
        for cluster in announced(each(_settle, jobs), activities, progress):
            for settled in cluster:
                results.add(settled)
        return with_lost_graphs(results.conversion(), programs, project)


def _convert(router: Router, entries: list[str]) -> dict[str, Outcome]:
    first, *others = entries
    return router.at_first_try(entries) if others else {first: router.alone(first)}


def _settle(router: Router, job: tuple[dict[str, Outcome | None], list[str]]) -> list[Settled]:
    return router.settle(*job)
