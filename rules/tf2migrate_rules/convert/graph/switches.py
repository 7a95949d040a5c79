"""The one common use of the private `switch` and `merge`, from slim's image preprocessing."""

import ast

from tf2migrate.rule import Editor, Example, Rule, Sources, View

rule = Rule(
    "switch-and-merge",
    "TF2 has no `switch` or `merge`. `tf.switch_case` takes the same branch.",
    "Only a `merge` of one `switch` for each number in a `range` is converted.",
    examples=[
        Example(
            """
            import tensorflow as tf
            from tensorflow.python.ops import control_flow_ops

            x, sel = tf.placeholder(tf.float32, []), tf.placeholder(tf.int32, [])
            y = control_flow_ops.merge([
                tf.pow(control_flow_ops.switch(x, tf.equal(sel, case))[1], case)
                for case in range(4)])[0]
            with tf.Session() as sess:
                print(sess.run(y, {x: 3, sel: 0}), sess.run(y, {x: 3, sel: 2}))
            """,
            """
            import tensorflow as tf

            x, sel = tf.TensorSpec([], tf.float32), tf.TensorSpec([], tf.int32)


            @tf.function(input_signature=[x, sel], autograph=False)
            def y_step(x, sel):
                return tf.switch_case(sel, [lambda case=case: tf.pow(x, case) for case in range(4)])


            print(y_step(3, 0).numpy(), y_step(3, 2).numpy())
            """,
        )
    ],
)


def _picked_call(node: ast.AST, function: str, index: int) -> list[ast.expr]:
    """The arguments, if this is `control_flow_ops.FUNCTION(...)[INDEX]`."""
    match node:
        case ast.Subscript(ast.Call(callee, arguments, []), ast.Constant(picked)) if (
            picked == index and ast.unparse(callee) == f"control_flow_ops.{function}"
        ):
            return arguments
    return []


def _rewrite(editor: Editor, merged: ast.AST, cases: ast.ListComp) -> bool:
    switches = [node for node in ast.walk(cases.elt) if _picked_call(node, "switch", 1)]
    match cases.generators, [_picked_call(node, "switch", 1) for node in switches]:
        case (
            [ast.comprehension(ast.Name(case), ast.Call(ast.Name("range"), [_]) as numbers, [])],
            [
                [
                    ast.Name() as value,
                    ast.Call(ast.Attribute(tf, "equal"), [ast.Name(index), other]),
                ]
            ],
        ) if ast.unparse(other) == case and case not in (index, value.id):
            pass
        case _:
            return False

    def text(view: View) -> str:
        branch, every = editor.render(cases.elt, view), editor.render(numbers, view)
        branches = f"[lambda {case}={case}: {branch} for {case} in {every}]"
        return f"{ast.unparse(tf)}.switch_case({index}, {branches})"

    editor.replace(switches[0], value.id)
    editor.replace(merged, text)
    return True


@rule.source_check("control_flow_ops.switch", order=1)
def choose_by_index(sources: Sources) -> None:
    for editor in sources.editors.values():
        for node in list(editor.parents):
            match _picked_call(node, "merge", 0):
                case [ast.ListComp() as cases] if _rewrite(editor, node, cases):
                    sources.report(editor, node)
