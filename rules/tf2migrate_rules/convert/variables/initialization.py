"""Initializer ops: TF2 variables start with their values, so only a second run needs code."""

from tf2migrate.rule import Call, Example, Node, Role, Rule, Trait, Value, nodes_in

rule = Rule(
    "initialization",
    "TF2 variables are initialized when they are made.",
    """
    The first run of an initializer goes. One that resets variables which have been used becomes
    `store.initialize()`, which draws their initial values again.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            w = tf.Variable(1.0)
            init = tf.global_variables_initializer()
            with tf.Session() as sess:
                for _ in range(2):
                    sess.run(init)
                    print(sess.run(w.assign_add(1.0)))
            """,
            """
            import tensorflow as tf
            from tf2_support import store

            w = store.variable(1.0)
            for _ in range(2):
                store.initialize()
                print(w.assign_add(1.0).numpy())
            """,
        )
    ],
)


def _initializer(call: Call, covers: str | list[Node], listed: str = "") -> Value:
    call.remove()
    node = call.node(Role.OP, Trait.INITIALIZER, inputs=())
    node.covers, node.listed = covers, listed
    return node


@rule.call("tf.global_variables_initializer", "tf.initialize_all_variables")
def all_variables(call: Call) -> Value:
    return _initializer(call, "global")


@rule.call("tf.local_variables_initializer", "tf.initialize_local_variables")
def local_variables(call: Call) -> Value:
    return _initializer(call, "local")


@rule.call("tf.tables_initializer", "tf.initialize_all_tables")
def tables(call: Call) -> Value:
    return _initializer(call, "tables")


@rule.call("tf.variables_initializer", "tf.initialize_variables")
def some_variables(call: Call) -> Value:
    return _initializer(call, nodes_in(call["var_list"]), "{var_list}")


@rule.attribute("Tensor.initializer")
def one_variable(call: Call) -> Value:
    return _initializer(call, nodes_in(call.receiver), "[{self}]")
