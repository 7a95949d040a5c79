"""`group`, `no_op` and `control_dependencies`: in TF2, statements simply run in order."""

from tf2migrate.rule import Call, Role, Rule, Trait, Value

rule = Rule(
    "ordering",
    "TF2 runs statements in order, so ops need no grouping and no control dependencies.",
    """
    A step runs the forward pass first, then the updates that were fetched, each after the ops that
    it depended on.
    """,
)


@rule.call("tf.group", "tf.no_op", parameters="*inputs, name")
def group(call: Call) -> Value:
    # A branch of `tf.cond` must return the same kind of thing as the other.
    if call.machine.must_follow_tensors and not call.state.get("in branch"):
        if call.name == "tf.no_op":
            call.remove()
        else:
            call.replace("[{positional}]")
    else:
        call.rename(call.name)
    return call.node(Role.OP, Trait.GROUPING)


@rule.call("tf.control_dependencies", reference="tf.control_dependencies")
def control_dependencies(call: Call) -> Value:
    machine, given = call.machine, call["control_inputs"]
    needs = machine.consume(given)

    def enter() -> None:
        machine.control = (*machine.control, *needs) if given else ()

    def spell() -> None:
        # Ops that are made in the brackets get statements of their own first.
        if not any(call.contains(node.site) for node in needs):
            call.remove()

    if machine.must_follow_tensors:
        call.lifts_arguments = True
        call.later(spell)
    return call.handle("ControlDependencies", enter=enter)
