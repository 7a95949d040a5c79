"""A variable of integers that the loss depends on."""

from tf2migrate.rule import (
    Const,
    Container,
    EagerProgram,
    Example,
    Flow,
    Items,
    Kind,
    Node,
    Program,
    Role,
    Rule,
    Trait,
    Value,
    in_order,
    names_of,
    within,
)
from tf2migrate_rules.diagnose.graph_flows import graph_flows

rule = Rule(
    "integer-variable",
    "A variable of integers gets no gradient.",
    """
    `tf.Variable(2)` holds integers, since `2` is one. Counters, and variables that are assigned or
    marked `trainable=False`, are not reported.
    """,
    Kind.FAULT,
    [
        Example(
            """
            import tensorflow as tf

            slope = tf.Variable(2)
            with tf.GradientTape() as tape:
                loss = tf.square(tf.cast(slope, tf.float32))
            print(float(loss), tf.nest.flatten(tape.gradient(loss, slope)))
            """
        )
    ],
)


def holds_integers(variable: Node) -> bool:
    arguments = variable.call.arguments if variable.call else variable.eager.arguments or ()
    given: dict[str | None, Value] = {a.keyword: a.value for a in reversed(arguments)}
    if dtype := given.get("dtype"):
        return "int" in str(getattr(dtype, "name", None) or getattr(dtype, "value", ""))
    start = given.get("initial_value") or given.get(None)
    if not start or not variable.symbol.endswith(".Variable"):
        return False
    parts = [part for part in within(start) if not isinstance(part, Container | Items)]
    return bool(parts) and all(isinstance(p, Const) and type(p.value) is int for p in parts)


def _report(program: Program, flows: list[Flow]) -> None:
    found = {
        source.expression: source
        for flow in flows
        for source in in_order(flow.sources & flow.reached)
        if source.role is Role.VARIABLE and not source.has(Trait.UNTRAINABLE)
        if holds_integers(source) and not source.eager.assigned
    }
    updated = {need for n in program.trace.nodes if n.has(Trait.EFFECT) for need in n.inputs}
    for variable in found.values():
        if "step" in names_of([variable]).lower() or (program.builds_graph and variable in updated):
            continue
        program.report_lost(
            variable.site,
            f"{names_of([variable])} holds integers, and integers have no gradient. The loss "
            "depends on it, but it never learns; casting it later does not help.",
            "Start it from a float, such as `2.0` for `2`, or mark it `trainable=False` if it "
            "should stay fixed.",
        )


@rule.eager_check()
def in_eager_code(program: EagerProgram) -> None:
    _report(program, program.flows())


@rule.check
def in_graphs(program: Program) -> None:
    _report(program, graph_flows(program))
