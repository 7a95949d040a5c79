"""slim's `assign_from_values` and `assign_from_checkpoint`, which give an op and its feed."""

from tf2migrate.rule import Call, Example, Handle, Rule, Value
from tf2migrate_rules.convert.variables.store_use import uses_store

rule = Rule(
    "warm-starts",
    "slim is gone. In place of this op, the support file gives a function that assigns the values.",
    "The op must be run by itself, with its feed.",
    examples=[
        Example(
            """
            import numpy as np
            import tensorflow as tf

            w = tf.Variable(1.0, name="w")
            assign, feed = tf.contrib.framework.assign_from_values({"w": np.array(2.5)})
            with tf.Session() as sess:
                sess.run(assign, feed)
                print(sess.run(w))
            """,
            """
            import numpy as np
            import tensorflow as tf
            from tf2_support import assign_from_values, store

            w = store.variable(1.0, name="w")
            assign, feed = assign_from_values({"w": np.array(2.5)})
            assign(feed)
            print(w.numpy())
            """,
        )
    ],
)

_NAMES = ("assign_from_values", "assign_from_checkpoint")


@rule.support({f"tf.contrib.framework.{name}": name for name in _NAMES})
def assignment(call: Call) -> Value:
    uses_store(call)
    call.does_setup = call.belongs_to_setup = True
    call.trace.facts.lists_optimizer_state = True
    return call.tuple_of((call.handle("Assignment", stays_in_project=True), call.opaque()))


def run_assignment(call: Call, fetches: Value) -> bool:
    """Whether a run fetches such an op, and so becomes a call of its function."""
    if not isinstance(fetches, Handle) or fetches.kind != "Assignment":
        return False
    call.replace("{fetches}({feed_dict})")
    if not call.source_of("feed_dict"):
        raise call.refuse("This op needs the feed that came with it. Pass that.")
    call.acts()
    call.trace.facts.restores.append((call.site, fetches.call.default_graph))
    return True
