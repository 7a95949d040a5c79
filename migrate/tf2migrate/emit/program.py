"""Registers all of a plan's edits, from the inside out: spellings, wrappers, then what moves."""

from __future__ import annotations

import ast
from functools import partial

from tf2migrate.analysis.graph import Role, Trait, ancestors
from tf2migrate.emit.block_text import watching
from tf2migrate.emit.blocks import BlockWriter, share_methods
from tf2migrate.emit.draft import Draft
from tf2migrate.emit.editor import Editor
from tf2migrate.emit.keys import References
from tf2migrate.emit.leftovers import Leftovers
from tf2migrate.emit.library_edits import LibraryEdits
from tf2migrate.emit.lines import Lines, indented
from tf2migrate.emit.naming import Naming
from tf2migrate.emit.runs import RunWriter, fed_variables
from tf2migrate.emit.steps import StepWriter
from tf2migrate.emit.text import View
from tf2migrate.findings import Finding, Kind
from tf2migrate.plan.kinds import feed_keys
from tf2migrate.plan.plan import Plan
from tf2migrate.plan.tree import callee_name


def write_plan(plan: Plan, draft: Draft, library_edits: LibraryEdits) -> None:
    leftovers = Leftovers(plan, draft)
    for editor in draft.editors.values():
        editor.setup.hidden, editor.block_roots = plan.moved, plan.roots
    for block in plan.blocks:
        draft.editors[block.source.path].labels.update(slot.name for slot in block.slots)
    _name_tapes(plan, draft)
    references = References(draft).templates
    leftovers.before_spellings(library_edits)
    library_edits.apply()
    leftovers.after_spellings()
    for node, template in references.items():
        draft.editor_of(node).wrap(node, template)
    _write_wrappers(plan, draft)
    _write_tapes(plan, draft)
    _comment_out_idle(plan, draft)

    writers = _write_functions(plan, draft)
    for statement in plan.removed - plan.moved:
        draft.editor_of(statement).remove(statement)
    for key, name in plan.feed_keys.items():
        editor = draft.editor_of(key)
        editor.replace(key, editor.string(name))
    leftovers.last()
    share_methods(writers)


def _write_functions(plan: Plan, draft: Draft) -> list[BlockWriter]:
    naming = Naming(draft)
    as_built = sorted(plan.blocks, key=lambda block: (block.source.path, block.parts[-1].lineno))
    blocks = {block: BlockWriter(block, plan, draft, naming) for block in as_built}
    steps = {step: StepWriter(step, plan.style, draft, blocks) for step in plan.steps}
    for step in steps.values():
        step.choose_name(naming)
    for block in blocks.values():
        block.choose_name()
    for writer in list[BlockWriter | StepWriter]([*blocks.values(), *steps.values()]):
        writer.write()
    lifted = {slot: block.kept for block in blocks.values() for slot in block.kept.lifted}
    for slot in sorted(lifted, key=lambda slot: _end(slot.written)):
        lifted[slot].write(slot)
    for site in plan.sites:
        RunWriter(site, draft).write(steps[site.step] if site.step else None)
    return list(blocks.values())


def _end(node: ast.expr) -> tuple[int | None, ...]:
    """Parts are evaluated in the order in which they end, and inner ones first."""
    return node.end_lineno, node.end_col_offset, -node.lineno, -node.col_offset


def _name_tapes(plan: Plan, draft: Draft) -> None:
    for call in (call for call in draft.trace.calls if call.tape == "tape"):
        call.tape = draft.editor(call.site.frame).local("tape")
    given: dict[ast.AST, set[str]] = {}
    for tape in plan.tapes:
        editor, taken = draft.editor_of(tape.user), given.setdefault(tape.function, set())
        target = getattr(tape.user, "targets", [None])[0]
        other = f"{getattr(target, 'id', None) or getattr(target, 'attr', 'other')}_tape"
        wish = other if tape.name in taken else tape.name
        tape.name = editor.fresh(wish) if wish in taken else editor.local(wish)
        taken.add(wish)
        for call in tape.calls:
            call.tape = tape.name
    for call in (call for call in draft.trace.calls if call.tape):
        for decide in call.deferred:
            decide()


def _write_wrappers(plan: Plan, draft: Draft) -> None:
    index = draft.index
    # A statement under `first_call` still runs inside the trace, where a start has no value.
    starts = ancestors(start for node in draft.trace.nodes for start in node.initial)
    making = {site.node for start in starts if start.inputs for site in start.site.callers()}
    for node, template in plan.once.items():
        outer = list(index.ancestry(node))[1:]
        is_guarded = node not in making and not plan.guarded.isdisjoint(outer)
        if not is_guarded and plan.once.keys().isdisjoint(outer):
            draft.wrap(node, template)
    for node in plan.computed_in_setup:
        editor = draft.editor_of(node)
        editor.wrap_in_setup(node, editor.code("support.run_step({})"))
    keys = {key for site in plan.sites for key in fed_variables(site)}
    for node in plan.looked_up:
        if node not in keys and callee_name(index.parent(node)) != "len":
            draft.wrap(node, "support.value_of({})")
    for node in keys:
        draft.wrap(node, "{}.ref()")
    for run in draft.trace.runs:
        if any(key.role is Role.VARIABLE for key in feed_keys(run)):
            draft.editor(run.site.frame).support_paths.add("_fed_variables")
    for node in plan.computed_again:
        draft.wrap(node, "support.computed_again({})")
    for statement in plan.guarded:
        editor = draft.editor_of(statement)
        editor.rewrite(statement, partial(_first_call, statement, editor))
    _part_draws_in_branches(draft)


def _part_draws_in_branches(draft: Draft) -> None:
    facts = draft.trace.facts
    draws = facts.draws_in_branches if facts.sets_seed else []
    for node in {node.expression: node for node in draws}.values():
        # Under a global seed, each branch of a cond would draw the same numbers as the others.
        is_unseeded = node.call and node.call.written and not node.call["seed"]
        if node in facts.per_step and node.has(Trait.RANDOM) and is_unseeded:
            draft.wrap(node.expression, "(support.use_own_random_stream() or {})")


def _first_call(statement: ast.stmt, editor: Editor, view: View) -> Lines:
    body = indented(editor.unchanged(statement, view), editor.indent)
    return [editor.code("if support.first_call():"), *body]


def _write_tapes(plan: Plan, draft: Draft) -> None:
    """Tapes must nest: one that ends later also opens no later than those that it overlaps."""
    tapes = sorted(plan.tapes, key=lambda tape: tape.last)
    opens = {tape: tape.first for tape in tapes}
    for place, tape in enumerate(tapes):
        for earlier in reversed(tapes[:place]):
            if earlier.body is tape.body and earlier.last >= opens[tape]:
                opens[tape] = min(opens[tape], opens[earlier])
    for tape in reversed(tapes):
        editor, options = draft.editor_of(tape.user), "persistent=True" * tape.persistent
        header = editor.code(f"with tf.GradientTape({options}) as {tape.name}:")
        first, watcher = tape.body[opens[tape]], tape.body[tape.first]
        editor.wrapped.setdefault(first, []).append((tape.body[tape.last], header))
        editor.touch(first)
        if tape.watched:
            watch = partial(watching, editor, tape.name, tape.watched)
            editor.prefixed.setdefault(watcher, []).append(watch)
            editor.touch(watcher)


def _comment_out_idle(plan: Plan, draft: Draft) -> None:
    for node in plan.idle:
        if message := node.if_never_run:
            draft.findings.append(Finding(node.site.span, "assign-never-run", Kind.FAULT, message))
    for statement in plan.idle_statements:
        editor = draft.editor_of(statement)
        first, *others = editor.original(statement)
        editor.rewrite(statement, [f"# Never ran in TF1: {first}", *(f"# {row}" for row in others)])
