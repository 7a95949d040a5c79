"""A tensor that is computed from variables once, and then used in every step."""

import ast

from tf2migrate.rule import (
    Action,
    EagerProgram,
    Example,
    Flow,
    Kind,
    Node,
    Rule,
    Write,
    names_of,
    nodes_in,
)
from tf2migrate_rules.repair import formulas, places
from tf2migrate_rules.repair.forward_outside_tape import is_made_once

rule = Rule(
    "repair-derived-once",
    "This is computed from variables only once, so it never follows them and they never learn.",
    """
    In a TF1 graph, `kernel = length * direction` was a formula. In TF2 it is a number, fixed when
    the line runs. An attribute becomes a property. A plain name is computed inside the tape, or
    becomes a function where branches define it.
    """,
    Kind.FAULT,
    [
        Example(
            """
            import tensorflow as tf

            raw = tf.Variable(0.5)
            scale = tf.exp(raw)
            for _ in range(2):
                with tf.GradientTape() as tape:
                    loss = tf.square(scale)
                print(float(raw.assign_sub(0.1 * tape.gradient(loss, raw))))
            """,
            """
            import tensorflow as tf

            raw = tf.Variable(0.5)
            for _ in range(2):
                with tf.GradientTape() as tape:
                    scale = tf.exp(raw)
                    loss = tf.square(scale)
                print(float(raw.assign_sub(0.1 * tape.gradient(loss, raw))))
            """,
        )
    ],
)


def describe(flow: Flow, node: Node) -> str:
    return (
        f"This is computed from {names_of(flow.sources_of(node))} only once, before the steps. In "
        "TF2 the result is a fixed number, not a formula: it does not follow the variables, and "
        f"no gradient reaches them through it ({flow.path(node)})."
    )


@rule.eager_check(order=55)
def compute_in_each_step(program: EagerProgram) -> None:
    for flow in program.flows():
        assert flow.tape
        entry = flow.tape.entries[0]
        stale = {node for node in flow.unrecorded() if is_made_once(node, entry)}
        if not stale or flow.cuts("op", "numpy", "assign"):
            continue
        writes = [
            write
            for write in program.trace.writes
            if isinstance(statement := write.action.statement, ast.Assign | ast.AugAssign)
            if write.target in getattr(statement, "targets", [getattr(statement, "target", None)])
            if any(
                n in stale and places.during(write.action, n.site) for n in nodes_in(write.value)
            )
        ]
        # The latest goes first, since each is put above those that were moved before it.
        for write in writes[-1:]:
            if formulas.name_earlier_value(program, write):
                return
            if (
                formulas.make_property(program, write)
                or _is_only_definition(program, write, entry)
                and (_move_into(program, write, entry) or _move_to_reader(program, write))
                or formulas.make_function(program, write)
            ):
                node = next(node for node in nodes_in(write.value) if node in stale)
                message = f"{describe(flow, node)} `convert` computes it in each step."
                program.report(write.action.frame, write.action.statement, message)
                return


def _is_only_definition(program: EagerProgram, write: Write, entry: Action) -> bool:
    """Whether the statement can move: no branch around it is left, and nothing else sets it."""
    action = write.action
    around = [outer for outer in list(action.chain())[1:] if outer.frame is action.frame]
    return (
        getattr(action.statement, "targets", None) == [write.target]
        and len(write.cell.writes_between(0, places.FOREVER)) == 1
        and all(isinstance(a.statement, ast.With) or a.end > entry.start for a in around)
        and formulas.is_formula(program, write)
    )


def _move_into(program: EagerProgram, write: Write, entry: Action) -> bool:
    frame, statement = write.action.frame, write.action.statement
    assert isinstance(statement, ast.Assign)
    if not isinstance(write.target, ast.Name):
        return False
    if not places.means_the_same(statement, frame, entry.frame):
        return False
    reads = [read for read in program.trace.reads if write in read.write.origins()]
    elsewhere = [read for read in reads if not places.contains(entry.statement, read.site.node)]
    if frame is not entry.frame and elsewhere:
        return False  # They would go on seeing the old value.
    editor = program.editor(frame)
    places.fill_tape(editor, entry, places.lines_of(editor, statement))
    if not any(read.site.time < entry.start for read in elsewhere):
        editor.remove(statement)
    return True


def _move_to_reader(program: EagerProgram, write: Write) -> bool:
    """A global that only one function mentions becomes a local of that function."""
    frame, statement, editor = (
        write.action.frame,
        write.action.statement,
        program.editor(write.action.frame),
    )
    readers = [read.site.frame for read in program.trace.reads if write in read.write.origins()]
    function = readers[0].node if readers else None
    if frame.function or not isinstance(function, ast.FunctionDef):
        return False
    mentions = {
        node
        for source in program.trace.sources.values()
        for node in ast.walk(source.tree)
        if write.cell.name in (getattr(node, key, None) for key in ("id", "attr", "name"))
    }
    if mentions - set(ast.walk(function)) != {write.target}:
        return False
    if not places.means_the_same(statement, frame, readers[0]):
        return False
    lines = places.lines_of(editor, statement)
    first = function.body[ast.get_docstring(function) is not None]
    editor.insert(first, lambda: lines, before=True)
    editor.remove(statement)
    return True
