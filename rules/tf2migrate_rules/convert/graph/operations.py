"""The op behind a tensor, where it is run or waited for."""

import ast

from tf2migrate.rule import Call, Example, Node, Program, Role, Rule, Trait, Value
from tf2migrate_rules.convert.simplifying import (
    apply_simplifications,
    editor_at,
    evaluations,
    simplify,
    written,
)

rule = Rule(
    "operations",
    "TF2 has no op objects. The tensor is computed, and its value is dropped.",
    "As in TF1, a run gives None in the place of such a fetch.",
    examples=[
        Example(
            """
            import tensorflow as tf

            count = tf.Variable(0)
            advance = tf.assign_add(count, 2).op
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                print(sess.run([advance]), sess.run(count))
            """,
            """
            import tensorflow as tf
            from tf2_support import to_numpy

            count = tf.Variable(0)


            @tf.function(autograph=False)
            def advance_step():
                count.assign_add(2)
                return [None]


            print(to_numpy(advance_step()), count.numpy())
            """,
        )
    ],
)
rule.check(apply_simplifications)


@rule.attribute("Tensor.op")
def operation(call: Call) -> Value:
    user = call.site.frame.source.parents.get(call.site.node)
    is_computed = isinstance(call.receiver, Node) and call.receiver.role is Role.TENSOR
    is_placement = isinstance(user, ast.Call) and ast.unparse(user.func).endswith("colocate_with")
    is_looked_into = isinstance(user, ast.Attribute | ast.Compare)
    if is_looked_into or is_placement or not is_computed or not call.builds_graph:
        return call.handle("Operation", of=call.receiver)
    simplify(call, _write_group)
    return call.node(Role.OP, Trait.GROUPING)


def _write_group(program: Program, call: Call) -> None:
    results = {each.result for each in evaluations(call)}
    for look in (look for look in program.trace.inspections if look.value in results):
        raise look.site.refuse("TF2 has no op objects to look at. Use the tensor itself.", rule.id)
    editor, tensor = editor_at(program, call.site), written(call, "self")
    group = editor.code("tf.group")
    editor.replace(call.site.node, lambda view: f"{group}({editor.render(tensor, view)})")
