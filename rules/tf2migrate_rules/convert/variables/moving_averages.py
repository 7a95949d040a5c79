"""`ExponentialMovingAverage` and `assign_moving_average`."""

import ast

from tf2migrate.rule import Call, Example, Handle, Role, Rule, Trait, Value, ancestors, nodes_in
from tf2migrate_rules.convert.variables.store_use import uses_store

rule = Rule(
    "moving-averages",
    "TF2's moving average starts later and takes no tensors. The support file has TF1's.",
    """
    A shadow is made where TF1 made it, under the same name: that of a variable starts at the
    variable's value, that of a tensor at zero. It moves only in the steps that fetched `apply`.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            w = tf.Variable(1.0)
            averages = tf.train.ExponentialMovingAverage(0.9)
            update = averages.apply([w])
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                sess.run(w.assign(3.0))
                sess.run(update)
                print(sess.run(averages.average(w)))
            """,
            """
            import tensorflow as tf
            from tf2_support import ExponentialMovingAverage, keeps_state, store, trace_once

            w = store.variable(1.0)
            averages = ExponentialMovingAverage(0.9)


            @keeps_state
            def run_update():
                averages.apply([w])


            trace_once(run_update)


            @tf.function(autograph=False)
            def update_step():
                run_update()


            w.assign(3.0)
            update_step()
            print(averages.average(w).numpy())
            """,
        )
    ],
)

_PER_STEP = "This decay is computed in each run. Keep it in a variable instead."


@rule.support({"tf.train.ExponentialMovingAverage": "ExponentialMovingAverage"})
def averager(call: Call) -> Value:
    uses_store(call)
    call.suggested_name = "averages"
    made = call.handle("MovingAverage", stays_in_project=True)
    computed = ancestors(node for node in call.inputs() if node.role is not Role.VARIABLE)
    if any(node.role in (Role.VARIABLE, Role.PLACEHOLDER) for node in computed):
        made.holds = (call.tensor(),)
        return made
    call.does_setup = call.belongs_to_setup = True

    def check() -> None:
        if call.trace.facts.per_step & set(call.inputs()):
            raise call.refuse(_PER_STEP)

    call.later(check)
    return made


def _of_variables(call: Call) -> None:
    """An object that each step makes again knows only the shadows that this step applied."""
    if isinstance(call.receiver, Handle) and call.receiver.holds:
        raise call.owner.call.refuse(_PER_STEP)


def _is_discarded(call: Call) -> bool:
    statement = call.site.action.statement
    is_whole = isinstance(statement, ast.Expr) and statement.value is call.site.node
    return is_whole and call.builds_graph


@rule.call("MovingAverage.apply", parameters="var_list")
def apply(call: Call) -> Value | None:
    assert isinstance(call.receiver, Handle)
    uses_store(call)
    call.suggested_name = call.suggested_action = "update_averages"
    if any("assign" in node.symbol and node.is_op for node in nodes_in(call["var_list"])):
        raise call.refuse(
            "TF1 averaged an assign's result from zero, as a tensor, but TF2's is a variable. Pass "
            "a `tf.identity` of it."
        )
    of_variables = all(node.role is Role.VARIABLE for node in nodes_in(call["var_list"]))
    if of_variables and _is_discarded(call) and not call.receiver.holds:
        call.rename("{self}.track")  # Nothing can run the op, but it made the shadows.
        call.acts()
        return None
    return call.node(Role.OP, Trait.EFFECT)


@rule.call("MovingAverage.average", parameters="var")
def average(call: Call) -> Value:
    assert isinstance(call.receiver, Handle)
    if all(node.role is Role.VARIABLE for node in nodes_in(call["var"])):
        _of_variables(call)
    else:  # The shadow is found by the tensor, which a later step may lack.
        call.does_setup = True
    return call.node(Role.VARIABLE, Trait.VARYING | Trait.UNTRAINABLE, inputs=())


@rule.call("MovingAverage.average_name", parameters="var")
def average_name(call: Call) -> Value:
    _of_variables(call)
    return call.opaque()


@rule.call("MovingAverage.variables_to_restore", parameters="moving_avg_variables")
def variables_to_restore(call: Call) -> Value:
    _of_variables(call)
    uses_store(call)
    call.trace.facts.lists_optimizer_state = True
    return call.opaque()


@rule.support({"tf.python.training.moving_averages.assign_moving_average": "assign_moving_average"})
def assign_moving_average(call: Call) -> Value:
    if call.constant("zero_debias", True) is not False:
        uses_store(call)
    call.suggested_name = call.suggested_action = "update_average"
    return call.tensor(Trait.EFFECT | Trait.NO_GRADIENT)
