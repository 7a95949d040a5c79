"""`set(variables)`, as used to find those that an optimizer or a second model has added."""

from tf2migrate.rule import Call, Example, Rule

rule = Rule(
    "variable-sets",
    "TF2 cannot hash variables. The support file's `VariableSet` knows them by identity.",
    "It keeps the order in which they came, where that of a set changed from run to run.",
    examples=[
        Example(
            """
            import tensorflow as tf

            old = tf.Variable(1.0, name="old")
            before = set(tf.global_variables())
            new = tf.Variable(2.0, name="new")
            added = set(tf.global_variables()) - before
            with tf.Session() as sess:
                sess.run(tf.variables_initializer(added))
                print([v.name for v in added], sess.run(new))
            """,
            """
            import tensorflow as tf
            from tf2_support import VariableSet, store

            old = store.variable(1.0, name="old")
            before = VariableSet(store.global_variables())
            new = store.variable(2.0, name="new")
            added = VariableSet(store.global_variables()) - before
            print([v.name for v in added], new.numpy())
            """,
        )
    ],
)


@rule.call("Tensor.__set__", parameters="variables")
def set_of_variables(call: Call) -> None:
    if not call.written:
        raise call.refuse("TF2 variables cannot go in a set. Use a list, or their names.")
    call.rename("support.VariableSet")
