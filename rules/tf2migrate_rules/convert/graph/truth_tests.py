"""Tests of variables and dimensions, which were plain objects in TF1 and are values in TF2."""

import ast

from tf2migrate.rule import Example, Program, Rule, is_path
from tf2migrate_rules.convert.graph.tensors import Shapes

rule = Rule(
    "truth-tests",
    "TF2 would test the value here, where TF1 tested only that there is an object.",
    """
    `if bias:` was true for any variable, and `x.shape[0] is None` was false for any dimension.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            def shifted(value, bias=None):
                return value + bias if bias else value

            out = shifted(tf.constant([1.0, 2.0]), tf.Variable([0.0, 3.0]))
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                print(sess.run(out))
            """,
            """
            import tensorflow as tf
            from tf2_support import keeps_state, once, trace_once

            def shifted(value, bias=None):
                return value + bias if (hasattr(bias, "assign") or bias) else value


            @keeps_state
            def compute_out():
                return shifted(tf.constant([1.0, 2.0]), once(lambda: tf.Variable([0.0, 3.0])))


            trace_once(compute_out)


            @tf.function(autograph=False)
            def out_step():
                return compute_out()


            print(out_step().numpy())
            """,
        )
    ],
)


def _gives_its_value(node: ast.expr, parents: dict[ast.AST, ast.AST]) -> bool:
    """Like the `a` of `b = a or c`."""
    user = parents[node]
    if not isinstance(user, ast.BoolOp) or isinstance(user.op, ast.And):
        return False
    while isinstance(parents[user], ast.BoolOp):
        user = parents[user]
    return getattr(parents[user], "test", None) is not user


@rule.check
def keep_tests(program: Program) -> None:
    if not program.builds_graph:
        return
    for node, site in {site.node: site for site in program.trace.facts.tested_variables}.items():
        assert isinstance(node, ast.expr)
        editor = program.editor(site.frame)
        name, user = ast.unparse(node), editor.parents[node]
        is_kept = _gives_its_value(node, editor.parents)
        is_variable = f"hasattr({name}, {editor.string('assign')})"
        if not is_path(node) or (is_kept and getattr(user, "values", [])[0] is not node):
            raise site.refuse(f"{rule.message} Compare it with None.", rule.id)
        if is_kept:
            editor.wrap(user, f"({name} if {is_variable} else {{}})")
        else:
            editor.wrap(node, f"({is_variable} or {{}})")
        program.report(site.frame, node, rule.message)
    for node, site in {site.node: site for site in program.trace.state(Shapes).dimensions}.items():
        editor = program.editor(site.frame)
        match editor.parents.get(node):
            case ast.Compare(_, [op], [ast.Constant(None)]) as test:
                editor.replace(test, str(isinstance(op, ast.IsNot)))
                program.report(site.frame, test, rule.message)
