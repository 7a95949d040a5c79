"""The phases that turn a traced program into steps and setup, in their one order."""

from __future__ import annotations

import ast

from tf2migrate.analysis.graph import Node, Role, Trait, ancestors, in_order, nodes_in
from tf2migrate.analysis.trace import Refusal
from tf2migrate.emit.text import Lines, View
from tf2migrate.findings import Finding, Kind
from tf2migrate.rewrite.adoption import Adoption
from tf2migrate.rewrite.assembly import Assembly
from tf2migrate.rewrite.class_defaults import copy_class_defaults
from tf2migrate.rewrite.demands import Demands
from tf2migrate.rewrite.feeds import Feeds, choose_tier, read_through_fed, refer_to_fed_variables
from tf2migrate.rewrite.groups import Groups
from tf2migrate.rewrite.hoisting import apply_hoists, separate_mixed_statements
from tf2migrate.rewrite.items import keep_container_in_setup
from tf2migrate.rewrite.keys import References
from tf2migrate.rewrite.lasting_dicts import note_traced_items
from tf2migrate.rewrite.lazy import make_lazy_properties_plain
from tf2migrate.rewrite.leftovers import (
    describe_printed_values,
    discard_leftovers,
    enter_nothing,
    keep_builtins,
    keep_tested_ops,
    keep_with_targets,
)
from tf2migrate.rewrite.library_edits import LibraryEdits
from tf2migrate.rewrite.model import Hoist, Model, Replan, is_part
from tf2migrate.rewrite.resets import Resets
from tf2migrate.rewrite.runs import RunSite, run_sites
from tf2migrate.rewrite.setup_work import SetupWork
from tf2migrate.rewrite.spelling import discard_unused
from tf2migrate.rewrite.stale import check_nothing_is_stale
from tf2migrate.rewrite.tapes import Tapes
from tf2migrate.rewrite.turns import guard_updates
from tf2migrate.rewrite.units import Division
from tf2migrate.rewrite.unseen import (
    explore_unseen_branches,
    uncalled_uses_of_tensors,
    unseen_uses_of_tensors,
)
from tf2migrate.rewrite.wiring import Wiring


def plan(model: Model, library_edits: LibraryEdits) -> View:
    """Register all edits with the model's editors, and return how setup is to be rendered.

    Raises `Replan` where a choice had to change, and `Hoist` where the trees did.
    """
    make_lazy_properties_plain(model)
    copy_class_defaults(model)
    # What the output will not contain comes first, since nothing should be kept for its sake.
    sites = run_sites(model)
    resets = Resets(model.trace)
    resets.check_sessions_apart()
    for site in sites:
        site.discard_leftovers(resets)
    references = References(model)
    choose_tier(model)
    _decide(model)
    had_store = model.trace.facts.uses_store
    discard_leftovers(model)
    idle = _idle_effects(model)
    for action in model.trace.facts.removed_statements:
        model.discard(action.statement)
        model.editor(action.frame).remove(action.statement)
    division = Division(model)
    try:
        assembly = _divide(division, sites)
    except Hoist as hoist:
        apply_hoists(hoist, division)
        raise
    if model.trace.facts.uses_store and not had_store:
        raise Replan  # Graphs and scopes were discarded, which the store needs after all.
    groups = assembly.groups

    # Edits compose from the inside out: spellings, then what wraps them, then what moves them.
    unseen = [name for _, name in unseen_uses_of_tensors(division)]
    for name in (*unseen, *uncalled_uses_of_tensors(division)):
        library_edits.leave_unreached(
            name, f"`{name.id}` is a tensor, which TF2 only computes during a run."
        )
    keep_tested_ops(model)
    library_edits.apply()
    keep_builtins(division)
    groups.setup_work.apply()
    if model.choices.through_input:
        _make_fed_constants_inputs(model)
        refer_to_fed_variables(model)
        read_through_fed(groups.wiring, groups.demands)
    guard_updates(model)
    note_traced_items(assembly.standins)
    references.apply()
    describe_printed_values(model)
    enter_nothing(model)
    _part_random_streams(model)
    groups.tapes.apply()
    for statement in idle:
        _comment_out(model, statement)
    keep_with_targets(model, assembly.standins)
    return assembly.apply()


def _divide(division: Division, sites: list[RunSite]) -> Assembly:
    model = division.model
    try:
        separate_mixed_statements(division)
        division.divide()
        Adoption(division).settle()
        explore_unseen_branches(division)
        wiring = Wiring(division)
        check_nothing_is_stale(wiring)
        demands = Demands(wiring)
        tapes = Tapes(division)
        feeds = Feeds(demands)
        _decide(model)
        return Assembly(Groups(demands, SetupWork(demands), tapes), feeds, sites)
    except Refusal:
        keep_container_in_setup(division, division.stuck)
        raise


def _decide(model: Model) -> None:
    """Let rules choose spellings from the whole program; twice, as one choice informs another."""
    model.trace.facts.through_input = bool(model.choices.through_input)
    model.trace.facts.per_step = model.per_step | model.inputs
    for _ in range(2):
        for call in model.trace.calls:
            for decide in call.deferred:
                decide()
    for call in model.trace.calls:
        discard_unused(model, call)


def _idle_effects(model: Model) -> list[ast.stmt]:
    """Report the assigns that no run fetches, and return the statements that are nothing else."""
    ran = ancestors(n for run in model.trace.runs for n in nodes_in(run.fetches, run.site.time))
    effects = [node for node in model.trace.nodes if node.has(Trait.EFFECT)]
    running = {node.expression for node in effects if node in ran}
    statements: list[ast.stmt] = []
    for node in {node.expression: node for node in effects}.values():
        if node.expression in running:
            continue
        if message := node.info.get("if never run"):
            model.findings.append(Finding(node.site.span, "assign-never-run", Kind.FAULT, message))
        parent = model.parent(node.expression)
        if isinstance(parent, ast.Expr) or _is_unread_in_branch(model, node, parent):
            assert isinstance(parent, ast.stmt)
            model.discard(parent)
            statements.append(parent)
    return statements


def _is_unread_in_branch(model: Model, effect: Node, parent: ast.AST | None) -> bool:
    """A branch of `tf.cond` cannot be split, so an update that it only names must go."""
    function = effect.site.frame.node
    if not isinstance(parent, ast.Assign) or function not in model.trace.facts.branch_functions:
        return False
    target = parent.targets[0]
    uses = (n for n in ast.walk(function) if getattr(n, "id", None) == getattr(target, "id", ""))
    return len(parent.targets) == 1 and list(uses) == [target]


def _comment_out(model: Model, statement: ast.stmt) -> None:
    editor = next(editor for editor in model.editors.values() if statement in editor.parents)

    def lines(_: View) -> Lines:
        start, end = editor.extent(statement)
        first, *others = editor.to_lines(editor.source.text[start:end], statement)
        return [f"# Never ran in TF1: {first}", *(f"# {line}" for line in others)]

    editor.rewrite(statement, lines)


def _make_fed_constants_inputs(model: Model) -> None:
    """A constant that is sometimes fed, like a zero state, is an input with a default."""
    made = {
        node.expression: node
        for node in in_order(model.inputs & model.fed)
        if node.role is not Role.PLACEHOLDER and not is_part(node)
    }
    for expression, node in made.items():
        if not isinstance(expression, ast.expr) or node.symbol == "piece":
            raise node.site.refuse(
                "Only part of this constant is fed. Give that part a tensor of its own.",
                "placeholders",
            )
        editor = model.editor(node.site.frame)
        editor.wrap(expression, editor.code("support.inputs_like({})"))


def _part_random_streams(model: Model) -> None:
    """Under a global seed, each branch of a cond would draw the same numbers as the others."""
    draws = model.trace.facts.draws_in_branches if model.trace.facts.sets_seed else []
    for expression, node in {node.expression: node for node in draws}.items():
        if node in model.per_step and node.call and node.call.written and not node.call["seed"]:
            editor = model.editor(node.site.frame)
            editor.wrap(expression, editor.code("(support.use_own_random_stream() or {})"))
