"""`np.array` of zipped rows, which numpy now rejects if their items differ in shape."""

import ast

from tf2migrate.rule import Container, Example, Items, Program, Rule, Value, options

rule = Rule(
    "ragged-array",
    "numpy rejects rows whose items differ in shape, where it once made an array of objects.",
    """
    `np.array(list(zip(inputs, labels)))` is the usual way to get there. The support file's
    `array_of_rows` gives the same array as before in both cases.
    """,
    examples=[
        Example(
            """
            import numpy as np
            import tensorflow as tf

            pairs = np.array(list(zip(np.ones((4, 3)), np.zeros((4, 2)))))
            x = tf.placeholder(tf.float32, [3])
            print(tf.Session().run(tf.reduce_sum(x), {x: pairs[1][0]}))
            """,
            """
            import numpy as np
            import tensorflow as tf
            from tf2_support import array_of_rows

            pairs = array_of_rows(list(zip(np.ones((4, 3)), np.zeros((4, 2)))))
            x = tf.TensorSpec([3], tf.float32)


            @tf.function(input_signature=[x], autograph=False)
            def sum_step(x):
                return tf.reduce_sum(x)


            print(sum_step(pairs[1][0]).numpy())
            """,
        )
    ],
)


def _is_zip(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func) == "zip" and len(node.args) > 1


def _holds_zipped_rows(value: Value) -> bool:
    content = value.content() if isinstance(value, Container) else None
    rows = (
        (row for item in content.every() for row in options(item))
        if isinstance(content, Items)
        else ()
    )
    return any(
        isinstance(row, Container) and _is_zip(row.cell.history[0][1].target) for row in rows
    )


@rule.check
def zipped_rows(program: Program) -> None:
    if not program.builds_graph:
        return
    found = {}
    for read in program.trace.reads:
        node, editor = read.site.node, program.editor(read.site.frame)
        if not isinstance(node, ast.Call) or len(node.args) != 1 or node.keywords:
            continue
        numpy = getattr(getattr(node.func, "value", None), "id", "")
        if getattr(node.func, "attr", "") in ("array", "asarray") and numpy in ("np", "numpy"):
            if _holds_zipped_rows(read.write.cell.owner):  # type: ignore[arg-type]
                found[node] = (editor, read.site.frame)
    for node, (editor, frame) in found.items():
        editor.replace(node.func, editor.code("support.array_of_rows"))
        program.report(frame, node, rule.message)
