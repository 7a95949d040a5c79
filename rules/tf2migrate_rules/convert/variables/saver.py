"""`tf.train.Saver`."""

import ast

from tf2migrate.rule import Call, Example, Rule, Value, nodes_in
from tf2migrate_rules.convert.variables.store_use import uses_store

rule = Rule(
    "saver",
    "Saver is gone. The support file's reads and writes the same checkpoints.",
    """
    Variables and optimizer slots keep their TF1 names, so existing checkpoints load. Paths and
    retention stay. The `.meta` file only marks the checkpoint: it holds no graph, and never
    replaces one that does.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            w = tf.Variable(1.0, name="w")
            saver = tf.train.Saver()
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                path = saver.save(sess, "./model")
                sess.run(w.assign(2.0))
                saver.restore(sess, path)
                print(sess.run(w))
            """,
            """
            import tensorflow as tf
            from tf2_support import Saver, store

            w = store.variable(1.0, name="w")
            saver = Saver()
            path = saver.save("./model")
            w.assign(2.0)
            saver.restore(path)
            print(w.numpy())
            """,
        )
    ],
)


def lists_everything(listed: Value | None, source: ast.expr | None) -> bool:
    calls = [node.call for node in nodes_in(listed) if node.call]
    return len(calls) == 1 and (
        calls[0].result is listed
        and calls[0].name in ("tf.global_variables", "tf.all_variables")
        and not calls[0].arguments
        and source is not None
    )


@rule.call(
    "tf.train.Saver",
    reference="support.Saver",
    parameters="var_list, *, max_to_keep, keep_checkpoint_every_n_hours, name, sharded, "
    "write_version, allow_empty, pad_step_number, save_relative_paths, restore_sequentially",
)
def saver(call: Call) -> Value:
    uses_store(call)
    call.trace.facts.saves = True
    call.does_setup = call.belongs_to_setup = True
    call.suggested_name = "saver"
    call.drop("write_version", "restore_sequentially")
    # Optimizers make their slots at the first step, and only a Saver without a list finds them.
    if lists_everything(call["var_list"], call.source_of("var_list")):
        call.drop("var_list")
    return call.handle("Saver")


@rule.call(
    "Saver.save",
    parameters="sess, save_path, global_step, latest_filename, *, write_meta_graph, write_state",
)
def save(call: Call) -> Value:
    call.drop("sess")
    call.acts()
    return call.opaque()


@rule.call("Saver.restore", parameters="sess, save_path")
def restore(call: Call) -> None:
    call.drop("sess")
    call.acts()
    call.trace.facts.restores.append((call.site, call.owner.call.default_graph))


@rule.attribute("Saver.last_checkpoints")
def last_checkpoints(call: Call) -> Value:
    return call.opaque()


@rule.support({"tf.train.checkpoint_exists": "checkpoint_exists"})
def exists(call: Call) -> Value:
    return call.opaque()
