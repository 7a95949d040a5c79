"""Converts a project: finds its programs, and converts those that share modules together."""

from __future__ import annotations

import multiprocessing
import os
import threading
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor

from tf2migrate.engine.attempt import Converter
from tf2migrate.engine.catalog import load_rules
from tf2migrate.engine.clusters import Cluster, Settled
from tf2migrate.engine.programs import Programs
from tf2migrate.engine.repairing import RepairingConverter
from tf2migrate.engine.results import Results
from tf2migrate.findings import Conversion
from tf2migrate.rule import Rule
from tf2migrate.source import Project

Job = tuple[list[str], list[str]]  # The entries asked for, and others that share their modules.
_FEWEST_JOBS_FOR_WORKERS = 8
_worker_converter: list[Converter] = []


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
    everything = list(wanted | dict.fromkeys([*programs.entries, *scripts]))
    jobs = [
        ([e for e in cluster if e in wanted], [e for e in cluster if e not in wanted])
        for cluster in programs.clusters(everything)
        if not wanted.keys().isdisjoint(cluster)
    ]
    results = Results(programs, edits)
    for settled in _settle_all(converter, jobs):
        for each in settled:
            results.add(each)
    return results.conversion()


def _settle_all(converter: Converter, jobs: list[Job]) -> Iterator[list[Settled]]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # A fork shares the loaded rules, but is only safe without other threads.
    can_fork = "fork" in multiprocessing.get_all_start_methods() and threading.active_count() == 1
    if not can_fork or (cores or 1) < 2 or len(jobs) < _FEWEST_JOBS_FOR_WORKERS:
        yield from (_settle(converter, job) for job in jobs)
        return
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(cores, context, _worker_converter.append, (converter,)) as pool:
        yield from pool.map(_settle_in_worker, jobs)


def _settle_in_worker(job: Job) -> list[Settled]:
    return _settle(_worker_converter[0], job)


def _settle(converter: Converter, job: Job) -> list[Settled]:
    return Cluster(converter, *job).settle()
