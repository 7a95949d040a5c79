"""`ExponentialMovingAverage` and `assign_moving_average`."""

from tf2migrate.rule import Call, Example, Handle, Role, Rule, Trait, Value, nodes_in
from tf2migrate_rules.convert.variables import uses_store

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
            from tf2_support import ExponentialMovingAverage, build, keeps_state, store

            w = store.variable(1.0)
            averages = ExponentialMovingAverage(0.9)


            @keeps_state
            def run_update():
                averages.apply([w])


            build(run_update)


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


@rule.support({"tf.train.ExponentialMovingAverage": "ExponentialMovingAverage"})
def averager(call: Call) -> Value:
    uses_store(call)
    call.does_setup = call.belongs_to_setup = True
    call.suggested_name = "averages"

    def check() -> None:
        if set(call.trace.fact("per step")) & set(call.inputs()):
            raise call.refuse("This decay is computed in each step. Keep it in a variable instead.")

    call.later(check)
    return call.handle("MovingAverage", applied=[], stays_in_project=True)


@rule.call("MovingAverage.apply", parameters="var_list")
def apply(call: Call) -> Value:
    assert isinstance(call.receiver, Handle)
    uses_store(call)
    call.suggested_name = call.suggested_action = "update_averages"
    if any(node.role is not Role.VARIABLE for node in nodes_in(call["var_list"])):
        call.receiver.info["applied"].append(call.tensor(Trait.VARYING))
    return call.node(Role.OP, Trait.EFFECT)


@rule.call("MovingAverage.average", parameters="var")
def average(call: Call) -> Value:
    assert isinstance(call.receiver, Handle)
    if all(node.role is Role.VARIABLE for node in nodes_in(call["var"])):
        return call.node(Role.VARIABLE, Trait.VARYING | Trait.UNTRAINABLE, inputs=())
    # The shadow of a tensor is found by the tensor, which only the same step's `apply` has seen.
    needs = [call["var"], *call.receiver.info["applied"]]
    return call.tensor(Trait.VARYING | Trait.NO_GRADIENT, needs)


@rule.call("MovingAverage.average_name", parameters="var")
def average_name(call: Call) -> Value:
    return call.opaque()


@rule.call("MovingAverage.variables_to_restore", parameters="moving_avg_variables")
def variables_to_restore(call: Call) -> Value:
    uses_store(call)
    call.trace.fact("lists optimizer state").append(call.site)
    return call.opaque()


@rule.support({"tf.python.training.moving_averages.assign_moving_average": "assign_moving_average"})
def assign_moving_average(call: Call) -> Value:
    if call.constant("zero_debias", True) is not False:
        uses_store(call)
    call.suggested_name = call.suggested_action = "update_average"
    return call.tensor(Trait.EFFECT | Trait.NO_GRADIENT)
