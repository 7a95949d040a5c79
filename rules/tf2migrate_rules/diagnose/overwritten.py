"""A value that is overwritten before it reaches the loss."""

import ast

from tf2migrate.rule import (
    EagerProgram,
    Example,
    Flow,
    Kind,
    Node,
    Program,
    Role,
    Rule,
    Site,
    Write,
    ancestors,
    names_of,
    options,
)
from tf2migrate_rules.diagnose.graph_flows import graph_flows

rule = Rule(
    "overwritten-before-loss",
    "This overwrites the only value that leads from a variable to the loss.",
    """
    The gradient of that variable is None. It is reported where the old value was never read, and
    the new one is what the loss is computed from.
    """,
    Kind.FAULT,
    [
        Example(
            """
            import tensorflow as tf

            w, x = tf.Variable(2.0), tf.constant(3.0)
            with tf.GradientTape() as tape:
                hidden = w * x
                hidden = tf.tanh(x)
                loss = tf.square(hidden)
            print(float(loss), tf.nest.flatten(tape.gradient(loss, w)))
            """
        )
    ],
)


def _tensors(write: Write) -> list[Node]:
    return [option for option in options(write.value) if isinstance(option, Node)]


def _report(program: Program, flows: list[Flow]) -> None:
    flows = [flow for flow in flows if flow.unconnected or not flow.sources]
    if not flows:
        return
    first_read: dict[Write, int] = {}
    for read in program.trace.reads:
        for origin in read.write.origins():
            first_read.setdefault(origin, read.site.time)
    overwrites = [
        (before, write)
        for write in program.trace.writes
        if isinstance(write.action.statement, ast.Assign)
        and write in first_read
        and _tensors(write)
        if (held := write.cell.at(write.time - 1))
        for before in held.origins()
        if first_read.get(before, write.time) >= write.time
        and _tensors(before)
        and write.cell.name != "_"
    ]
    reported = set()
    for flow in flows:
        needed = ancestors(flow.gradient.targets)
        for before, write in overwrites:
            statement, asked = write.action.statement, flow.gradient.site.time
            if first_read[write] > asked or first_read.get(before, asked) < asked:
                continue
            behind = ancestors(_tensors(before))
            lost = [source for source in flow.unconnected if source in behind]
            if not any(node.role is Role.VARIABLE or node in flow.sources for node in needed):
                lost = lost or [node for node in behind if node.role is Role.VARIABLE]
            if not lost or statement in reported or needed.isdisjoint(_tensors(write)):
                continue
            reported.add(statement)
            name, line = write.cell.name, before.action.statement.lineno
            program.report_lost(
                Site(statement, write.action.frame, write.action, write.time),
                f"This overwrites `{name}` before anything has used the value from line {line}. "
                f"The loss then does not depend on {names_of(lost)}, and the gradient is None "
                f"({names_of(lost[:1])} -> line {line} -> [line {statement.lineno}: breaks] -> the "
                "loss).",
                "Use the earlier value here, or move this line above the one that computes it, out "
                "of the loop if there is one.",
            )


@rule.eager_check()
def in_eager_code(program: EagerProgram) -> None:
    _report(program, program.flows())


@rule.check
def in_graphs(program: Program) -> None:
    _report(program, graph_flows(program))
