"""Lower, polish, validate: the one way from a trace to a plan."""

from __future__ import annotations

import ast
from collections import defaultdict

from tf2migrate.analysis.trace import Run
from tf2migrate.plan.dropped import (
    dropped_but_acting,
    idle_effects,
    is_all_of_statement,
    mark_dropped,
)
from tf2migrate.plan.index import Index
from tf2migrate.plan.kinds import Kinds
from tf2migrate.plan.lower.builders import Builders
from tf2migrate.plan.lower.lowering import Lowering
from tf2migrate.plan.lower.tapes import taped_gradients
from tf2migrate.plan.plan import Plan, RunSite, Style
from tf2migrate.plan.polish.direct_calls import call_directly
from tf2migrate.plan.polish.first_traces import drop_first_traces
from tf2migrate.plan.polish.inlining import inline_blocks
from tf2migrate.plan.polish.parameters import take_parameters
from tf2migrate.plan.polish.results import trim_results
from tf2migrate.plan.resets import Resets
from tf2migrate.plan.streams import part_random_streams
from tf2migrate.plan.validator import validate


def make_plan(index: Index, best: Style = Style.PARAMETERS) -> Plan:
    """`best` holds polishing back, so that tests can reach the plainer styles."""
    kinds = Kinds(index)
    sites = _run_sites(kinds)
    idle = idle_effects(index)
    idle_statements = [
        statement
        for node in idle
        if isinstance(statement := index.parent(node.expression), ast.stmt)
        if is_all_of_statement(index, node)
    ]

    roots: list[ast.expr] = []

    def spell(style: Style) -> None:
        decide_spellings(kinds, style)
        for site in sites:
            site.is_in_place = site.node in kinds.in_place
        mark_dropped(index, sites, idle_statements, roots)

    spell(Style.NAMES)
    builders = Builders(kinds)
    taped = taped_gradients(builders)
    spell(Style.NAMES)
    builders.find_ops()
    plan = Lowering(builders, taped).lower()
    roots += (block.expression for block in plan.blocks if block.expression)
    plan.sites, plan.idle, plan.idle_statements = sites, idle, idle_statements
    spell(Style.NAMES)
    plan.acting_parts = dict(dropped_but_acting(index))

    if best is not Style.NAMES and (direct := call_directly(plan, kinds)):
        if best is Style.PARAMETERS:
            direct = take_parameters(direct, kinds) or direct
        spell(direct.style)
        if _spellings_agree(index) and (polished := drop_first_traces(direct, kinds)):
            plan = inline_blocks(trim_results(polished, kinds))
        else:
            spell(Style.NAMES)
    part_random_streams(plan, kinds)
    validate(plan, kinds)
    return plan


def decide_spellings(kinds: Kinds, style: Style) -> None:
    """Let rules choose spellings from the whole program; twice, as one choice informs another."""
    facts = kinds.trace.facts
    facts.per_step = kinds.per_step | kinds.inputs
    facts.through_input, facts.by_names = style is not Style.PARAMETERS, style is Style.NAMES
    deferring = [call for call in kinds.trace.calls if call.deferred]
    for call in deferring * 2:
        for decide in call.deferred:
            decide()


def _spellings_agree(index: Index) -> bool:
    """Not so for an update whose optimizer gets its rate from the step on only some paths."""
    rows = ({call.spelling for call in calls if call.deferred} for calls in index.calls_at.values())
    return all(len(spellings) <= 1 for spellings in rows)


def _run_sites(kinds: Kinds) -> list[RunSite]:
    by_node: dict[ast.Call, list[Run]] = defaultdict(list)
    for run in kinds.trace.runs:
        if not run.call.written or not isinstance(run.site.node, ast.Call) or not run.fetch_node:
            raise run.site.refuse(
                "This runs the graph without naming its fetches at the call. Call `run` directly.",
                "sessions",
            )
        by_node[run.site.node].append(run)
    resets = Resets(kinds.trace)
    resets.check_sessions_apart()
    return [RunSite(node, runs, initializes=resets.of_site(runs)) for node, runs in by_node.items()]
